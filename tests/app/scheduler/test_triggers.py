from datetime import UTC, datetime, timedelta

import pytest

from tagfield.config.schedule import ScheduleSettings
from tagfield.core.errors import SettingsError
from tagfield.scheduler.triggers import read_triggers

MONDAY_NOON = datetime(2024, 1, 1, 12, tzinfo=UTC)


def trigger(text, **settings):
    return read_triggers(ScheduleSettings.of(build=text, **settings))["build"]


def firings(text, count, start=MONDAY_NOON, **settings):
    times, last, fires = [], None, trigger(text, **settings)
    for _ in range(count):
        last = fires.get_next_fire_time(last, last + timedelta(seconds=1) if last else start)
        times.append(last.astimezone(UTC))
    return times


@pytest.mark.parametrize(
    ("weekdays", "expected"),
    [
        ("0", "Sun Sun"),
        ("7", "Sun Sun"),
        ("1", "Mon Mon"),
        ("Sunday", "Sun Sun"),
        ("1-5", "Tue Wed Thu Fri Mon"),
        ("sun-tue", "Tue Sun Mon"),
        ("fri-sun", "Fri Sat Sun Fri"),
        ("*/2", "Tue Thu Sat Sun Tue"),
        ("wed,6", "Wed Sat Wed"),
    ],
)
def test_weekdays_mean_what_they_mean_to_cron(weekdays, expected):
    days = expected.split()
    assert [f"{time:%a}" for time in firings(f"0 3 * * {weekdays}", len(days))] == days


def test_a_day_and_a_weekday_are_alternatives_as_in_cron():
    assert [time.day for time in firings("0 0 3 * fri", 3)] == [3, 5, 12]


@pytest.mark.parametrize("months", ["jan-dec/3", "1-12/3", "*/3"])
def test_a_step_counts_after_month_names(months):
    assert [time.month for time in firings(f"0 0 1 {months} *", 4)] == [4, 7, 10, 1]


@pytest.mark.parametrize(
    ("line", "start", "expected"),
    [
        ("30 2 * * *", "2027-10-30T12:00Z", "31 00:30, 01 01:30"),
        ("30 2 * * *", "2027-10-31T01:10Z", "01 01:30, 02 01:30"),  # in the repeated hour
        ("30 * * * *", "2027-10-31T00:00Z", "31 00:30, 31 01:30"),
        ("30 2 * * *", "2027-03-27T12:00Z", "28 01:00, 29 00:30"),  # 02:30 is skipped
    ],
)
def test_clock_changes_are_handled_as_by_cron(line, start, expected):
    times = firings(line, 2, datetime.fromisoformat(start), timezone="Europe/Paris")
    assert ", ".join(f"{time:%d %H:%M}" for time in times) == expected


def test_times_are_utc_unless_a_zone_is_named():
    assert firings("@daily", 1) == [datetime(2024, 1, 2, tzinfo=UTC)]
    assert firings("0 2 * * *", 1, timezone="Asia/Tokyo")[0].hour == 17


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("2s", 2), ("every 6h", 21_600), ("1h30m", 5_400), ("Every 2 weeks", 1_209_600),
     ("every day", 86_400), ("1.5 mins", 90), ("1 hour 30 minutes", 5_400)],
)  # fmt: skip
def test_intervals(text, seconds):
    assert trigger(text).interval_length == seconds


@pytest.mark.parametrize(
    "text",
    ["", "nightly", "0s", "60", "5ms", "1 month", "-1h", "99999d", "0 2 * *", "0 0 2 * * *",
     "61 * * * *", "0 0 * * 8", "0 0 31 2 *", "0 0 * * fun"],
)  # fmt: skip
def test_a_wrong_trigger_is_named(text):
    with pytest.raises(SettingsError, match=r"\[schedule\] build = "):
        trigger(text)


def test_an_unknown_zone_is_named():
    with pytest.raises(SettingsError, match="timezone = 'Mars/Olympus'"):
        trigger("1h", timezone="Mars/Olympus")
