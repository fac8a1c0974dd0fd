"""photos.search, with the faults that Flickr's has on every call."""

import random
import time
from bisect import bisect_left, bisect_right
from datetime import UTC, datetime
from functools import lru_cache, partial
from zlib import crc32

from tagfield.core.cleaning import clean_tags
from tagfield.db import served
from tagfield.db.database import Database
from tagfield.simulator.replies import (
    Arguments,
    Body,
    Failure,
    find_group,
    number,
    paged,
    paging,
    photo_bodies,
    served_tag,
)

CAP = 3500  # later pages repeat the last one
DISORDER = 232  # seconds
DRIFT = 0.03  # of the total
AREA_PAGE_SIZE = 250
FILTERS = (
    "tags", "tag_mode", "text", "bbox", "accuracy", "group_id", "user_id", "license",
    "min_taken_date", "max_taken_date",
)  # fmt: skip


def search(db: Database, arguments: Arguments) -> Body:
    """`call` seeds the drift of the total, and `shuffle` the disorder."""
    filters = frozendict({name: arguments[name] for name in FILTERS if arguments.get(name)})
    since = number(arguments, "min_upload_date", 0)
    until = number(arguments, "max_upload_date", 2**62)
    if not filters and since <= 0:
        raise Failure(3, "Parameterless searches have been disabled")
    if "bbox" in filters and "tags" not in filters and since <= 0:
        since = int(time.time()) - 12 * 3600
    matches = _matches(db, db.value("PRAGMA data_version"), filters, arguments.get("shuffle", ""))
    # The order is by a time that is a little off, and the upper bound lets either time pass.
    first = bisect_left(matches, (since - DISORDER,))
    last = bisect_right(matches, (until + DISORDER,))
    keys = [key for at, key, up in matches[first:last] if since <= up and min(at, up) <= until]
    if arguments.get("sort") != "date-posted-asc":
        keys.reverse()
    size, page = paging(arguments, 100, AREA_PAGE_SIZE if "bbox" in filters else 500)
    start = min(page - 1, max(0, min(len(keys), CAP) - 1) // size) * size
    photos = photo_bodies(served.photos_by_key(db, keys[start : start + size]), arguments)
    drift = random.Random(arguments.get("call")).uniform(-DRIFT, DRIFT)
    return {"photos": paged(round(len(keys) * (1 + drift)), size, page) | {"photo": photos}}


@lru_cache(maxsize=4)
def _matches(
    db: Database, version: int, filters: frozendict[str, str], shuffle: str
) -> list[tuple[int, int, int]]:
    """The time by which each is ordered, its key and its upload time, in order."""
    try:
        box = [float(side) for side in filters["bbox"].split(",")] if "bbox" in filters else None
        licenses = [int(id_) for id_ in filters.get("license", "").split(",") if id_]
        taken = [_seconds(filters.get(f"{end}_taken_date")) for end in ("min", "max")]
    except ValueError:
        raise Failure(18, "Illogical arguments") from None
    if box and len(box) != 4:
        raise Failure(18, "Illogical arguments")
    group = find_group(db, filters["group_id"], code=4) if "group_id" in filters else None
    if "user_id" in filters:
        raise Failure(2, "The simulator does not search by user")
    accuracy = number(dict(filters), "accuracy", 16)
    rows = served.search(db, box, accuracy, group, licenses, taken)
    is_wanted = partial(_has_words, filters) if filters.keys() & {"tags", "text"} else None
    return sorted(
        (uploaded + crc32(f"{key} {shuffle}".encode()) % DISORDER - DISORDER // 2, key, uploaded)
        for key, uploaded, tags, text in rows
        if not is_wanted or is_wanted(tags, text)
    )


def _seconds(moment: str | None) -> int | None:
    if moment is None or moment.isdecimal():
        return int(moment) if moment else None
    return int(datetime.fromisoformat(moment).replace(tzinfo=UTC).timestamp())


def _has_words(filters: frozendict[str, str], tags: str, text: str) -> bool:
    has = set(map(served_tag, tags.split("\t")))
    needs_all = filters.get("tag_mode") == "all"
    if not _satisfies(has, filters.get("tags", "").split(","), needs_all=needs_all):
        return False
    words = filters.get("text", "").split()
    return not words or _satisfies(has.union(clean_tags(text.split())), words, needs_all=True)


def _satisfies(has: set[str], terms: list[str], *, needs_all: bool) -> bool:
    """A leading minus excludes a term."""
    excluded = {served_tag(term) for term in terms if term.startswith("-")}
    wanted = {served_tag(term) for term in terms if term and not term.startswith("-")}
    is_found = wanted <= has if needs_all or not wanted else bool(wanted & has)
    return is_found and not excluded & has
