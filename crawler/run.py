"""One run of a crawl, from the settings to the summary."""

import time
from contextlib import closing
from dataclasses import dataclass

from tagfield.config.crawl import CrawlSettings
from tagfield.core.reporter import SILENT, Reporter
from tagfield.core.wording import counted
from tagfield.crawler.credentials import CrawlError, Credentials, credentials_from_environment
from tagfield.crawler.dispatch import Dispatcher
from tagfield.crawler.frontier import Frontier
from tagfield.crawler.progress import ProgressMeter
from tagfield.crawler.quota import ledger_name
from tagfield.crawler.remembered import with_remembered
from tagfield.crawler.sources.registry import SOURCES
from tagfield.crawler.sources.seeds import SeedLookups
from tagfield.crawler.work import ListWork
from tagfield.db.bulk import cache_limit
from tagfield.db.crawl import lists
from tagfield.db.crawl.estimates import FETCHED, OPEN, Tallies
from tagfield.db.crawl.lists import Mode
from tagfield.db.crawl.state import crawl_state, marked_running, remember, seeds
from tagfield.db.database import Database
from tagfield.db.tallies import row_counts

CACHE_MIB = 8  # a reply touches few pages, and memory should not grow with the store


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
    cut_short: int  # lists and searches with a gap

    def __str__(self) -> str:
        ending = "Finished" if self.finished else "Stopped at --max-calls"
        counts = {"user": self.users, "contact": self.contacts} if self.users else {}
        stored = ", ".join(
            counted(n, noun) for noun, n in (counts | {"photo": self.photos}).items()
        )
        remarks = (
            self.removed and f"Removed {counted(self.removed, 'row')}.",
            self.held and f"Holding {counted(self.held, 'list')} that became empty.",
            self.cut_short and f"Flickr cut {counted(self.cut_short, 'list')} short; see `status`.",
        )
        done = f"{ending} after {counted(self.calls, 'call')}: {stored}."
        return " ".join([done, *(remark for remark in remarks if remark)])


def crawl(
    db: Database,
    settings: CrawlSettings,
    reporter: Reporter = SILENT,
    credentials: Credentials | None = None,
) -> CrawlSummary:
    """Fetch what the settings ask for and the store lacks. It is safe to stop at any point."""
    credentials = credentials or credentials_from_environment()
    with db.only_one("crawl"), marked_running(db), cache_limit(db, CACHE_MIB):
        settings = with_remembered(db, settings)
        sources = [source(db, settings, reporter) for source in SOURCES]
        with closing(Dispatcher(settings, credentials, reporter)) as dispatcher:
            lookups = SeedLookups(db, settings.seed, reporter)
            finished = dispatcher.run(lookups)
            frontier = Frontier(db, settings)
            with db.writing():
                lookups.add_ids()
                lists.retry_set_aside(db)
                earlier = CrawlSettings.of(**crawl_state(db).get("scope", settings.scope()))
                for source in sources:
                    source.start(earlier)
                frontier.open(earlier)
                refresh = _begin_round(db, settings)
                remember(
                    db,
                    scope=settings.scope(),
                    api_url=settings.api_url,
                    calls_per_hour=settings.calls_per_hour,
                    ledger=ledger_name(credentials.key),
                )
            meter = ProgressMeter(db, settings, reporter, refresh, lambda: dispatcher.calls)
            with closing(meter):
                work = ListWork(db, sources, frontier, refresh, reporter, meter.update)
                finished &= dispatcher.run(work)
            frontier.advance()
        if refresh:
            _end_round(db, refresh[0])
        return _summary(db, finished, dispatcher.calls, sum(source.removed for source in sources))


def _begin_round(db: Database, settings: CrawlSettings) -> tuple[Mode, float] | None:
    """A round refreshes what was listed before it began. An interrupted round goes on."""
    now, earlier = time.time(), crawl_state(db).get("refresh", {})
    clock_was_wrong = lists.set_back(db, now - 0.001) or any(t > now for t in earlier.values())
    rounds = {} if clock_was_wrong else dict(earlier)
    mode: Mode = "whole" if settings.full else "newest"
    if settings.accept_empty or not (settings.refresh and mode in rounds):
        lists.relist_held(db)
    if settings.refresh:
        rounds.setdefault(mode, now)
    if rounds != earlier:
        remember(db, refresh=rounds)
    return (mode, rounds[mode]) if settings.refresh else None


def _end_round(db: Database, mode: Mode) -> None:
    with db.writing():
        rounds = crawl_state(db)["refresh"]
        remember(db, refresh={other: began for other, began in rounds.items() if other != mode})


def _summary(db: Database, finished: bool, calls: int, removed: int) -> CrawlSummary:
    tallies, rows = Tallies(db), row_counts(db)
    if tallies.count("gone") and not tallies.count(*OPEN, *FETCHED) and seeds(db):
        raise CrawlError(
            f"Flickr shows no user {', '.join(seeds(db))}: unknown, deleted or hidden; "
            "give another --seed"
        )
    return CrawlSummary(
        finished=finished,
        calls=calls,
        removed=removed,
        users=tallies.count(kind="photos"),
        contacts=rows["contacts"],
        photos=rows["photos"],
        set_aside=tallies.count("failed"),
        held=tallies.count("held"),
        cut_short=tallies.count(*FETCHED, coverage="cut short"),
    )
