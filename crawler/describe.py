"""The crawl's status in words."""

from datetime import UTC, datetime
from typing import Any

from tagfield.config import CRAWL_DATES
from tagfield.core.wording import counted, duration, utc

LISTS = {
    "contacts": "contact list",
    "photos": "photo list",
    "groups": "group list",
    "pool": "pool",
}


def _moment(seconds: int) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}".removesuffix("T00:00:00")


def _length(length: dict[str, int]) -> str:
    return f"{counted(length['calls'], 'call')}, {duration(length['seconds'])}"


def _by_kind(counts: dict[str, int]) -> str:
    return ", ".join(counted(count, LISTS[kind]) for kind, count in counts.items() if count)


def _as_flags(scope: dict[str, Any]) -> str:
    """The flags that ask for this data set."""
    flags = [] if scope["groups"] else ["--no-groups"]
    for name, value in scope.items():
        flag = f"--{name.replace('_', '-')}"
        if name == "groups" or value is None or (name != "hops" and not value):
            continue
        for part in value if isinstance(value, list) else [value]:
            flags.append(
                flag if part is True else f"{flag} {_moment(part) if name in CRAWL_DATES else part}"
            )
    return " ".join(flags)


def _is_open(status: dict[str, Any]) -> bool:
    return bool(status["pending"] or status["failed"] or status["awaiting_refresh"])


def crawl_condition(status: dict[str, Any]) -> str:
    """Whether the crawl is "running", "stopped, unfinished" or "finished"."""
    if status["running"]:
        return "running"
    return "stopped, unfinished" if _is_open(status) else "finished"


def describe(status: dict[str, Any], calls_in_last_hour: int) -> list[str]:
    """Lines for `crawl_status`. A store that was never crawled has none."""
    if not status["settings"]:
        return []
    lines = [
        f"Crawl: {crawl_condition(status)}",
        f"  Seeds: {', '.join(status['seeds']) or 'none'}",
        f"  Settings: {_as_flags(status['settings'])}",
    ]
    for hop in status["hops"]:
        gone = f", {hop['gone']:,} deleted or hidden" if hop["gone"] else ""
        pending = f", {counted(hop['pending'], 'list')} pending" if hop["pending"] else ""
        lines.append(f"  Hop {hop['hop']}: {counted(hop['users'], 'user')}{gone}{pending}")
    roughly = "at least" if status["projection_is_partial"] else "about"
    facts = {
        "Pending": _by_kind(status["pending_by_kind"]) or "nothing",
        "Awaiting refresh": status["awaiting_refresh"]
        and counted(status["awaiting_refresh"], "list"),
        "Time left": _is_open(status) and f"{roughly} {_length(status['left'])}",
        "Quota used": f"{calls_in_last_hour:,} of {status['calls_per_hour']:,.0f} calls "
        "in the last hour",
        "Capped": _by_kind(status["capped"]),
        "Cut short by Flickr": _by_kind(status["cut_short"]),
        "Left out": status["has_outside_contacts"] and "some contacts, who are not in the crawl",
        "Refresh round": f"{_length(status['refresh_round'])} "
        f"(full: {_length(status['full_refresh_round'])})",
        "Stalest list": status["stalest"] and utc(status["stalest"]),
    }
    lines += [f"  {name}: {fact}" for name, fact in facts.items() if fact]
    for state, heading in (
        ("failed", "Failed and set aside, to be tried on the next run"),
        ("held", "Held, because suddenly empty (--accept-empty removes their rows)"),
    ):
        if status[state]:
            lines.append(f"  {heading}: {status[state]:,}")
        for entry in status[f"{state}_lists"]:
            cause = f": {entry['cause']}" if entry["cause"] else ""
            lines.append(f"    the {LISTS[entry['kind']]} of {entry['owner']}{cause}")
    return lines
