"""A "Your Flickr Data" export: one account's photos, contacts and groups, as JSON files."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote, urlsplit

import pyarrow as pa

from tagfield.config.files import ImportSettings, Kind
from tagfield.config.settings import unix_seconds
from tagfield.core.errors import InputError
from tagfield.etl.files.layouts import Layout
from tagfield.etl.files.rows import RawRows
from tagfield.etl.files.sources import Source
from tagfield.etl.files.structured import json_text, parse_json
from tagfield.etl.files.text import LINE_LIMIT

PHOTOS_PER_BATCH = 10_000
_PROFILE = "account_profile.json"
_FIELDS: dict[Kind, tuple[str, ...]] = {
    "users": ("user_id", "name", "contacts_state", "photos_state", "groups_state"),
    "groups": ("group_id", "name"),
    "photos": ("photo_id", "user_id", "uploaded", "title", "tags"),
    "contacts": ("user_id", "contact_id"),
    "memberships": ("user_id", "group_id"),
    "pools": ("group_id", "photo_id"),
}


def is_flickr_export(sources: list[Source]) -> bool:
    return any(source.name == _PROFILE for source in sources)


def read_flickr_export(
    sources: list[Source], settings: ImportSettings
) -> Iterator[tuple[Source, Iterator[RawRows]]]:
    """The parts of an export are read as one, since only one of them names the owner."""
    accounts = {}
    for source in _named(sources, _PROFILE):
        with _document(source) as profile:
            accounts[json_text(profile["nsid"])] = source, json_text(profile.get("screen_name"))
    if not accounts:
        raise InputError(
            f"found no {_PROFILE}, which names the owner; give every part of the export"
        )
    if len(accounts) > 1:
        raise InputError("found the exports of several accounts; import them one at a time")
    ((owner, (source, name)),) = accounts.items()
    export = Source(source.path.parent, 0, source.open_packed)
    yield export, _account(sources, owner, name, settings.include_private)


def _account(
    sources: list[Source], owner: str | None, name: str | None, include_private: bool
) -> Iterator[RawRows]:
    photos = _named(sources, r"photo_\d+\.json")
    for start in range(0, len(photos), PHOTOS_PER_BATCH):
        yield from _photos(photos[start : start + PHOTOS_PER_BATCH], owner, include_private)

    contact_files = _named(sources, r"contacts(_part\d+)?\.json")
    for source in contact_files:
        with _document(source) as document:
            addresses = (document["contacts"] or {}).values()
            rows = _rows("contacts", [(owner, _user_in(address)) for address in addresses])
        yield rows

    group_files = _named(sources, r"groups(_part\d+)?\.json")
    for source in group_files:
        with _document(source) as document:
            groups = _groups(document)
        yield _rows("groups", groups)
        yield _rows("memberships", [(owner, group) for group, _ in groups])

    states = ["complete" if files else None for files in (contact_files, photos, group_files)]
    yield _rows("users", [(owner, name, *states)])


def _photos(sources: list[Source], owner: str | None, include_private: bool) -> Iterator[RawRows]:
    photos, pools, groups = [], [], set()
    for source in sources:
        with _document(source) as photo:
            photo_id = json_text(photo["id"])
            if str(photo.get("privacy")).strip().lower() != "public" and not include_private:
                continue
            tags = "\t".join(json_text(tag) or "" for tag in photo.get("tags") or ())
            uploaded = json_text(unix_seconds(photo.get("date_imported") or None))
            photos.append((photo_id, owner, uploaded, json_text(photo.get("name")), tags))
            pools += [(group, photo_id) for group, _ in _groups(photo)]
            groups.update(_groups(photo))
    hidden = {"not public (--include-private keeps them)": len(sources) - len(photos)}
    yield _rows("photos", photos, hidden)
    yield _rows("groups", sorted(groups, key=str))
    yield _rows("pools", pools)


def _groups(document: dict[str, Any]) -> list[tuple[str | None, str | None]]:
    groups = document.get("groups") or ()
    return [(json_text(group["id"]), json_text(group.get("name"))) for group in groups]


def _user_in(address: str) -> str:
    """The end of a profile's address: the user's id, or the alias that they chose."""
    return unquote(urlsplit(address).path.rstrip("/").rpartition("/")[2])


def _named(sources: list[Source], pattern: str) -> list[Source]:
    return [source for source in sources if re.fullmatch(pattern, source.name)]


@contextmanager
def _document(source: Source) -> Iterator[dict[str, Any]]:
    """The file's JSON. Whatever its shape makes go wrong is reported against the file."""
    with source.open() as stream:
        content = stream.read(LINE_LIMIT + 1)
    if len(content) > LINE_LIMIT:
        raise source.error(f"it is over the limit of {LINE_LIMIT:,} bytes; remove it")
    try:
        yield parse_json(source, content.decode(json.detect_encoding(content)))
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise source.error(f"not laid out as Flickr exports it ({cause}); mend it") from None


def _rows(kind: Kind, rows: list[Any], left_out: dict[str, int] | None = None) -> RawRows:
    columns = {
        field: pa.array([row[at] for row in rows], pa.string())
        for at, field in enumerate(_FIELDS[kind])
    }
    table = pa.table({**columns, "line": pa.repeat(0, len(rows))})
    return RawRows(Layout.of(kind, *_FIELDS[kind]), table, left_out or {})
