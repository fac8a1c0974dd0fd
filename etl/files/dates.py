"""Dates, however a file spells them, as Unix seconds."""

import re
import warnings
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil.parser import parse, parserinfo

from tagfield.config.files import DateFormat
from tagfield.core.arrays import Array
from tagfield.etl.files.rows import BadValue, count, refuse_any, without_gaps

# Few digits before a capital E mark a number that a spreadsheet has rounded.
_NUMBER = r"^-?\d+((\.\d*)?(e\+?\d+)?|\.\d{9,}E\+?\d+)$"
_UNKNOWN = re.compile(r"0000|\d{4}[-:]00[-:]00|[ :]+$")  # from databases and cameras
_DAY_AND_MONTH = re.compile(r"(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b,?(.*)")
# Hours east of UTC. BST, CST and IST are left out, since each names several zones.
_ZONES = {
    "Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2,
    "EEST": 3, "JST": 9, "EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7,
    "PST": -8,
}  # fmt: skip
# Beside English: German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS = (
    "januar jänner janvier janv enero ene gennaio gen janeiro januari",
    "februar février févr fév febrero febbraio fevereiro fev februari",
    "märz mär mrz mars marzo março maart mrt",
    "avril avr abril abr aprile",
    "mai mayo maggio mag maio mei",
    "juni juin junio giugno giu junho",
    "juli juillet juil julio luglio lug julho",
    "août agosto ago augustus",
    "septembre septiembre settembre set setembro",
    "oktober okt octobre octubre ottobre ott outubro out",
    "novembre noviembre novembro",
    "dezember dez décembre déc diciembre dic dicembre dezembro",
)
_CLOCK = re.compile(
    r"[ T,]0?0:00(?::00(?:[.,]0+)?)?\s*(?P<half>(?i:[ap])(?i:\.?m)\b\.?)?\s*"
    r"(?:(?P<sign>[+\u2212-])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?\b(?: [A-Z]{3,4}$)?"
    rf"|(?P<zone>{'|'.join(_ZONES)})\b)?"
)
_OTHER_ZONE = re.compile(rf":\d\d (?:[AP]M )?(?!{'|'.join(_ZONES)})[A-Z]{{3,4}}\b")
_BEFORE_OFFSET = re.compile(r"\s*(?:GMT|UTC?)\s*(?=[+\u2212-]\d)")
UNREAD_SHARE = 0.1
_SPREADSHEET_DAYS_TO_1970 = 25569
_SECONDS_PER_DAY = 86400
_YEAR_1, _YEAR_10000 = -62135596800, 253402300800
_NO_DATE = "{} is not a date; write it as 2010-01-31, 2010-01-31T12:00:00 or Unix seconds"

_NO_ZONE = "the zone of the date {} is unknown or ambiguous; write it as an offset, such as +01:00"


class _DateWords(parserinfo):
    MONTHS: Any = tuple(
        (*names, *more.split()) for names, more in zip(parserinfo.MONTHS, _MONTHS, strict=True)
    )
    JUMP: Any = (*parserinfo.JUMP, "de", "à", "um")


_DATE_WORDS = _DateWords()


