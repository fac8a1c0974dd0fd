"""The users who must never be stored again, known only by salted hashes."""

import hmac
from collections.abc import Iterable

from tagfield.db.database import Database


def _digest(salt: bytes, user_id: str) -> bytes:
    return hmac.digest(salt, user_id.encode(), "sha256")


def forgotten_among(db: Database, user_ids: Iterable[str]) -> set[str]:
    """Ask inside the transaction that would store these users, so no `forget` slips between."""
    digests = {digest for (digest,) in db.execute("SELECT digest FROM forgotten")}
    if not digests:
        return set()
    salt = db.value("SELECT value FROM salt")
    return {user_id for user_id in user_ids if _digest(salt, user_id) in digests}


def mark_forgotten(db: Database, user_id: str) -> None:
    digest = _digest(db.value("SELECT value FROM salt"), user_id)
    db.execute("INSERT OR IGNORE INTO forgotten VALUES (?)", (digest,))
