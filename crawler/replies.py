"""Reading Flickr's replies."""

import html
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from tagfield.crawler.credentials import CrawlError
from tagfield.crawler.values import identifier, is_set, number, photo_fields, text
from tagfield.db.crawl.rows import Item

CONTACTS = "flickr.contacts.getPublicList"
PUBLIC_PHOTOS = "flickr.people.getPublicPhotos"
DATED_PHOTOS = "flickr.people.getPhotos"
GROUPS = "flickr.people.getPublicGroups"
POOL = "flickr.groups.pools.getPhotos"
SEARCH = "flickr.photos.search"
USER_BY_NAME = "flickr.people.findByUsername"
USER_BY_URL = "flickr.urls.lookupUser"

# Codes up to 20 mean different things in each method. These mean deleted, unknown or hidden.
_NOT_SHOWN = {DATED_PHOTOS: (2, 5), POOL: (1, 2, 4), SEARCH: (2, 4, 5)}
_PAST_THE_CAP = (SEARCH, 20)
_UNAVAILABLE = (0, 10, 105, 106, 201)
BAD_SIGNATURE = "HTTP 401, a refused signature"
GARBLED = "a garbled reply"
CHECK_KEY = "check FLICKR_API_KEY and FLICKR_API_SECRET"
_FATAL = {
    95: "Flickr requires HTTPS; check --api-url",
    96: f"Flickr refused the signature; {CHECK_KEY}",
    97: f"Flickr found no signature; {CHECK_KEY}",
    98: f"Flickr refused the login; {CHECK_KEY}",
    100: f"Flickr says the API key is invalid or has expired; {CHECK_KEY}",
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
    is_simulated: bool = False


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
    is_denial: bool = False  # of this key or address, so waiting may not help
    retry_after: float | None = None


type Answer = Page | NotShown | LoginNeeded


def read_reply(method: str, content: bytes) -> Answer | Failure:
    """Raise CrawlError for a failure that no other call would escape."""
    try:
        body = json.loads(content, strict=False)
        if body["stat"] != "ok":
            return _refusal(method, int(body["code"]))
        return _page(method, body)
    except ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError:
        return Failure(GARBLED)


def _refusal(method: str, code: int) -> Answer | Failure:
    if code in _FATAL:
        raise CrawlError(f"{_FATAL[code]} (code {code})")
    if code in _NOT_SHOWN.get(method, (1, 5)):
        return NotShown()
    if (method, code) == _PAST_THE_CAP:
        return Page([], pages=2**31)  # blank, and not the last
    if code == 99:
        return LoginNeeded()
    if code in _UNAVAILABLE:
        return Failure(f"Flickr is unavailable (code {code})")
    # A method's own codes fault the request. Any other may be a new word for an outage.
    return Failure(f"Flickr's error code {code}", may_pass=code > 20)


def _page(method: str, body: dict[str, Any]) -> Page:
    if method in (USER_BY_NAME, USER_BY_URL):
        return Page([_user({"nsid": body["user"].get("id")} | body["user"])])
    name, read = _LISTS.get(method, ("photo", _photo))
    listing = body[f"{name}s"]
    items = [read(entry) for entry in listing.get(name) or []]
    if method == GROUPS:
        return Page(items, pages=1)
    if name == "photo" and not listing.keys() & {"photo", "total"}:
        raise ValueError("neither a list nor a count")
    page, pages, size, total = map(number, map(listing.get, ("page", "pages", "perpage", "total")))
    return Page(items, page, pages, size, total)


def _user(entry: dict[str, Any]) -> Item:
    user_id = identifier(entry["nsid"])
    return Item(user_id, user_id, text(entry.get("username")) or None)


def _photo(entry: dict[str, Any], ordered_by: str = "dateupload") -> Item:
    return Item(
        id=identifier(entry["id"]),
        user_id=identifier(entry["owner"]),
        name=text(entry.get("ownername")) or None,
        time=number(entry.get(ordered_by)),
        fields=photo_fields(entry),
        is_public=is_set(entry.get("ispublic", 1)),
    )


def _group(entry: dict[str, Any]) -> Item:
    counts = {name: number(entry.get(name)) for name in ("members", "pool_count")}
    name = html.unescape(text(entry.get("name")))
    return Item(identifier(entry["nsid"]), name=name, fields=counts)


# Any other method lists photos by their upload time.
_LISTS: dict[str, tuple[str, Callable[[dict[str, Any]], Item]]] = {
    CONTACTS: ("contact", _user),
    POOL: ("photo", lambda entry: _photo(entry, ordered_by="dateadded")),
    GROUPS: ("group", _group),
}
