"""Reading Flickr's replies, in which any number may be a string and any field may be missing."""

import html
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from tagfield.crawler.credentials import CrawlError
from tagfield.db.crawl.rows import Item

CONTACTS = "flickr.contacts.getPublicList"
PUBLIC_PHOTOS = "flickr.people.getPublicPhotos"
DATED_PHOTOS = "flickr.people.getPhotos"
GROUPS = "flickr.people.getPublicGroups"
POOL = "flickr.groups.pools.getPhotos"
USER_BY_NAME = "flickr.people.findByUsername"
USER_BY_URL = "flickr.urls.lookupUser"

FLICKR_ID = re.compile(r"\d+@N\d+", re.ASCII)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")

# Codes up to 20 mean different things in each method. These mean deleted, unknown or hidden.
_NOT_SHOWN = {DATED_PHOTOS: (2, 5), POOL: (1, 2, 4)}
_UNAVAILABLE = (0, 10, 105, 106, 201)
_CHECK_KEY = "check FLICKR_API_KEY and FLICKR_API_SECRET"
_FATAL = {
    95: "Flickr requires HTTPS; check --api-url",
    96: f"Flickr refused the signature; {_CHECK_KEY}",
    97: f"Flickr found no signature; {_CHECK_KEY}",
    98: f"Flickr refused the login; {_CHECK_KEY}",
    100: f"Flickr says the API key is invalid or has expired; {_CHECK_KEY}",
    111: "the server does not speak JSON; check --api-url",
    112: "the server does not know a method of Flickr's; check --api-url",
    116: "Flickr refused a URL in the call; check the seeds and --api-url",
}


class Page(NamedTuple):
    items: list[Item]
    number: int | None = None
    pages: int | None = None
    size: int | None = None
    total: int | None = None


class NotShown:
    """The user or group is unknown, deleted or hidden."""


class LoginNeeded:
    """The method is refused without a user's login."""


@dataclass
class Failure:
    """A cause is in our own words, because Flickr's can echo the key or name a user."""

    cause: str
    may_pass: bool = True
    is_throttling: bool = False
    retry_after: float | None = None


Answer = Page | NotShown | LoginNeeded


def read_reply(method: str, content: bytes) -> Answer | Failure:
    """Raise CrawlError for a failure that no other call would escape."""
    try:
        body = json.loads(content, strict=False)
        if body["stat"] != "ok":
            return _refusal(method, int(body["code"]))
        return _page(method, body)
    except ValueError, LookupError, TypeError, AttributeError, OverflowError:
        return Failure("a garbled reply")


def _refusal(method: str, code: int) -> Answer | Failure:
    if code in _FATAL:
        raise CrawlError(f"{_FATAL[code]} (code {code})")
    if code in _NOT_SHOWN.get(method, (1, 5)):
        return NotShown()
    if code == 99:
        return LoginNeeded()
    if code in _UNAVAILABLE:
        return Failure(f"Flickr is unavailable (code {code})")
    # A method's own codes fault the request. Any other may be a new word for an outage.
    return Failure(f"Flickr's error code {code}", may_pass=code > 20)


def _page(method: str, body: dict[str, Any]) -> Page:
    if method in (USER_BY_NAME, USER_BY_URL):
        return Page([_user({"nsid": body["user"].get("id")} | body["user"])])
    name, read = _LISTS[method]
    listing = body[f"{name}s"]
    items = [read(entry) for entry in listing.get(name) or []]
    if method == GROUPS:
        return Page(items, pages=1)
    page, pages, total = (_number(listing.get(key)) for key in ("page", "pages", "total"))
    return Page(items, page, pages, _number(listing.get("perpage")), total)


def _number(value: Any) -> int | None:
    text = str(value).removesuffix(".0")
    return int(text) if text.isdecimal() and len(text) < 19 else None


def _text(value: Any) -> str:
    if isinstance(value, dict):
        value = value.get("_content")
    return "" if value is None else _UNSTORABLE.sub("", str(value))


def _id(value: Any) -> str:
    text = str(value)
    if value is None or not text or not text.isprintable():
        raise ValueError("not an id")
    return text


def _user(entry: dict[str, Any]) -> Item:
    user_id = _id(entry["nsid"])
    return Item(user_id, user_id, _text(entry.get("username")) or None)


def _photo(entry: dict[str, Any], ordered_by: str = "dateupload") -> Item:
    return Item(
        id=_id(entry["id"]),
        user_id=_id(entry["owner"]),
        name=_text(entry.get("ownername")) or None,
        time=_number(entry.get(ordered_by)),
        uploaded=_number(entry.get("dateupload")),
        tags="\t".join(_text(entry.get("tags")).split()),
        title=_text(entry.get("title")),
        is_public=entry.get("ispublic", 1) in (1, "1"),
    )


def _group(entry: dict[str, Any]) -> Item:
    return Item(
        id=_id(entry["nsid"]),
        name=html.unescape(_text(entry.get("name"))),
        members=_number(entry.get("members")),
        pool_count=_number(entry.get("pool_count")),
    )


_LISTS: dict[str, tuple[str, Callable[[dict[str, Any]], Item]]] = {
    CONTACTS: ("contact", _user),
    PUBLIC_PHOTOS: ("photo", _photo),
    DATED_PHOTOS: ("photo", _photo),
    POOL: ("photo", lambda entry: _photo(entry, ordered_by="dateadded")),
    GROUPS: ("group", _group),
}
