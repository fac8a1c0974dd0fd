"""The parts of Flickr's replies, with its untidy types."""

import html
import re
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from tagfield.core.cleaning import clean_tag
from tagfield.core.fields import FLICKR_FIELDS, PLACE
from tagfield.db import served
from tagfield.db.database import Database
from tagfield.simulator.ids import flickr_id, photo_id, stored_ids

type Arguments = dict[str, str]
type Body = dict[str, Any]
LAST_PAGE = 10_000


class Failure(Exception):
    """An API error, which Flickr sends with HTTP 200."""

    def __init__(self, code: int, message: str) -> None:
        self.body = {"stat": "fail", "code": code, "message": message}


def number(arguments: Arguments, name: str, default: int) -> int:
    text = arguments.get(name, "")
    return int(text) if re.fullmatch(r"-?\d{1,18}", text) else default


def paging(arguments: Arguments, default: int, most: int) -> tuple[int, int]:
    """The size and the page. Flickr lowers one that is too large without saying so."""
    size, page = number(arguments, "per_page", default), number(arguments, "page", 1)
    return max(1, min(size, most)), max(1, min(page, LAST_PAGE))


def paged(total: int, size: int, page: int) -> Body:
    pages = -(-total // size)
    # Numbers come as strings or integers, even within one reply.
    pages_as, total_as = (str, int) if total % 3 == 1 else (int, str)
    return {"page": page, "pages": pages_as(pages), "perpage": size, "total": total_as(total)}


def find_group(db: Database, served_id: str, code: int) -> str:
    for group_id in stored_ids(served_id):
        if served.has_group(db, group_id):
            return group_id
    raise Failure(code, "Group not found")


@lru_cache(maxsize=100_000)
def served_tag(raw: str) -> str:
    """A machine tag keeps its `namespace:predicate=`."""
    head, equals, value = raw.strip().partition("=")
    return clean_tag(raw) or (f"{head.lower()}={clean_tag(value)}" if equals and head else "")


def photo_bodies(photos: list[served.Photo], arguments: Arguments) -> list[Body]:
    extras = {None, *(extra.strip() for extra in arguments.get("extras", "").split(","))}
    keys = {field.name: field.flickr_key or "" for field in FLICKR_FIELDS if field.extra in extras}
    return [_photo(photo, keys, "owner_name" in extras) for photo in photos]


def _photo(photo: served.Photo, keys: dict[str, str], with_name: bool) -> Body:
    served_id, is_odd = photo_id(photo["photo_id"]), photo["uploaded"] % 2
    body: Body = {"id": served_id, "owner": flickr_id(photo["user_id"]), "secret": "ab12cd34ef"}
    body |= {"server": "28", "farm": 3, "ispublic": "1" if is_odd else 1, "isfriend": 0}
    for name, key in keys.items():
        if (value := photo[name]) is not None:
            body[key] = str(value) if is_odd or name == "uploaded" else value
        elif name in (*PLACE, "license"):
            body[key] = 0
    if "tags" in keys:
        tags = map(served_tag, photo["tags"].split("\t"))
        body["tags"] = " ".join(dict.fromkeys(filter(None, tags)))
    if "taken" in keys:
        is_unknown = photo["taken"] is None
        taken = datetime(1970, 1, 1) + timedelta(0, photo["uploaded" if is_unknown else "taken"])
        body |= {"datetaken": str(taken), "datetakenunknown": str(int(is_unknown))}
    if "latitude" in keys and photo["latitude"] is not None:
        body["geo_is_public"] = 1
    if "description" in keys:
        body["description"] = {"_content": html.escape(photo["description"] or "")}
    if "url" in keys:
        body.setdefault("url_m", f"https://photos.invalid/28/{served_id}_ab12cd34ef.jpg")
    if with_name or "added" in photo:
        body["ownername"] = photo["name"]
    if "added" in photo:
        body["dateadded"] = str(photo["added"])
    return body
