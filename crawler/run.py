"""One run of a crawl, from the settings to the summary."""

import time
from contextlib import closing
from dataclasses import dataclass

from tagfield.config.crawl import CrawlSettings
from tagfield.core.reporter import SILENT, Reporter
from tagfield.core.wording import counted
from tagfield.crawler.credentials import CrawlError, Credentials, credentials_from_environment
from tagfield.crawler.dispatch import Dispatcher
from tagfield.crawler.progress import ProgressMeter
from tagfield.crawler.quota import ledger_name
from tagfield.crawler.remembered import with_remembered
from tagfield.crawler.sources.frontier import Frontier
from tagfield.crawler.sources.lister import Lister
from tagfield.crawler.sources.seeds import SeedLookups
from tagfield.crawler.work import ListWork
from tagfield.db.crawl import lists as crawl_lists
from tagfield.db.crawl.estimates import Tallies
from tagfield.db.crawl.lists import Mode
from tagfield.db.crawl.state import crawl_state, marked_running, remember, seeds, small_cache
from tagfield.db.database import Database
from tagfield.db.tallies import row_counts


@dataclass(frozen=True)
class CrawlSummary:
    """`calls` and `removed` count this run; the rest describe the store after it."""

    finished: bool  # False when the run stopped at `max_calls`
    calls: int
    removed: int
    users: int  # in the crawl, so without those met only as owners of pool photos
    contacts: int
    photos: int
    set_aside: int
    held: int

    def __str__(self) -> str:
        ending = "Finished" if self.finished else "Stopped at --max-calls"
        removed = f" Removed {counted(self.removed, 'row')}." if self.removed else ""
        held = f" Holding {counted(self.held, 'list')} that became empty." if self.held else ""
        return (
            f"{ending} after {counted(self.calls, 'call')}: {counted(self.users, 'user')}, "
            f"{counted(self.contacts, 'contact')}, {counted(self.photos, 'photo')}.{removed}{held}"
        )


def crawl(
    db: Database,
    settings: CrawlSettings,
    reporter: Reporter = SILENT,
    credentials: Credentials | None = None,
) -> CrawlSummary:
    """Fetch what the settings ask for and the store lacks. It is safe to stop at any point."""
    credentials = credentials or credentials_from_environment()
    with db.only_one("crawl"), marked_running(db), small_cache(db):
        settings = with_remembered(db, settings)
        lister = Lister(db, settings, reporter)
        with closing(Dispatcher(settings, credentials, reporter)) as dispatcher:
            lookups = SeedLookups(db, settings.seed, reporter)
            finished = dispatcher.run(lookups)
            frontier = Frontier(db, settings)
            with db.writing():
                lookups.add_ids()
                _begin(db, settings, frontier, ledger_name(credentials.key))
                refresh = _begin_round(db, settings)
            meter = ProgressMeter(db, settings, reporter, refresh, lambda: dispatcher.calls)
            with closing(meter):
                finished &= dispatcher.run(ListWork(lister, frontier, refresh, meter.update))
        if refresh:
            _end_round(db, refresh[0])
        return _summary(db, finished, dispatcher.calls, lister.removed)


def _begin(db: Database, settings: CrawlSettings, frontier: Frontier, ledger: str) -> None:
    crawl_lists.retry_set_aside(db)
    if settings.accept_empty:
        crawl_lists.relist_held(db)
    frontier.open(crawl_state(db).get("scope"))
    remember(
        db,
        scope=settings.scope(),
        api_url=settings.api_url,
        calls_per_hour=settings.calls_per_hour,
        ledger=ledger,
    )


def _begin_round(db: Database, settings: CrawlSettings) -> tuple[Mode, float] | None:
    """A round refreshes what was listed before it began. An interrupted round goes on."""
    if not settings.refresh:
        return None
    mode: Mode = "whole" if settings.full else "newest"
    rounds = {mode: time.time()} | crawl_state(db).get("refresh", {})
    remember(db, refresh=rounds)
    return mode, rounds[mode]


def _end_round(db: Database, mode: Mode) -> None:
    with db.writing():
        rounds = crawl_state(db)["refresh"]
        remember(db, refresh={other: began for other, began in rounds.items() if other != mode})


def _summary(db: Database, finished: bool, calls: int, removed: int) -> CrawlSummary:
    tallies, rows = Tallies(db), row_counts(db)
    users = tallies.count(kind="photos")
    if users and users == tallies.count("gone", kind="photos"):
        raise CrawlError(
            f"Flickr shows no user {', '.join(seeds(db))}: unknown, deleted or hidden; "
            "give another --seed"
        )
    return CrawlSummary(
        finished=finished,
        calls=calls,
        removed=removed,
        users=users,
        contacts=rows["contacts"],
        photos=rows["photos"],
        set_aside=tallies.count("failed"),
        held=tallies.count("held"),
    )