class DateReader:
    """Reads one column of one file. What its first values settle holds for the rest.

    With `is_taken`, a time is what a camera's clock showed, read as UTC. Such clocks also give
    impossible dates, so a few of those are counted in `unread` rather than refused.
    """

    def __init__(self, date_format: DateFormat | None = None, *, is_taken: bool = False) -> None:
        self.order: str | None = (
            date_format if date_format in ("day-first", "month-first") else None
        )
        self.numbers: str | None = None if self.order else date_format
        self._is_taken = is_taken
        self.unread = 0
        self._midnights: dict[str, tuple[int | None, bool]] = {}

    def __call__(self, values: pa.Array) -> pa.Array:
        if pa.types.is_timestamp(values.type):
            return _seconds(pc.local_timestamp(values) if self._is_taken else values)
        if pa.types.is_date(values.type):
            return _seconds(values.cast(pa.timestamp("ms")))
        if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
            return self._from_numbers(values.cast(pa.float64(), safe=False))
        texts = values.cast(pa.string())
        if count(pc.ascii_is_decimal(texts)) == len(texts):
            return self._from_numbers(texts.cast(pa.float64()))
        texts = without_gaps(texts)
        if not count(is_number := pc.match_substring_regex(texts, _NUMBER)):
            return self._from_texts(texts)
        numbers = self._from_numbers(pc.if_else(is_number, texts, None).cast(pa.float64()))
        return pc.coalesce(numbers, self._from_texts(pc.if_else(is_number, None, texts)))

    def _from_numbers(self, values: pa.Array) -> pa.Array:
        numbers = values.to_numpy(zero_copy_only=False)
        missing = np.isnan(numbers)
        if missing.all():
            return pa.nulls(len(values), pa.int64())
        self.numbers = self.numbers or _meaning_of(numbers[~missing], int(missing.argmin()))
        if self.numbers == "yyyymmdd":
            digits = pa.array(numbers, mask=missing).cast(pa.int64(), safe=False).cast(pa.string())
            return self._from_texts(
                pc.replace_substring_regex(digits, r"^(\d{8})(\d\d)(\d\d)(\d\d)$", r"\1 \2:\3:\4")
            )
        if self.numbers == "spreadsheet":
            numbers = np.round((numbers - _SPREADSHEET_DAYS_TO_1970) * _SECONDS_PER_DAY)
        else:
            for _ in ("milliseconds", "microseconds", "nanoseconds"):
                is_finer = abs(numbers) >= 1e11
                is_finer |= (numbers < 0) & is_finer.any()  # the 1960s are small in any unit
                numbers = np.where(is_finer, numbers / 1000, numbers)
        is_absurd = (numbers < _YEAR_1) | (numbers >= _YEAR_10000)
        refuse_any(pa.array(is_absurd), values, _NO_DATE)
        return pa.array(np.floor(np.nan_to_num(numbers)).astype(np.int64), mask=missing)

    def _from_texts(self, texts: pa.Array) -> pa.Array:
        if texts.null_count == len(texts):
            return pa.nulls(len(texts), pa.int64())
        for zone in (None,) if self._is_taken else (None, "UTC"):
            with suppress(pa.ArrowInvalid):  # ISO 8601; a few rows go first, as failing is slow
                texts[:50].cast(iso := pa.timestamp("us", zone))
                seconds = _seconds(texts.cast(iso))
                return pc.if_else(pc.starts_with(texts, "0000"), None, seconds)
        # A file has few days and many times, so only the days go through Python.
        days, hours, seconds = _without_time_of_day(texts)
        encoded = days.dictionary_encode()
        new = [day for day in encoded.dictionary.to_pylist() if day not in self._midnights]
        self.order = self.order or _order_shown_by(new)
        with warnings.catch_warnings(action="error"):  # dateutil only warns of an unknown zone
            for day in new:
                try:
                    self._midnights[day] = self._midnight(day)
                except (ValueError, ArithmeticError, Warning, BadValue) as error:
                    if isinstance(error, BadValue) or not self._is_taken:
                        cause = _NO_ZONE if _OTHER_ZONE.search(day) else _NO_DATE
                        cause = str(error) if isinstance(error, BadValue) else cause
                        refuse_any(pc.equal(days, day), texts, cause)
        if unread := [day for day in new if day not in self._midnights]:
            is_unread = pc.is_in(days, pa.array(unread))
            self.unread += count(is_unread)
            if count(is_unread) > UNREAD_SHARE * len(texts):
                refuse_any(is_unread, texts, _NO_DATE)
        found = (self._midnights.get(day, (None, False)) for day in encoded.dictionary.to_pylist())
        midnights, halves = (
            pa.array(part).take(encoded.indices) for part in zip(*found, strict=True)
        )
        hours = np.where(halves.fill_null(False), hours % 12, hours)
        return pc.add(midnights.cast(pa.int64()), hours * 3600 + seconds)

    def _midnight(self, text: str) -> tuple[int | None, bool]:
        """The time of a text whose clock shows zeros, and whether that clock has twelve hours."""
        if _UNKNOWN.match(text):
            return None, False
        # dateutil reads GMT+2 as POSIX does, two hours west, and nobody who writes it means that.
        text = re.sub(r"\s*\([^()]*\)$|(?<=[\dZ])\[[\w/]+\]$", "", text)  # a zone's name
        text = _BEFORE_OFFSET.sub(" " if _CLOCK.search(text) else " 0:00 ", text)
        shift, half = 0, None
        if clock := _CLOCK.search(text):
            text, half = f"{text[: clock.start()]} {text[clock.end() :]}".strip(" ,"), clock["half"]
            east = int(clock["hours"] or 0) * 3600 + int(clock["minutes"] or 0) * 60
            east = (east if clock["sign"] == "+" else -east) + _ZONES.get(clock["zone"], 0) * 3600
            shift = 12 * 3600 * bool(half and half[0] in "pP") - east * (not self._is_taken)
        moment = _parse(text, self.order)
        zone = UTC if self._is_taken else moment.tzinfo or UTC
        return int(moment.replace(tzinfo=zone).timestamp()) + shift, bool(half)


