"""Removing a user from a store, its log and its index, for good."""

import shutil
import time
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from tagfield.core.errors import DataError, SettingsError, StoreError
from tagfield.core.reporter import Reporter
from tagfield.crawler.sources.seeds import id_in
from tagfield.db import forget as tables
from tagfield.db.crawl.state import seeds
from tagfield.db.database import Database
from tagfield.db.stages import DERIVED_TABLES, drop_stage, finished_stages


def forget(db: Database, user: str, reporter: Reporter) -> dict[str, int]:
    """`user` is an id or a stored screen name. Any call finishes an earlier one that was killed."""
    if not user.strip() or not user.isprintable():
        raise SettingsError("give the id or screen name of the user to forget")
    with _build_lock(db, reporter):
        user_id = _identify(db, user)
        if user_id is None and not tables.forget_is_unfinished(db):
            raise DataError(
                f"no stored user has the id or screen name {user!r}; "
                "give their id, which looks like 12345678@N00"
            )
        lost = _delete_rows(db, user_id) if user_id else {}
        _erase_bytes(db, reporter)
    return lost


@contextmanager
def _build_lock(db: Database, reporter: Reporter) -> Iterator[None]:
    """A build that had read the user's rows would otherwise write them back."""
    with ExitStack() as held:
        try:
            held.enter_context(db.only_one("build"))
        except StoreError:
            reporter.note("Waiting for a build or evaluation to finish.")
            held.enter_context(db.only_one("build", wait=True))
        yield


def _identify(db: Database, user: str) -> str | None:
    """The id to forget, or None for what can only be a screen name that the store lacks."""
    for stored in (user, user := user.strip()):
        if tables.is_stored(db, stored):
            return stored
    if user_id := id_in(user) or seeds(db).get(user):
        return user_id
    names = tables.screen_names(db)
    named = {id_ for id_, name in names if name == user}
    named = named or {id_ for id_, name in names if _folded(name) == _folded(user)}
    if len(named) > 1:
        raise DataError(
            f"several users are called {user!r}; give one id: {', '.join(sorted(named))}"
        )
    if named:
        return named.pop()
    # Imported ids may be any text. Among Flickr's, a mistyped name must not pass for an id.
    return None if seeds(db) or any(id_in(id_) for id_, _ in names) else user


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def _delete_rows(db: Database, user_id: str) -> dict[str, int]:
    with db.writing():
        lost = tables.delete_user(db, user_id)
        stages = finished_stages(db)
        for name in DERIVED_TABLES:
            # Only a stage that is current, in a store without the user, cannot hold them.
            if any(lost.values()) or name not in stages or not stages[name].is_current(db):
                drop_stage(db, name)
    return lost


def _erase_bytes(db: Database, reporter: Reporter) -> None:
    kept = {stage.folder for stage in finished_stages(db).values()}
    for entry in set(db.index_folder.glob("*")) - kept:
        if entry.is_dir():
            shutil.rmtree(entry)
        else:
            entry.unlink()
    reporter.note("Rewriting the store, so that no deleted bytes remain.")
    tables.rewrite_store(db)
    if not tables.empty_log(db):
        reporter.note("Waiting for another program to finish reading the store.")
        while not tables.empty_log(db):
            time.sleep(1)  # each try holds up writers, so let them in
    tables.finish_forgets(db)
