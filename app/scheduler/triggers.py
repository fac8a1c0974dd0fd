"""APScheduler triggers from crontab lines and intervals."""

import re
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from apscheduler.triggers.combining import OrTrigger
from apscheduler.triggers.cron import CronTrigger
from apscheduler.triggers.interval import IntervalTrigger

from tagfield.config.schedule import ScheduleSettings, span_seconds
from tagfield.core.errors import SettingsError

Trigger = Any

WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * sun",
    "@monthly": "0 0 1 * *",
}


def read_triggers(settings: ScheduleSettings) -> dict[str, Trigger]:
    """The trigger of each scheduled job."""
    try:
        zone = ZoneInfo(settings.timezone)
    except KeyError, ValueError, OSError:
        raise SettingsError(
            f'[schedule] timezone = {settings.timezone!r}: unknown; name one like "Europe/Paris"'
        ) from None
    triggers = {}
    for job, text in settings.triggers.items():
        try:
            triggers[job] = _trigger(text.lower().strip(), zone)
        except ValueError as error:
            raise SettingsError(
                f"[schedule] {job} = {text!r}: {error}\nA trigger is a crontab line such as "
                '"0 2 * * *", or an interval such as "every 6h".'
            ) from None
    return triggers


def _trigger(text: str, zone: ZoneInfo) -> Trigger:
    line = SHORTHANDS.get(text, text)
    if not re.match(r"[\d*][\d*,/-]* +[\d*]", line):
        return IntervalTrigger(seconds=span_seconds(line.removeprefix("every")), timezone=UTC)
    if len(fields := line.split()) != 5:
        raise ValueError("the five fields are minute, hour, day, month and weekday")
    minute, hour, day, month, weekday = fields
    times = {"minute": minute, "hour": hour, "month": month, "timezone": zone}
    days = {"day": day, "day_of_week": _weekday_names(weekday)}
    if day.startswith("*") or weekday.startswith("*"):
        trigger = CronTrigger(**times, **days)
    else:  # cron fires when either matches; APScheduler would ask for both
        trigger = OrTrigger([CronTrigger(**times, **{name: days[name]}) for name in days])
    if trigger.get_next_fire_time(None, datetime.now(UTC)) is None:
        raise ValueError("that date never comes")
    return trigger


def _weekday_names(field: str) -> str:
    """Spell the days out, because cron counts from Sunday and APScheduler from Monday."""
    for number, name in enumerate(WEEKDAYS):
        field = re.sub(f"{name}[a-z]*", str(number), field)
    days: list[int] = []
    for part in field.replace("*", "0-6").split(","):
        if not (match := re.fullmatch(r"([0-7])(?:-([0-7])(?:/([1-7]))?)?", part)):
            raise ValueError("weekdays are sun to sat, or 0 to 7")
        first, last, step = int(match[1]), int(match[2] or match[1]), int(match[3] or 1)
        days += range(first, last + 1 + 7 * (last < first), step)
    return ",".join(WEEKDAYS[day % 7] for day in days)