def _without_time_of_day(texts: pa.Array) -> tuple[pa.Array, Array, Array]:
    """The texts with zeros for the digits of H:MM:SS.f, their hours, and their further seconds."""
    validity, offsets, content = texts.buffers()
    data = np.append(np.frombuffer(content, np.uint8), np.zeros(16, np.uint8))
    bounds = np.frombuffer(offsets, np.int32)[texts.offset : texts.offset + len(texts) + 1]
    found = pc.find_substring_regex(texts, r"[ T,](?:[01]?\d|2[0-3]):[0-5]\d").fill_null(-1)
    rows = np.flatnonzero(found.to_numpy() >= 0)
    start, end = bounds[rows] + found.to_numpy()[rows] + 1, bounds[rows + 1]

    def take_digit(at: Array, wanted: Array | bool = True, below: int = 10) -> tuple[Array, Array]:
        digit = data[at] - np.uint8(ord("0"))
        is_digit = wanted & (digit < below) & (at < end)
        data[at[is_digit]] = ord("0")
        return digit.astype(np.int64) * is_digit, is_digit

    hours, seconds = np.zeros((2, len(texts)), np.int64)
    (first, _), (second, has_two) = take_digit(start), take_digit(start + 1)
    hours[rows] = np.where(has_two, 10 * first + second, first)
    colon = start + 1 + has_two
    tens, goes_on = take_digit(colon + 4, data[colon + 3] == ord(":"), below=6)
    minutes = 10 * take_digit(colon + 1)[0] + take_digit(colon + 2)[0]
    seconds[rows] = 60 * minutes + 10 * tens + take_digit(colon + 5, goes_on)[0]
    goes_on, at = goes_on & np.isin(data[colon + 6], list(b".,")), colon + 7
    while goes_on.any():
        goes_on = take_digit(at, goes_on)[1]
        at = at + goes_on
    buffers = [validity, offsets, pa.py_buffer(data)]
    return (
        pa.Array.from_buffers(texts.type, len(texts), buffers, offset=texts.offset),
        hours,
        seconds,
    )


@lru_cache(1 << 15)
def _parse(text: str, order: str | None) -> datetime:
    if match := _DAY_AND_MONTH.fullmatch(text):
        day, _, month, year, time = match.groups()
        if order is None and int(day) != int(month):
            raise BadValue(
                "the date {} could have the day or the month first; "
                "pass --date-format day-first or --date-format month-first"
            )
        if order == "month-first":
            day, month = month, day
        if len(year) == 2:
            year = str(datetime.strptime(year, "%y").year)
        text = f"{year}-{month:0>2}-{day:0>2}{time}"
    text = re.sub(r"^(\d{4})[:/](\d\d)[:/](?=\d\d)", r"\1-\2-", text)  # EXIF has colons
    text = re.sub(r"^(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]", r"\1-\2-\3", text)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if not re.match(r"\d{4}[-/.]\d|.*[^\W\d]{3}.*\d{4}|\d+[- ][^\W\d]{3,}\.?[- ]\d\d", text):
        raise ValueError("dateutil would guess the missing parts")
    return parse(text, _DATE_WORDS, default=datetime(1970, 1, 1))


def _seconds(moments: pa.Array) -> pa.Array:
    ticks = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[moments.type.unit]
    counts = moments.cast(pa.int64()).fill_null(0).to_numpy()
    return pa.array(counts // ticks, mask=moments.is_null().to_numpy(zero_copy_only=False))


def _meaning_of(numbers: np.ndarray, first_row: int) -> str:
    """Numbers are Unix times, unless all of them look like something else."""
    low, high = numbers.min(), numbers.max()
    dates = np.floor(numbers / 10**6) if low >= 1800_01_01_000000 else numbers  # a time may follow
    if dates.min() >= 1800_01_01 and dates.max() <= 2099_12_31:
        months, days = dates // 100 % 100, dates % 100
        if min(months.min(), days.min()) >= 1 and months.max() <= 12 and days.max() <= 31:
            return "yyyymmdd"
    if low > 1800 and high < 2050:
        meaning = "a year; write whole dates"
    elif low > 32874 and high < 49999:
        meaning = "a spreadsheet's count of days; pass --date-format spreadsheet"
    else:
        return "unix"
    cause = f"the date {numbers[0]:g} looks like {meaning}, or --date-format unix"
    raise BadValue(cause, first_row)


def _order_shown_by(texts: list[str]) -> DateFormat | None:
    """A number over 12 can only be a day, and dates with dots have the day first."""
    matches = [match for text in texts if (match := _DAY_AND_MONTH.fullmatch(text))]
    for match in matches:
        if max(int(match[1]), int(match[3])) > 12:
            return "day-first" if int(match[1]) > 12 else "month-first"
    return "day-first" if matches and matches[0][2] == "." else None
