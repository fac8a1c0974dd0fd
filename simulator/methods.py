"""The API methods that the crawler calls, answered from a store."""

import html
import re
from collections.abc import Callable
from urllib.parse import unquote

from tagfield.db import served
from tagfield.db.database import Database
from tagfield.simulator.ids import flickr_id, stored_ids
from tagfield.simulator.replies import (
    Arguments,
    Body,
    Failure,
    find_group,
    number,
    paged,
    paging,
    photo_bodies,
)
from tagfield.simulator.search import search


def answer(db: Database, arguments: Arguments) -> Body:
    method = arguments.get("method", "")
    try:
        if method not in METHODS:
            raise Failure(112, f'Method "{method}" not found')
        with db.reading():
            return METHODS[method](db, arguments) | {"stat": "ok"}
    except Failure as failure:
        return failure.body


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
    size, page = paging(arguments, 1000, 1000)
    total, rows = served.contacts(db, user_id, size, page)
    flags = {"iconserver": "37", "iconfarm": 4, "ignored": 0, "rev_ignored": 0}
    contacts = [{"nsid": flickr_id(contact), "username": name, **flags} for contact, name in rows]
    listed = {"contact": contacts} if contacts else {}
    return {"contacts": paged(total, size, page) | {"per_page": size} | listed}


def _photo_list(
    arguments: Arguments, read: Callable[[int, int], tuple[int, list[served.Photo]]]
) -> Body:
    size, page = paging(arguments, 100, 500)
    total, rows = read(size, page)
    return {"photos": paged(total, size, page) | {"photo": photo_bodies(rows, arguments)}}


def _photostream(db: Database, arguments: Arguments, user_id: str, dates: Arguments) -> Body:
    since = number(dates, "min_upload_date", -(2**62))
    until = number(dates, "max_upload_date", 2**62)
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
    group_id = find_group(db, arguments.get("group_id", ""), code=1)
    return _photo_list(arguments, lambda *page: served.pool(db, group_id, *page))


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
    "flickr.photos.search": search,
    "flickr.people.findByUsername": _find_by_username,
    "flickr.urls.lookupUser": _lookup_user,
}
