from datetime import UTC, date, datetime, timedelta, timezone

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagfield.etl.files.dates import DateReader
from tagfield.etl.files.rows import BadValue

MARCH_14 = 1268524800


def read(*values, **options):
    return DateReader(**options)(pa.array(values)).to_pylist()


@pytest.mark.parametrize(
    "value",
    [
        "1268524800", "1268524800000", "1268524800.0", "1.2685248e+09", "2010-03-14", "20100314",
        "2010-03-14T01:00:00+01:00", "2010-03-14 00:00:00.250Z", "2010/03/14", "14/03/2010",
        "3/14/10 12:00 AM", "14.03.2010 00:00", "14 Mar 2010", "March 14, 2010", "14-Mar-10",
        "2010-03-14 00:00:00 UTC", MARCH_14 * 10**9, date(2010, 3, 14), "2010:03:14 00:00:00",
        "2010:03:14 02:00:00.45+02:00", "Sun Mar 14 2010 01:00:00 GMT+0100 (Mitteleuropa)",
        "14 March 2010 05:30 GMT+5:30", "Mar. 13th, 2010 at 5:00 p.m. UTC-07:00",
        "13/03/2010 17:00:00 GMT\u22127", "Sat Mar 13 16:00:00 PST 2010", "2010-03-14 2 AM GMT+2",
        "Sun, 14 Mar 2010 02:00:00 +0200", "Sun Mar 14 00:00:00 +0000 2010", "14 MARCH 2010 GMT+0",
        "2010-03-14 01:00:00 +0100 CET", "2010-03-14T02:00:00GMT+2", "2010-Mar-14 2:00 UTC +2",
        "14 mars 2010 à 02:00 GMT+2", "14. März 2010 01:00 UTC+01:00", "14 de marzo de 2010",
        "2010年3月14日 0:00", "2010-03-14T01:00:00+01:00[Europe/Paris]", "20100314000000",
    ],
)  # fmt: skip
def test_dates_in_every_spelling(value):
    assert read(value, "NA" if isinstance(value, str) else None) == [MARCH_14, None]


@given(
    st.lists(st.datetimes(datetime(1826, 1, 1), datetime(2100, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(
        ["%b %d, %Y %-I:%M:%S %p GMT%z", "%A %-d %B %Y %-H:%M:%S.%f UTC%:z", "%Y:%m:%d %T%:z"]
    ),
    st.integers(-48, 56),
)
def test_a_written_time_is_read_back(moments, spelling, quarters):
    zone = timezone(timedelta(minutes=15 * quarters))
    texts = [moment.replace(tzinfo=zone).strftime(spelling) for moment in moments]
    for clock, options in ((zone, {}), (UTC, {"is_taken": True})):
        seconds = [int(m.replace(tzinfo=clock, microsecond=0).timestamp()) for m in moments]
        assert read(*texts, **options) == seconds


def test_dates_before_1970():
    assert read("1969-12-31 23:59:59.5", "1900-01-01") == [-1, -2208988800]
    assert read("-86400", "0") == [-86400, 0]
    assert read(-86_400_000, MARCH_14 * 1000) == [-86400, MARCH_14]
    assert read("19691231") == [-86400]


def test_one_plain_date_or_the_flag_settles_day_against_month():
    may_1, january_5 = 1272672000, 1262649600
    assert read("1/5/2010", "14/3/2010")[0] == may_1
    assert read("1/5/2010", date_format="month-first") == [january_5]
    assert read("40251", date_format="spreadsheet") == [MARCH_14]


@pytest.mark.parametrize(
    "value",
    [
        "May", "2010-02-30", "1.26852E+09", "1e400", "2010", "5 Mar 2010 10:00 XYZ", "3/14",
        "5 Mar 2010 10:00 CST", "2010-03-14 25:00", "2010-03-14 10:00:71", "12:30",
    ],
)  # fmt: skip
def test_what_is_not_a_whole_date_is_refused(value):
    for is_taken in (False, True):
        with pytest.raises(BadValue):
            read(value, is_taken=is_taken)


def test_a_zone_with_several_meanings_is_named_as_the_cause():
    with pytest.raises(BadValue, match="unknown or ambiguous"):
        read("2010-03-16 21:08:20 BST")


def test_a_few_impossible_dates_taken_are_counted():
    reader = DateReader(is_taken=True)
    texts = ["2010-02-30 00:00:00", "0000:00:00 00:00:00", *["2010-03-14 00:00:00"] * 18]
    assert reader(pa.array(texts)).to_pylist()[:3] == [None, None, MARCH_14]
    assert reader.unread == 1
