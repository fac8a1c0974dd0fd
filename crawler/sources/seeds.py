"""Turning seeds, as people type them, into user ids."""

import re
from typing import Any
from urllib.parse import unquote

from tagfield.config.crawl import FLICKR_ID
from tagfield.core.reporter import Reporter
from tagfield.crawler.credentials import CrawlError
from tagfield.crawler.dispatch import Request
from tagfield.crawler.replies import USER_BY_NAME, USER_BY_URL, Answer, Page
from tagfield.db.crawl.state import add_seed, seeds
from tagfield.db.database import Database

_URL = re.compile(r"https?://|([\w-]+\.)*flickr\.com/", re.IGNORECASE)
_ALIAS = re.compile(r"/(?:photos|people)/([^/?#]+)")


def id_in(seed: str) -> str | None:
    """The id that a seed spells out, alone or in a URL."""
    alias = _ALIAS.search(seed) if _URL.match(seed) else None
    text = unquote(alias[1] if alias else seed).upper()
    return text if FLICKR_ID.fullmatch(text) else None


def _lookup(seed: str) -> Request:
    if not _URL.match(seed):
        return Request(USER_BY_NAME, {"username": seed}, seed)
    return Request(USER_BY_URL, {"url": seed if "://" in seed else f"https://{seed}"}, seed)


class SeedLookups:
    """Work for the dispatcher. Each name costs one call in the life of a store."""

    def __init__(self, db: Database, typed: tuple[str, ...], reporter: Reporter) -> None:
        self._db, self._reporter = db, reporter
        known = seeds(db)
        self._ids = {seed: user_id for seed in typed if (user_id := id_in(seed))}
        self._unknown = [seed for seed in typed if seed not in known and seed not in self._ids]

    def next(self, flying: list[Any], waiting: list[Any]) -> Request | None:
        return _lookup(self._unknown[0]) if self._unknown and not (flying or waiting) else None

    def answered(self, request: Request, answer: Answer) -> None:
        if not isinstance(answer, Page):
            raise CrawlError(
                f"Flickr knows no user {request.subject!r}; give an id such as 12345678@N00, "
                "the screen name as shown, or the URL of the profile"
            )
        with self._db.writing():
            self._add(request.subject, answer.items[0].id)
        self._unknown.remove(request.subject)

    def set_aside(self, request: Request, cause: str) -> None:
        raise CrawlError(f"cannot look up {request.subject!r}: {cause}; give the user's id instead")

    def add_ids(self) -> None:
        """Add the seeds that need no call, inside the caller's transaction."""
        for seed, user_id in self._ids.items():
            self._add(seed, user_id)

    def _add(self, seed: str, user_id: str) -> None:
        if not add_seed(self._db, seed, user_id):
            self._reporter.note("A seed was forgotten from this store, and is passed over.")
