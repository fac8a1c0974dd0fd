"""The whole job, end to end, on a simulated Flickr."""

import shlex
from collections.abc import Callable
from pathlib import Path

import tagfield
from tagfield.config.crawl import CrawlSettings
from tagfield.config.methods import USUAL_METHODS
from tagfield.core.errors import StoreError
from tagfield.core.reporter import Reporter
from tagfield.crawler.credentials import Credentials
from tagfield.crawler.run import crawl
from tagfield.db.database import Database
from tagfield.db.splits import load_split
from tagfield.db.tallies import row_counts
from tagfield.simulator.server import Simulator
from tagfield.simulator.world import write_world
from tagfield.simulator.world_settings import WorldSettings

UNTHROTTLED = 1e9


def run_demo(folder: Path, reporter: Reporter, show: Callable[[str], None]) -> None:
    """A second run in the same folder goes on from the first."""
    world, path = folder / "simulated-flickr.db", folder / "demo.db"
    if path.exists() and not world.exists():
        raise StoreError(f"{path} exists, and no demo made it; name another folder")
    folder.mkdir(parents=True, exist_ok=True)
    show("Every user, photo and tag in this demo is simulated. Nothing is sent to Flickr.\n")

    with Database(world, create=True) as db:
        if not row_counts(db)["users"]:
            write_world(db, WorldSettings.demo(), reporter)
    with tagfield.open(path, create=True, reporter=reporter) as store:
        with Simulator(world) as flickr:
            reporter.note(f"Crawling the simulator at {flickr.url}")
            settings = CrawlSettings.of(
                seed=flickr.suggested_seed(), api_url=flickr.url, calls_per_hour=UNTHROTTLED
            )
            reporter.note(str(crawl(store.db, settings, reporter, Credentials("demo", "demo"))))
        reporter.note("Building. The first run also compiles the fast loops, which takes a while.")
        store.build()
        reporter.note("Evaluating on held-out photos.")
        evaluation = store.evaluate(protocol="latest", method=USUAL_METHODS, preset=("hu", "rae"))
        queries = load_split(store.db, evaluation.summary["split"]).queries
        tags = store.recommender.data().corpus.tags
        # The commonest simulated tags are real words, and the rest are made up.
        example = min(queries, key=lambda query: max(map(tags.find, query.given)))
        show(_suggestions(store, example.user, example.given))
        show(
            tagfield.Evaluation(
                evaluation.summary | {"presets": {}, "order": USUAL_METHODS}
            ).render()
        )
        report = store.report(folder / "report.html", simulated=True)

    where = shlex.quote(str(path))
    show(
        f"\nThe report is {report}. To explore the store:\n"
        f"  tagfield status {where}\n"
        f"  tagfield recommend {where} {' '.join(example.given)} --user {example.user} --explain\n"
        f"  tagfield evaluate {where} --preset rae"
    )


def _suggestions(store: tagfield.Store, user: str, given: list[str]) -> str:
    lines = [f"\nSuggestions for a photo by {user}, tagged {' and '.join(given)}\n"]
    for method in ("hu", "rae", "learned"):
        tags = (
            suggestion.tag for suggestion in store.recommend(given, user=user, method=method, k=8)
        )
        lines.append(f"  {method:<8} {' '.join(tags)}")
    return "\n".join(lines) + "\n"
