"""The whole job, end to end, on a simulated Flickr."""

import shlex
from collections.abc import Callable, Iterator
from itertools import batched, islice, pairwise
from pathlib import Path
from typing import Any

from tagfield.api.store import Store, open
from tagfield.config.crawl import CrawlSettings
from tagfield.config.methods import DEFAULT_METHOD, USUAL_METHODS
from tagfield.core.errors import StoreError
from tagfield.core.reporter import Reporter
from tagfield.crawler.credentials import Credentials
from tagfield.crawler.run import crawl
from tagfield.db.tallies import row_counts
from tagfield.evaluation.result import Evaluation
from tagfield.simulator.server import Simulator
from tagfield.simulator.world import write_world
from tagfield.simulator.world_settings import WorldSettings

UNTHROTTLED = 1e9
CRAWLED_UNTIL = 1_309_478_399  # June 2011. The world's later photos serve as examples.
EXAMPLES, SUGGESTIONS = 200, 6
STEPS = ("from its owner", "and its place", "and the last upload")


def run_demo(folder: Path, reporter: Reporter, show: Callable[[str], None]) -> None:
    """A second run in the same folder goes on from the first."""
    world_path, path = folder / "simulated-flickr.db", folder / "demo.db"
    if path.exists() and not world_path.exists():
        raise StoreError(f"{path} exists, and no demo made it; name another folder")
    folder.mkdir(parents=True, exist_ok=True)
    show("Every user, photo and tag in this demo is simulated. Nothing is sent to Flickr.\n")

    with (
        open(world_path, create=True) as world,
        open(path, create=True, reporter=reporter) as store,
    ):
        with world.db.session():
            if not row_counts(world.db)["users"]:
                write_world(world.db, WorldSettings.demo(), reporter)
        _crawl(store, world_path)
        reporter.note("Building. The first run also compiles the fast loops, which takes a while.")
        store.build()
        user = _show_example(store, world, show)
        _show_evaluation(store, show)
        report = store.report(folder / "report.html")

    where = shlex.quote(str(path))
    show(
        f"\nThe report is {report}. To explore the store:\n"
        f"  tagfield status {where}\n"
        f"  tagfield recommend {where} sunset --user {user} --explain\n"
        f"  tagfield evaluate {where} --preset rae"
    )


def _crawl(store: Store, world: Path) -> None:
    with Simulator(world) as flickr, store.db.session():
        store.reporter.note("Crawling three hops from one user of a local, simulated Flickr.")
        settings = CrawlSettings.of(
            seed=flickr.suggested_seed(),
            until=CRAWLED_UNTIL,
            api_url=flickr.url,
            calls_per_hour=UNTHROTTLED,
        )
        summary = crawl(store.db, settings, credentials=Credentials("demo", "demo"))
        store.reporter.note(str(summary))


def _examples(world: Store) -> Iterator[tuple[list[str], list[dict[str, Any]]]]:
    """Photos that the crawl has not seen: the tags of each, and its query for each of STEPS."""
    photos = world.table("photos").dropna(subset="latitude")
    later = photos[photos.uploaded > CRAWLED_UNTIL].sort_values(["user_id", "uploaded"])
    for last, photo in pairwise(later.to_dict("records")):
        tags, last_tags = photo["tags"].split(), last["tags"].split()
        is_same_upload = last["user_id"] == photo["user_id"]
        is_same_upload &= photo["uploaded"] - last["uploaded"] < 60
        if is_same_upload and len(tags) >= SUGGESTIONS and tags != last_tags:
            owner = {"user": photo["user_id"], "time": photo["uploaded"]}
            place = owner | {key: photo[key] for key in ("latitude", "longitude")}
            history = [{"tags": last_tags, "time": last["uploaded"]}]
            yield tags, [owner, place, place | {"history": history}]


def _show_example(store: Store, world: Store, show: Callable[[str], None]) -> str:
    """Show the photo on which both the place and the history help most, and return its owner."""
    truths, steps = zip(*islice(_examples(world), EXAMPLES), strict=True)
    answers = store.recommend_many((query for three in steps for query in three), k=SUGGESTIONS)
    lists = [*batched(([s.tag for s in answer] for answer in answers), len(STEPS), strict=True)]

    def least_gain(example: int) -> int:
        hits = (len(set(tags) & set(truths[example])) for tags in lists[example])
        return min(after - before for before, after in pairwise(hits))

    best = max(range(len(truths)), key=least_gain)
    user: str = steps[best][0]["user"]
    show(f"\nSuggestions for a new photo by {user}. * marks a tag that its owner then chose.\n")
    for step, tags in zip(STEPS, lists[best], strict=True):
        show(f"  {step:<21}{' '.join(tag + '*' * (tag in truths[best]) for tag in tags)}")
    show("\nThat photo was picked to show the effect. The table is of all held-out photos.\n")
    return user


def _show_evaluation(store: Store, show: Callable[[str], None]) -> None:
    """The papers' tables, and the runs without a source, are for the report."""
    store.reporter.note("Evaluating on held-out photos.")
    whole = store.evaluate(protocol="replay", method=USUAL_METHODS, preset=("hu", "rae"))
    for source in ("history", "place"):
        store.evaluate(protocol="replay", method=[DEFAULT_METHOD], without=[source])
    show(Evaluation(whole.summary | {"presets": {}, "order": USUAL_METHODS}).render())
