"""The settings of a run: those given, over those that the store remembers."""

from tagfield.config.crawl import FLICKR_CALLS_PER_HOUR, FLICKR_URL, CrawlSettings, is_loopback
from tagfield.core.errors import SettingsError
from tagfield.db.crawl.searches import searches
from tagfield.db.crawl.state import crawl_state, seeds
from tagfield.db.database import Database
from tagfield.db.splits import split_names

HOW_TO_START = "start one with --seed USER, or with a search such as --search-tag TAG"


def with_remembered(db: Database, settings: CrawlSettings) -> CrawlSettings:
    state, given = crawl_state(db), settings.model_dump(exclude_unset=True)
    if not (settings.has_start or seeds(db) or state):
        raise SettingsError(f"{db.path} holds no crawl to go on with; {HOW_TO_START}")
    splits = sorted(split_names(db))
    for name in settings.complete_split:
        if name not in splits:
            known = (
                f"the splits are {', '.join(splits)}" if splits else "run `tagfield build` first"
            )
            raise SettingsError(f"there is no split {name!r}; {known}")

    if settings.owners_as_seeds and not (settings.search or searches(db)):
        raise SettingsError("--owners-as-seeds needs a search, such as --search-tag TAG")
    scope = state.get("scope", {})
    has_users = settings.seed or seeds(db) or (scope | given).get("owners_as_seeds")
    if not has_users and (
        idle := [name for name in ("max_photos", "max_users") if given.get(name)]
    ):
        raise SettingsError(
            f"--{idle[0].replace('_', '-')} limits the crawl of users, and this is a search "
            "alone; use --max-results, or add --owners-as-seeds"
        )

    url = state.get("api_url", FLICKR_URL)
    # A store can come from anyone, so it may not send the key to a host of its own choosing.
    if "api_url" not in given and url != FLICKR_URL and not is_loopback(url):
        raise SettingsError(f"this store was crawled from {url!r}; name the server with --api-url")
    # A lowered rate stays, since the key may be shared. A raised one must be asked for each time.
    rate = min(state.get("calls_per_hour", FLICKR_CALLS_PER_HOUR), FLICKR_CALLS_PER_HOUR)
    completed = sorted({*scope.get("complete_split", ()), *settings.complete_split})
    remembered = scope | {"api_url": url, "calls_per_hour": rate}
    return CrawlSettings.of(**remembered | given | {"complete_split": completed})
