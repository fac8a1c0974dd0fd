"""Dates, however a file spells them, as Unix seconds."""

import re
import warnings
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagfield.config.files import DateFormat
from tagfield.etl.files.rows import BadValue, count, excerpt, refuse_any

_MISSING = (
    "", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n",
    "0000-00-00", "0000-00-00 00:00:00", "0000-01-01 00:00:00",
)  # fmt: skip
# Few digits before a capital E mark a number that a spreadsheet has rounded.
_NUMBER = r"^-?\d+((\.\d*)?(e\+?\d+)?|\.\d{9,}E\+?\d+)$"
_DAY_AND_MONTH = re.compile(r"(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b,?(.*)")
_SPREADSHEET_DAYS_TO_1970 = 25569
_SECONDS_PER_DAY = 86400
_YEAR_1, _YEAR_10000 = -62135596800, 253402300800
_REMEDY = "write it as 2010-01-31, 2010-01-31T12:00:00 or Unix seconds"


class DateReader:
    """Reads one column of one file. What its first values settle holds for the rest."""

    def __init__(self, date_format: DateFormat | None = None) -> None:
        self.order: str | None = (
            date_format if date_format in ("day-first", "month-first") else None
        )
        self.numbers: str | None = None if self.order else date_format

    def __call__(self, values: pa.Array) -> pa.Array:
        if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
            return _seconds(values)
        if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
            return self._from_numbers(values.cast(pa.float64(), safe=False))
        texts = pc.utf8_trim_whitespace(values.cast(pa.string()))
        if count(pc.ascii_is_decimal(texts)) == len(texts):
            return self._from_numbers(texts.cast(pa.float64()))
        texts = pc.if_else(pc.is_in(pc.ascii_lower(texts), pa.array(_MISSING)), None, texts)
        is_number = pc.match_substring_regex(texts, _NUMBER)
        numbers = self._from_numbers(pc.if_else(is_number, texts, None).cast(pa.float64()))
        return pc.coalesce(numbers, self._from_texts(pc.if_else(is_number, None, texts)))

    def _from_numbers(self, values: pa.Array) -> pa.Array:
        numbers = values.to_numpy(zero_copy_only=False)
        missing = np.isnan(numbers)
        if missing.all():
            return pa.nulls(len(values), pa.int64())
        self.numbers = self.numbers or _meaning_of(numbers[~missing], int(missing.argmin()))
        if self.numbers == "yyyymmdd":
            return self._from_texts(pa.array(numbers, mask=missing).cast(pa.string()))
        if self.numbers == "spreadsheet":
            numbers = np.round((numbers - _SPREADSHEET_DAYS_TO_1970) * _SECONDS_PER_DAY)
        else:
            for _ in ("milliseconds", "microseconds", "nanoseconds"):
                numbers = np.where(abs(numbers) >= 1e11, numbers / 1000, numbers)
        is_absurd = (numbers < _YEAR_1) | (numbers >= _YEAR_10000)
        refuse_any(pa.array(is_absurd), values, f"{{}} is not a date; {_REMEDY}")
        return pa.array(np.floor(np.nan_to_num(numbers)).astype(np.int64), mask=missing)

    def _from_texts(self, texts: pa.Array) -> pa.Array:
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):
                return _seconds(texts.cast(pa.timestamp("us", zone)))
        encoded = texts.dictionary_encode()
        distinct = encoded.dictionary.to_pylist()
        self.order = self.order or _order_shown_by(distinct)
        seconds = []
        with warnings.catch_warnings(action="error"):  # dateutil only warns of an unknown zone
            for text in distinct:
                try:
                    moment = self._parse(text)
                    seconds.append(int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()))
                except BadValue as error:
                    raise BadValue(str(error), pc.index(texts, text).as_py()) from None
                except ValueError, ArithmeticError, Warning:
                    cause = f"{excerpt(text)} is not a date; {_REMEDY}"
                    raise BadValue(cause, pc.index(texts, text).as_py()) from None
        return pa.array(seconds, pa.int64()).take(encoded.indices)

    def _parse(self, text: str) -> datetime:
        if match := _DAY_AND_MONTH.fullmatch(text):
            day, _, month, year, time = match.groups()
            if self.order is None and int(day) != int(month):
                raise BadValue(
                    f"the date {excerpt(text)} could have the day or the month first; "
                    "pass --date-format day-first or --date-format month-first"
                )
            if self.order == "month-first":
                day, month = month, day
            if len(year) == 2:
                year = str(datetime.strptime(year, "%y").year)
            text = f"{year}-{month:0>2}-{day:0>2}{time}"
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        if not re.match(r"\d{4}[-/.]\d|.*[A-Za-z]{3}.*\d{4}|\d\d?[- ][A-Za-z]{3}[- ]\d\d", text):
            raise ValueError("dateutil would guess the missing parts")
        from dateutil.parser import parse

        return parse(text, default=datetime(1970, 1, 1))


def _seconds(moments: pa.Array) -> pa.Array:
    if pa.types.is_date(moments.type):
        moments = moments.cast(pa.timestamp("ms"))
    ticks = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[moments.type.unit]
    return pc.divide(moments.cast(pa.int64()), ticks)


def _meaning_of(numbers: np.ndarray, first_row: int) -> str:
    """Numbers are Unix times, unless all of them look like something else."""
    low, high = numbers.min(), numbers.max()
    if low >= 1990_01_01 and high <= 2099_12_31:
        months, days = numbers // 100 % 100, numbers % 100
        if min(months.min(), days.min()) >= 1 and months.max() <= 12 and days.max() <= 31:
            return "yyyymmdd"
    if low > 2000 and high < 2050:
        doubt = "a year; write whole dates"
    elif low > 32874 and high < 49999:
        doubt = "a spreadsheet's count of days; pass --date-format spreadsheet"
    else:
        return "unix"
    raise BadValue(f"the date {numbers[0]:g} looks like {doubt}, or --date-format unix", first_row)


def _order_shown_by(texts: list[str]) -> DateFormat | None:
    """A number over 12 can only be a day, and dates with dots have the day first."""
    matches = [match for text in texts if (match := _DAY_AND_MONTH.fullmatch(text))]
    for match in matches:
        if max(int(match[1]), int(match[3])) > 12:
            return "day-first" if int(match[1]) > 12 else "month-first"
    return "day-first" if matches and matches[0][2] == "." else None
