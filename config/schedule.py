"""The `[schedule]` table of the config file."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator

from tagfield.config.settings import Settings

UNITS = {"second": 1, "minute": 60, "hour": 3_600, "day": 86_400, "week": 604_800}
MAX_SPAN = 3_660 * UNITS["day"]

# Each job's command and flags. Jobs that fall due together run in this order.
JOBS = {
    "crawl": ("crawl",),
    "refresh": ("crawl", "--refresh"),
    "full-refresh": ("crawl", "--refresh", "--full"),
    "build": ("build",),
    "evaluate": ("evaluate",),
}
CRAWLS = {job for job, (command, *_) in JOBS.items() if command == "crawl"}


def span_seconds(text: Any) -> float:
    """Read a length of time such as "90s", "1h30m", "2 weeks" or "hour"."""
    part = r"(\d+(?:\.\d+)?)? *([a-z]+)\b *"
    spaced = re.sub(r"(?<=[a-z])(?=\d)", " ", str(text).lower().strip())
    parts = re.findall(part, spaced) if re.fullmatch(f"(?:{part})+", spaced) else []
    seconds = [
        float(count or 1) * length
        for count, word in parts
        for unit, length in UNITS.items()
        if unit.startswith(word.removesuffix("s") or "s") and word != "ms"
    ]
    if len(seconds) != len(parts) or not 0 < sum(seconds) <= MAX_SPAN:
        raise ValueError('write a length of time, up to ten years, as "30s", "15m", "6h" or "2d"')
    return sum(seconds)


class ScheduleSettings(Settings):
    """A job's value is a crontab line or an interval. A job without one does not run."""

    crawl: str | None = None
    refresh: str | None = None
    full_refresh: str | None = None
    build: str | None = None
    evaluate: str | None = None
    timezone: str = "UTC"
    # How long a crawl or refresh runs before it gives way to a waiting job.
    turn: Annotated[float, BeforeValidator(span_seconds)] = 60

    @property
    def triggers(self) -> dict[str, str]:
        given = {job: getattr(self, job.replace("-", "_")) for job in JOBS}
        return {job: text for job, text in given.items() if text is not None}
