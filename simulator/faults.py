"""What can go wrong with a call. Each fault turns a call into the reply that Flickr then gives."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from email.utils import formatdate
from typing import Any
from zlib import crc32

from tagfield.simulator.replies import Arguments, Body, Failure


@dataclass
class Call:
    arguments: Arguments
    key: str = field(repr=False)
    time: float  # on the monotonic clock
    fault: str | None = None

    @property
    def method(self) -> str:
        return self.arguments.get("method", "").removeprefix("flickr.")

    @property
    def owner(self) -> str | None:
        return self.arguments.get("user_id") or self.arguments.get("group_id")

    @property
    def page(self) -> str:
        return self.arguments.get("page", "1")


@dataclass
class Reply:
    content: bytes = b""
    status: int | None = 200  # None closes the connection without a word
    headers: dict[str, str] = field(default_factory=dict)
    stalls: bool = False  # says nothing until the simulator stops
    breaks_off: bool = False  # closes the connection halfway through the body


# Gives the healthy body of the call, with any arguments replaced.
type Ask = Callable[..., Body]
type Fault = Callable[[Call, Ask], Reply]


def as_json(body: Any, status: int = 200) -> Reply:
    return Reply(json.dumps(body).encode(), status, {"Content-Type": "application/json"})


def _fixed(content: bytes, status: int | None = 200, **details: Any) -> Fault:
    return lambda call, ask: Reply(content, status, **details)


def _html(status: int, title: str, headers: dict[str, str] | None = None) -> Reply:
    content = f"<html><body><h1>{status} {title}</h1></body></html>".encode()
    return Reply(content, status, {"Content-Type": "text/html"} | (headers or {}))


def _throttled(retry_after: str | None = None) -> Reply:
    return _html(429, "Too Many Requests", {"Retry-After": retry_after} if retry_after else None)


def _code(code: int, message: str, status: int = 200) -> Fault:
    return lambda call, ask: as_json(Failure(code, message).body, status)


def _bad_signature(call: Call, ask: Ask) -> Reply:
    echo = f"oauth_problem=signature_invalid&debug_sbs=POST&oauth_consumer_key%3D{call.key}"
    return Reply(echo.encode(), 401)


def _listed(edit: Callable[[Body, list[Body], Ask], Body]) -> Fault:
    """A fault in a list. `edit` gets the list and its items, and returns the fields to replace."""

    def fault(call: Call, ask: Ask) -> Reply:
        body = ask()
        for name in {"photos", "contacts", "groups"} & body.keys():
            key = name.removesuffix("s")
            listing = {"page": 1, "pages": 1, "perpage": 500, "total": 0} | body[name]
            changes = edit(listing, listing.get(key, []), ask)
            body[name] |= {key if what == "items" else what: new for what, new in changes.items()}
        return as_json(body)

    return fault


def _first_items(ask: Ask) -> list[Body]:
    ((name, listing),) = ((name, part) for name, part in ask(page="1").items() if name != "stat")
    items: list[Body] = listing.get(name.removesuffix("s"), [])
    return items


def _endless(listing: Body, items: list[Body], ask: Ask) -> Body:
    """Every page holds new ids and promises one more page."""
    page = listing["page"]
    fresh = [item | {"id": f"{page}000{item.get('id')}"} for item in _first_items(ask)]
    return {"items": fresh, "pages": page + 1}


def _with_private(listing: Body, items: list[Body], ask: Ask) -> Body:
    hidden = {"ispublic": "0", "isfriend": 1, "tags": "private"}
    photos = [item for item in items[:1] if "ispublic" in item]
    return {"items": [*(photo | hidden | {"id": f"8{photo['id']}8"} for photo in photos), *items]}


def _without_middle(items: list[Body]) -> list[Body]:
    return items[: len(items) * 3 // 10] + items[-(-len(items) * 7 // 10) :]


def _without_hidden(listing: Body, items: list[Body], ask: Ask) -> Body:
    """About one item in a hundred, always the same, is counted but never shown."""
    return {"items": [i for i in items if crc32((i.get("id") or i["nsid"]).encode()) % 100]}


def _with_hidden_places(listing: Body, items: list[Body], ask: Ask) -> Body:
    return {"items": [item | {"geo_is_public": 0} for item in items]}


def _untidy(listing: Body, items: list[Body], ask: Ask) -> Body:
    def untidy(item: Body) -> Body:
        if "ispublic" not in item:
            return item | {"location": None}
        taken = "0000-00-00 00:00:00" if int(item["id"]) % 2 else "2999-01-01 00:00:00"
        numbers = {name: int(item[name]) for name in ("id", "dateupload") if name in item}
        return item | numbers | {"title": {"_content": item["title"] + "\0"}, "datetaken": taken}

    return {"items": [untidy(item) for item in items], "page": str(listing["page"]), "total": None}


_SORRY = "Sorry, the Flickr API service is not currently available."

# Asking again cures these.
PASSING: dict[str, Fault] = {
    "http-500": lambda call, ask: _html(500, "Internal Server Error"),
    "http-502": lambda call, ask: _html(502, "Bad Gateway"),
    "http-504": lambda call, ask: _html(504, "Gateway Timeout"),
    "reset": _fixed(b"", None),
    "broken-off": lambda call, ask: Reply(as_json(ask()).content, breaks_off=True),
    "code-105": _code(105, "Service currently unavailable"),
    "code-106": _code(106, "Write operation failed"),
    "code-201": _code(201, _SORRY),
    "code-0": _code(0, _SORRY),
    "half-json": lambda call, ask: Reply(as_json(ask()).content[:30]),
    "xml": _fixed(b'<?xml version="1.0" encoding="utf-8" ?>\n<rsp stat="ok"></rsp>'),
    "not-utf8": _fixed(b'{"stat":"\xff\xfe"}'),
    "not-an-object": _fixed(b"[]"),
    "no-code": _fixed(b'{"stat":"fail"}'),
    "no-list": _fixed(b'{"stat":"ok"}'),
}

# And these, in a list that has pages.
PASSING_IN_PAGES: dict[str, Fault] = {
    "blank-page": _listed(lambda *_: {"items": []}),
    "half-page": _listed(lambda listing, items, _: {"items": items[: len(items) // 2]}),
    "short-page": _listed(lambda listing, items, _: {"items": _without_middle(items)}),
}

FAULTS: dict[str, Fault] = {
    **PASSING,
    **PASSING_IN_PAGES,
    "stall": _fixed(b"", None, stalls=True),
    "throttled": lambda call, ask: _throttled(),
    "throttled-seconds": lambda call, ask: _throttled("1"),
    "throttled-date": lambda call, ask: _throttled(formatdate(time.time() + 2, usegmt=True)),
    "invalid-key": _code(100, "Invalid API Key (Key has invalid format)"),
    "expired-key": _code(100, "Invalid API Key (Key has expired)"),
    "bad-signature": _bad_signature,
    "ssl-required": _code(95, "SSL is required", status=403),
    "http-401": lambda call, ask: _html(401, "Unauthorized"),
    "http-403": lambda call, ask: _html(403, "Forbidden"),
    "oversized": lambda call, ask: Reply(as_json(ask()).content + b" " * 2**26),
    "login-needed": _code(99, "Insufficient permissions. Method requires read privileges."),
    "token-absent": _fixed(b"oauth_problem=parameter_absent&oauth_parameters_absent=token", 400),
    "not-found": _code(1, "Not found"),
    "no-permission": _code(2, "You don't have permission to view this pool"),
    "members-only": _code(4, "This pool is for members only"),
    "empty": _listed(lambda *_: {"items": [], "page": 1, "pages": 0, "total": "0"}),
    "missing-item": _listed(
        lambda listing, items, _: {"items": items[1:], "total": max(0, int(listing["total"]) - 1)}
    ),
    "hidden-items": _listed(_without_hidden),
    "reshuffled": lambda call, ask: as_json(ask(shuffle=str(call.time))),
    "repeats": _listed(lambda listing, items, ask: {"items": _first_items(ask), "pages": 9999}),
    "wrong-page": lambda call, ask: as_json(ask(page="1")),
    "endless": _listed(_endless),
    "too-many-pages": _listed(lambda listing, *_: {"pages": int(listing["pages"]) + 50}),
    "loose-dates": lambda call, ask: as_json(ask(min_upload_date="", max_upload_date="")),
    "private-photos": _listed(_with_private),
    "private-places": _listed(_with_hidden_places),
    "untidy": _listed(_untidy),
}
