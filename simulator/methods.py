"""The API methods that the crawler calls, answered from a store with Flickr's untidy types."""

import html
import re
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from tagfield.core.cleaning import clean_tag
from tagfield.db import served
from tagfield.db.database import Database
from tagfield.simulator.ids import flickr_id, photo_id, stored_ids

Arguments = dict[str, str]
Body = dict[str, Any]
LAST_PAGE = 10_000


class Failure(Exception):
    """An API error, which Flickr sends with HTTP 200."""

    def __init__(self, code: int, message: str) -> None:
        self.body = {"stat": "fail", "code": code, "message": message}


def answer(db: Database, arguments: Arguments) -> Body:
    method = arguments.get("method", "")
    try:
        if method not in METHODS:
            raise Failure(112, f'Method "{method}" not found')
        with db.reading():
            return METHODS[method](db, arguments) | {"stat": "ok"}
    except Failure as failure:
        return failure.body


def _number(arguments: Arguments, name: str, default: int) -> int:
    text = arguments.get(name, "")
    return int(text) if re.fullmatch(r"-?\d{1,18}", text) else default


def _paging(arguments: Arguments, default: int, most: int) -> tuple[int, int]:
    """Flickr changes a page or size that is too large without saying so."""
    size, page = _number(arguments, "per_page", default), _number(arguments, "page", 1)
    return max(1, min(size, most)), max(1, min(page, LAST_PAGE))


def _paged(total: int, size: int, page: int) -> Body:
    pages = -(-total // size)
    # Numbers come as strings or integers, even within one reply.
    pages_as, total_as = (str, int) if total % 3 == 1 else (int, str)
    return {"page": page, "pages": pages_as(pages), "perpage": size, "total": total_as(total)}


def _user(db: Database, served_id: str, unknown: int = 1, deleted: int = 1) -> tuple[str, str]:
    """The stored id and the screen name."""
    for user_id in stored_ids(served_id):
        if found := served.user(db, user_id):
            name, is_gone = found
            if is_gone:
                raise Failure(deleted, "User deleted" if deleted == 5 else "User not found")
            return user_id, name
    raise Failure(unknown, "Unknown user" if unknown == 2 else "User not found")


def _contacts(db: Database, arguments: Arguments) -> Body:
    user_id, _ = _user(db, arguments.get("user_id", ""))
    size, page = _paging(arguments, 1000, 1000)
    total, rows = served.contacts(db, user_id, size, page)
    flags = {"iconserver": "37", "iconfarm": 4, "ignored": 0, "rev_ignored": 0}
    contacts = [{"nsid": flickr_id(contact), "username": name, **flags} for contact, name in rows]
    listed = {"contact": contacts} if contacts else {}
    return {"contacts": _paged(total, size, page) | {"per_page": size} | listed}


@lru_cache(maxsize=100_000)
def _served_tag(raw: str) -> str:
    """A machine tag keeps its `namespace:predicate=`."""
    head, equals, value = raw.strip().partition("=")
    return clean_tag(raw) or (f"{head.lower()}={clean_tag(value)}" if equals and head else "")


def _photo(row: tuple[Any, ...], extras: set[str]) -> Body:
    stored, owner, owner_name, uploaded, tags, title, *added = row
    photo = {"id": photo_id(stored), "owner": flickr_id(owner), "secret": "ab12cd34ef"}
    photo_flags = {"ispublic": "1" if uploaded % 2 else 1, "isfriend": 0, "isfamily": "0"}
    body: Body = photo | {"server": "28", "farm": 3, "title": title} | photo_flags
    if "tags" in extras:
        body["tags"] = " ".join(dict.fromkeys(filter(None, map(_served_tag, tags.split("\t")))))
    if "date_upload" in extras:
        body["dateupload"] = str(uploaded)
    if "date_taken" in extras:
        taken = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(uploaded))
        body |= {"datetaken": taken, "datetakengranularity": 0, "datetakenunknown": "1"}
    if "owner_name" in extras or added:
        body["ownername"] = owner_name
    if added:
        body["dateadded"] = str(added[0])
    return body


def _photo_list(arguments: Arguments, read: Callable[[int, int], tuple[int, served.Rows]]) -> Body:
    size, page = _paging(arguments, 100, 500)
    total, rows = read(size, page)
    extras = {extra.strip() for extra in arguments.get("extras", "").split(",")}
    return {"photos": _paged(total, size, page) | {"photo": [_photo(row, extras) for row in rows]}}


def _photostream(db: Database, arguments: Arguments, user_id: str, dates: Arguments) -> Body:
    since = _number(dates, "min_upload_date", -(2**62))
    until = _number(dates, "max_upload_date", 2**62)
    return _photo_list(arguments, lambda *page: served.photos(db, user_id, since, until, *page))


def _public_photos(db: Database, arguments: Arguments) -> Body:
    user_id, _ = _user(db, arguments.get("user_id", ""))
    return _photostream(db, arguments, user_id, dates={})


def _photos(db: Database, arguments: Arguments) -> Body:
    if "user_id" not in arguments:
        raise Failure(1, "Required arguments missing")
    user_id, _ = _user(db, arguments["user_id"], unknown=2, deleted=5)
    return _photostream(db, arguments, user_id, dates=arguments)


def _pool(db: Database, arguments: Arguments) -> Body:
    known = [id_ for id_ in stored_ids(arguments.get("group_id", "")) if served.has_group(db, id_)]
    if not known:
        raise Failure(1, "Group not found")
    return _photo_list(arguments, lambda *page: served.pool(db, known[0], *page))


def _groups(db: Database, arguments: Arguments) -> Body:
    user_id, _ = _user(db, arguments.get("user_id", ""))
    flags = {"iconfarm": 6, "iconserver": "54", "admin": "", "invitation_only": 0}
    groups = [
        {"nsid": flickr_id(group_id), "name": html.escape(name), **flags}
        | {"members": str(members), "pool_count": str(pool_count)}
        for group_id, name, members, pool_count in served.groups(db, user_id)
    ]
    return {"groups": {"group": groups}}


def _found_user(db: Database, served_id: str) -> Body:
    return {"id": served_id, "username": {"_content": _user(db, served_id)[1]}}


def _id_of(db: Database, name: str) -> str:
    user_id = served.user_named(db, name)
    return flickr_id(user_id) if user_id else ""


def _find_by_username(db: Database, arguments: Arguments) -> Body:
    served_id = _id_of(db, arguments.get("username", ""))
    return {"user": _found_user(db, served_id) | {"nsid": served_id}}


def _lookup_user(db: Database, arguments: Arguments) -> Body:
    """A user's alias in a URL is their screen name."""
    match = re.search(r"flickr\.com/(?:photos|people)/([^/?#]+)", arguments.get("url", ""))
    alias = unquote(match[1]) if match else ""
    return {"user": _found_user(db, alias if stored_ids(alias) else _id_of(db, alias))}


METHODS: dict[str, Callable[[Database, Arguments], Body]] = {
    "flickr.contacts.getPublicList": _contacts,
    "flickr.people.getPublicPhotos": _public_photos,
    "flickr.people.getPhotos": _photos,
    "flickr.people.getPublicGroups": _groups,
    "flickr.groups.pools.getPhotos": _pool,
    "flickr.people.findByUsername": _find_by_username,
    "flickr.urls.lookupUser": _lookup_user,
}
