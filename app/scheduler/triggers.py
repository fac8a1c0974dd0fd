"""APScheduler triggers from crontab lines and intervals."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.interval import IntervalTrigger
from cronsim import CronSim, CronSimError

from tagfield.config.schedule import ScheduleSettings, span_seconds
from tagfield.core.errors import SettingsError

WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * sun",
    "@monthly": "0 0 1 * *",
}


class CrontabTrigger(BaseTrigger):  # type: ignore[misc]
    """Fires when cron would. APScheduler's own differs on weekdays, steps and clock changes."""

    def __init__(self, line: str, zone: ZoneInfo) -> None:
        self._line, self._zone = line, zone

    def get_next_fire_time(self, previous: datetime | None, now: datetime) -> datetime | None:
        after = (previous or now).astimezone(UTC)
        times = (time.astimezone(UTC) for time in CronSim(self._line, after.astimezone(self._zone)))
        # In a repeated hour, cronsim starts with a fixed time that has already passed once.
        return next((time for time in times if time > after), None)


def read_triggers(settings: ScheduleSettings) -> dict[str, BaseTrigger]:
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
        except (ValueError, CronSimError) as error:
            raise SettingsError(
                f"[schedule] {job} = {text!r}: {error}\nA trigger is a crontab line such as "
                '"0 2 * * *", or an interval such as "every 6h".'
            ) from None
    return triggers


def _trigger(text: str, zone: ZoneInfo) -> BaseTrigger:
    line = SHORTHANDS.get(text, text)
    if not re.match(r"[\d*][\d*,/-]* +[\d*]", line):
        return IntervalTrigger(seconds=span_seconds(line.removeprefix("every")), timezone=UTC)
    *fields, weekdays = line.split()
    if len(fields) != 4:
        raise ValueError("the five fields are minute, hour, day, month and weekday")
    trigger = CrontabTrigger(" ".join([*fields, _numbered(weekdays)]), zone)
    if trigger.get_next_fire_time(None, datetime.now(UTC)) is None:
        raise ValueError("that date never comes")
    return trigger


def _numbered(weekdays: str) -> str:
    """Allow for whole names, and for ranges past Saturday, such as fri-mon."""

    def listed(days: re.Match[str]) -> str:
        first, last, step = int(days[1]), int(days[2]), int(days[3] or 1)
        return ",".join(str(day % 7) for day in range(first, last + 1 + 7 * (last < first), step))

    for number, name in enumerate(WEEKDAYS):
        weekdays = re.sub(f"{name}[a-z]*", str(number), weekdays)
    return re.sub(r"\b([0-7])-([0-7])\b(?:/(\d+))?", listed, weekdays)
