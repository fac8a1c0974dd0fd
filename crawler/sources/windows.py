"""A window is the part of a search that one query asks for. One that is too full is split."""

from datetime import datetime, timedelta
from statistics import median_low
from typing import Any

from tagfield.core.fields import Value
from tagfield.db.crawl.rows import Item

# Each limited photo field's least and greatest value, both included. None is no limit.
type Window = dict[str, list[Any]]

LICENSE_IDS = [0, 31]  # Flickr has 17, and adds one now and then


def windows_of(since: int, until: int | None, box: str | None) -> list[Window]:
    """A box that crosses 180° takes two."""
    span: Window = {"uploaded": [since, until]}
    if not box:
        return [span]
    west, south, east, north = map(float, box.split(","))
    sides = [[west, east]] if west < east else [[west, 180.0], [-180.0, east]]
    return [span | {"longitude": side, "latitude": [south, north]} for side in sides]


def window_arguments(window: Window) -> dict[str, Any]:
    since, until = window["uploaded"]
    # Without a positive minimum, a search of an area covers only the last 12 hours.
    arguments: dict[str, Any] = {"min_upload_date": max(since, 1), "max_upload_date": until}
    if "longitude" in window:
        corners = zip(window["longitude"], window["latitude"], strict=True)
        box = ",".join(f"{x:.7f},{y:.7f}" for x, y in corners)
        arguments |= {"bbox": box, "accuracy": 1}  # the default accuracy may drop coarse places
    if "license" in window:
        first, last = window["license"]
        arguments["license"] = ",".join(map(str, range(first, last + 1)))
    for name, taken in zip(("min", "max"), window.get("taken", ()), strict=False):
        if taken is not None:
            arguments[f"{name}_taken_date"] = str(datetime(1970, 1, 1) + timedelta(seconds=taken))
    return arguments


def split(window: Window, sample: list[Item]) -> list[Window]:
    """Parts that cover a window, cut at the median of a sample; none if its photos are alike.

    A field is passed over if the sample shows that it is unknown, or that its limits are ignored.
    """
    ranges: Window = {"license": LICENSE_IDS, "taken": [None, None], **window}
    for name in ("longitude", "latitude", "license", "taken"):
        values: list[Any] = [photo.fields[name] for photo in sample]
        if name not in ranges or len(set(values)) < 2:
            continue
        if all(_is_within(value, ranges[name]) for value in values):
            middle = median_low(values)
            above = min((value for value in values if value > middle), default=middle)
            below = max(value for value in values if value < above)
            if isinstance(above, float):
                below = above = (below + above) / 2
            else:
                below = above - 1
            low, high = ranges[name]
            return [window | {name: [low, below]}, window | {name: [above, high]}]
    since, until = window["uploaded"]
    times: list[Any] = [p.time for p in sample if _is_within(p.time, window["uploaded"])]
    if since == until or 2 * len(times) <= len(sample):
        return []
    second = median_low(times)  # a window to itself, since it may be the one that is too full
    spans = ([since, second - 1], [second, second], [second + 1, until])
    return [window | {"uploaded": span} for span in spans if _is_within(span[0], [None, span[1]])]


def _is_within(value: Value, limits: list[Any]) -> bool:
    low, high = limits
    return value is not None and (low is None or low <= value) and (high is None or value <= high)
