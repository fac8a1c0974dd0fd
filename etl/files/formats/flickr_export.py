"""A "Your Flickr Data" export: one account's photos, contacts and groups, as JSON files."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import batched
from typing import Any
from urllib.parse import unquote, urlsplit

import pyarrow as pa

from tagfield.config.files import ImportSettings, Kind
from tagfield.core.errors import InputError
from tagfield.core.fields import PLACE
from tagfield.etl.files.formats.records import text_column
from tagfield.etl.files.layouts import Layout
from tagfield.etl.files.rows import RawRows
from tagfield.etl.files.sources import Source
from tagfield.etl.files.text import LINE_LIMIT
from tagfield.etl.files.values import as_text

PHOTOS_PER_BATCH = 10_000
_PROFILE = "account_profile.json"
_PHOTO_KEYS = {
    "photo_id": "id", "uploaded": "date_imported", "title": "name", "taken": "date_taken",
    "description": "description", "license": "license", "views": "count_views", "url": "original",
}  # fmt: skip
_TYPED = ("latitude", "longitude", "is_public")  # the others are read as text
_FIELDS: dict[Kind, tuple[str, ...]] = {
    "users": ("user_id", "name", "contacts_state", "photos_state", "groups_state"),
    "groups": ("group_id", "name"),
    "photos": (*_PHOTO_KEYS, *PLACE, "tags", "is_public", "user_id"),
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
        owner, name = _read(source, lambda profile: (profile["nsid"], profile.get("screen_name")))
        accounts[as_text(owner)] = source, name
    if not accounts:
        raise InputError(
            f"found no {_PROFILE}, which names the owner; give every part of the export"
        )
    if len(accounts) > 1:
        raise InputError("found the exports of several accounts; import them one at a time")
    ((owner, (source, name)),) = accounts.items()
    size = sum(source.size for source in sources)
    export = Source(str(source.path.parent), size, source.open_packed)
    yield export, _account(export, sources, owner, name, settings)


def _account(
    export: Source, sources: list[Source], owner: Any, name: Any, settings: ImportSettings
) -> Iterator[RawRows]:
    photo_files = _named(sources, r"photo_\d+\.json")
    for files in batched(photo_files, PHOTOS_PER_BATCH, strict=False):
        photos, pools, groups = [], [], set()
        for source in files:
            photo, its_groups = _read(source, _photo)
            photos.append((*photo, owner))
            if its_groups and (photo[-1] or settings.include_private):
                pools += [(group, photo[0]) for group, _ in its_groups]
                groups.update(its_groups)
            export.position += source.size
        yield _rows(export, "photos", photos)
        yield _rows(export, "groups", sorted(groups, key=str))
        yield _rows(export, "pools", pools)

    contact_files = _named(sources, r"contacts(_part\d+)?\.json")
    for source in contact_files:
        yield _rows(source, "contacts", [(owner, user) for user in _read(source, _contacts)])

    group_files = _named(sources, r"groups(_part\d+)?\.json")
    for source in group_files:
        joined = _read(source, _groups)
        yield _rows(source, "groups", joined)
        yield _rows(source, "memberships", [(owner, group) for group, _ in joined])

    states = ["complete" if files else None for files in (contact_files, photo_files, group_files)]
    yield _rows(export, "users", [(owner, name, *states)])


def _photo(photo: dict[str, Any]) -> tuple[tuple[Any, ...], list[Any]]:
    """Its values, the last of which is whether it is public, and its groups."""
    if "id" not in photo:
        raise KeyError("id")
    tags = [tag["tag"] if isinstance(tag, dict) else tag for tag in photo.get("tags") or ()]
    try:
        joined = "\t".join(tags)
    except TypeError:  # a tag such as 2010 may be a number
        joined = "\t".join(as_text(tag) or "" for tag in tags)
    is_public = str(photo.get("privacy")).strip().lower() == "public"
    values = (*map(photo.get, _PHOTO_KEYS.values()), *_place(photo.get("geo")), joined, is_public)
    return values, _groups(photo)


def _place(geo: Any) -> tuple[Any, Any, Any]:
    if not geo:
        return None, None, None
    place = geo[0] if isinstance(geo, list) else geo
    latitude, longitude = float(place.get("latitude") or 0), float(place.get("longitude") or 0)
    scale = 1e6 if abs(latitude) > 180 or abs(longitude) > 180 else 1  # millionths of a degree
    return latitude / scale, longitude / scale, place.get("accuracy")


def _groups(document: dict[str, Any]) -> list[tuple[str | None, str | None]]:
    groups = document.get("groups") or ()
    return [(as_text(group["id"]), as_text(group.get("name"))) for group in groups]


def _contacts(document: dict[str, Any]) -> list[str]:
    """The end of each profile's address: the user's id, or the alias that they chose."""
    paths = (urlsplit(address).path for address in (document["contacts"] or {}).values())
    return [unquote(path.rstrip("/").rpartition("/")[2]) for path in paths]


def _named(sources: list[Source], pattern: str) -> list[Source]:
    matches = re.compile(pattern).fullmatch
    return [source for source in sources if matches(source.name)]


def _read[Value](source: Source, extract: Callable[[dict[str, Any]], Value]) -> Value:
    """Whatever the shape of the file's JSON makes go wrong is reported against the file."""
    if len(content := source.read(LINE_LIMIT + 1)) > LINE_LIMIT:
        raise source.error(f"it is over the limit of {LINE_LIMIT:,} bytes; remove it")
    try:
        return extract(json.loads(content))
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise source.error(f"not laid out as Flickr exports it ({cause}); mend it") from None


def _rows(source: Source, kind: Kind, rows: list[Any]) -> RawRows:
    lines = [0] * len(rows)
    values = zip(*rows, strict=True) if rows else [()] * len(_FIELDS[kind])
    columns = {
        field: pa.array(column) if field in _TYPED else text_column(source, lines, column, field)
        for field, column in zip(_FIELDS[kind], values, strict=True)
    }
    return RawRows(
        Layout.of(kind, *columns), pa.table({**columns, "line": pa.repeat(0, len(rows))})
    )
