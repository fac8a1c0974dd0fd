"""The crawl's status in words."""

import json
import shlex
from datetime import UTC, datetime
from typing import Any

from tagfield.config import CRAWL_DATES
from tagfield.core.wording import counted, duration, utc

GAPS_SHOWN = 10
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


def at_the_quota(calls: int, calls_per_hour: float) -> str:
    """How long these calls take, as the end of a sentence. Nothing if the quota hardly matters."""
    seconds = calls * 3600 / calls_per_hour
    return f"; {duration(seconds)} at {calls_per_hour:,.0f} calls an hour" if seconds >= 60 else ""


def _by_kind(counts: dict[str, int]) -> str:
    return ", ".join(
        counted(count, LISTS.get(kind, f"{kind} list")) for kind, count in counts.items() if count
    )


def as_flags(settings: dict[str, Any]) -> str:
    """The flags that ask for this data set or search."""
    flags = [] if settings.get("groups", True) else ["--no-groups"]
    for name, value in settings.items():
        flag = f"--{name.replace('_', '-')}"
        if name == "groups" or value is None or (name != "hops" and not value):
            continue
        for part in value if isinstance(value, list) else [value]:
            written = _moment(part) if name in CRAWL_DATES else shlex.quote(str(part))
            flags.append(flag if part is True else f"{flag} {written}")
    return " ".join(flags)


def list_name(kind: str, owner: str) -> str:
    if kind == "search":
        return f"the search {as_flags(json.loads(owner))}"
    return f"the {LISTS.get(kind, f'{kind} list')} of {owner}"


def gap_text(gap: dict[str, Any]) -> str:
    end = "on" if gap["until"] is None else f"to {utc(gap['until'])}"
    return f"uploaded from {utc(gap['since'])} {end}: {gap['cause']}"


def _search_lines(search: dict[str, Any]) -> list[str]:
    state = {"done": search["coverage"], "unwanted": "left unfinished"}.get(search["state"])
    found, gaps = counted(search["results"], "photo"), search["gaps"]
    lines = [f"  Search {as_flags(search['query'])}: {found}, {state or 'unfinished'}"]
    lines += [f"    may lack photos {gap_text(gap)}" for gap in gaps[:GAPS_SHOWN]]
    if len(gaps) > GAPS_SHOWN:
        lines.append(f"    and in {len(gaps) - GAPS_SHOWN:,} more spans, which --json lists")
    return lines


def _is_open(status: dict[str, Any]) -> bool:
    return any(
        status[work] for work in ("pending", "failed", "awaiting_admission", "awaiting_refresh")
    )


def crawl_condition(status: dict[str, Any]) -> str:
    """Whether the crawl is "running", "stopped, unfinished" or "finished"."""
    if status["running"]:
        return "running"
    return "stopped, unfinished" if _is_open(status) else "finished"


def describe(status: dict[str, Any], calls_in_last_hour: int) -> list[str]:
    """Lines for `crawl_status`. A store that was never crawled has none."""
    if not status["settings"]:
        return []
    lines = [f"Crawl: {crawl_condition(status)}"]
    settings = dict(status["settings"])
    if status["seeds"] or not status["searches"]:
        lines.append(f"  Seeds: {', '.join(status['seeds']) or 'none'}")
    elif not settings["owners_as_seeds"]:
        del settings["hops"]
    if flags := as_flags(settings):
        lines.append(f"  Settings: {flags}")
    for search in status["searches"]:
        lines += _search_lines(search)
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
        (
            "held",
            "Held, because suddenly empty (the next run removes their rows if they still are)",
        ),
    ):
        if status[state]:
            lines.append(f"  {heading}: {status[state]:,}")
        for entry in status[f"{state}_lists"]:
            cause = f": {entry['cause']}" if entry["cause"] else ""
            lines.append(f"    {list_name(entry['kind'], entry['owner'])}{cause}")
    return lines
