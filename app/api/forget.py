"""Removing a user from a store, its log and its index, for good."""

import unicodedata

from tagfield.api.erasing import build_lock, erase
from tagfield.core.errors import DataError, SettingsError
from tagfield.core.reporter import Reporter
from tagfield.crawler.sources.seeds import id_in
from tagfield.db import forget as tables
from tagfield.db.crawl.state import seeds
from tagfield.db.database import Database
from tagfield.db.liveness import liveness_lock
from tagfield.db.removals import FORGETTING, forget_is_unfinished


def forget(db: Database, user: str, reporter: Reporter) -> dict[str, int]:
    """`user` is an id or a stored screen name. Any call finishes an earlier one that was killed."""
    if not user.strip() or not user.isprintable():
        raise SettingsError("give the id or screen name of the user to forget")
    db.check_writable()
    with build_lock(db, reporter), liveness_lock(db, FORGETTING):
        user_id = _identify(db, user)
        if user_id is None and not forget_is_unfinished(db):
            raise DataError(
                f"no stored user has the id or screen name {user!r}; "
                "give their id, which looks like 12345678@N00"
            )
        with db.writing():
            lost = tables.delete_user(db, user_id) if user_id else {}
        erase(db, reporter)
    return lost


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
