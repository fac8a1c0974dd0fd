"""Where and when the photos were taken, and under which licences."""

import calendar
import time
from collections import Counter
from collections.abc import Iterator
from math import ceil

import numpy as np

from tagfield.core.arrays import Array
from tagfield.core.fields import license_name
from tagfield.core.wording import counted
from tagfield.db.overview import sampled_fields
from tagfield.etl.index.corpus import Corpus
from tagfield.etl.pseudonyms import PLACE_DECIMALS
from tagfield.report import charts
from tagfield.report.blocks import HALF, THIRD, Block, Chart, Gap, Row, Section
from tagfield.report.maps import Frame, cells, photo_map
from tagfield.report.network import shortened
from tagfield.report.source import Source

MAX_PHOTOS_READ, MAX_PHOTOS_PER_LABEL = 200_000, 10_000
MAX_LABELS, MIN_LABEL_USERS, MAX_PLACES_LABELLED = 6, 3, 2_000_000
MAX_YEARS, MAX_LICENSES = 40, 12
KM_PER_DEGREE = 111.2
# The least height of a map in degrees, and the least that a closer one would be worth.
MIN_DEGREES, MIN_PSEUDONYMOUS_DEGREES, MIN_DEGREES_FOR_DETAIL = 0.002, 7, 0.5
MAP_SIZE, NARROW_MAP_HEIGHT = (HALF[0], 3.2), 2.4
LEAD = "Where and when the photos were taken, tagged or not, and under which licences."


def photos_section(source: Source) -> Section:
    stride = max(1, ceil(source.counts["photos"] / MAX_PHOTOS_READ))
    rows = np.array([*sampled_fields(source.db, stride)], np.float64).reshape(-1, 4)
    places = rows[~np.isnan(rows[:, 0]), :2]
    taken, licensed = (column[~np.isnan(column)] for column in rows.T[2:])
    parts = {
        "places": list(_maps(source, places, stride)),
        "dates taken": list(_dates(taken, stride)),
        "licences": list(_licenses(licensed, stride)),
    }
    maps, dates, licenses = parts.values()
    missing = [name for name, blocks in parts.items() if not blocks]
    text = (
        f"The store has no {', no '.join(missing)}. `tagfield crawl --refresh --full` fetches "
        "them, and `tagfield import` reads the columns `latitude`, `longitude`, `taken` and "
        "`license`."
    )
    gap = [Gap("", text)] * bool(missing)
    layout = [Row(maps), Row([*dates, *licenses], 3), Row(gap, 1)]
    return Section("photos", "Places and dates", LEAD, layout)


def _photos(count: int, stride: int) -> str:
    sample = f" (estimated from one in {stride})" * (stride > 1)
    return f"{counted(count * stride, 'photo')}{sample}"


def _maps(source: Source, places: Array, stride: int) -> Iterator[Block]:
    if not len(places):
        return
    if source.settings.pseudonymous:
        places = places.round(PLACE_DECIMALS)
        frame = Frame.around(places, MIN_PSEUDONYMOUS_DEGREES)
        yield _map("map", "Where the photos were taken", frame, places, stride, None)
        return
    frame = Frame.around(places, MIN_DEGREES)
    yield _map("map", "Where the photos were taken", frame, places, stride, source.corpus)
    if (frame.high - frame.low)[1] >= MIN_DEGREES_FOR_DETAIL:
        busiest = cells(frame, places)[0][-1]
        near = places[Frame(busiest - frame.cell, busiest + frame.cell).holds(places)]
        closer = Frame.around(near, MIN_DEGREES)
        inside = places[closer.holds(places)]
        yield _map("map-detail", "The busiest area", closer, inside, stride, source.corpus)


def _map(
    name: str, title: str, frame: Frame, places: Array, stride: int, corpus: Corpus | None
) -> Chart:
    centres, counts = cells(frame, places)
    labels = _labels(corpus, frame, centres) if corpus and len(corpus.fields.latitude) else {}
    outside, km = len(places) - counts.sum(), frame.cell[1] * KM_PER_DEGREE
    width = f"{km:.0f} km" if km >= 2 else f"{1000 * km:.0f} m"
    caption = " ".join(
        [
            f"{_photos(len(places), stride)} with a place, in cells {width} wide.",
            *[f"{outside * stride:,} of them lie outside the map."] * bool(outside),
            *["A label is the tag most typical of a busy spot."] * bool(labels),
            *["Outlines: Natural Earth."] * frame.is_outlined,
        ]
    )
    draw = photo_map(frame, centres, counts * stride, labels)
    return Chart(
        name, title, caption, draw, MAP_SIZE, texts=list(labels), narrow_height=NARROW_MAP_HEIGHT
    )


def _labels(corpus: Corpus, frame: Frame, centres: Array) -> dict[str, Array]:
    """Tags for the fullest cells, far enough apart that they cannot overlap."""
    fields, room = corpus.fields, frame.cell * (60, 7)
    step = len(fields.latitude) // MAX_PLACES_LABELLED + 1
    latitudes, longitudes = fields.latitude[::step].copy(), fields.longitude[::step]
    labels: dict[str, Array] = {}
    for _ in range(MAX_LABELS):
        if not len(centres):
            break
        centre = centres[-1]
        centres = centres[np.any(np.abs(centres - centre) > room, axis=1)]
        (west, south), (east, north) = centre - 1.5 * frame.cell, centre + 1.5 * frame.cell
        band = np.flatnonzero((south <= latitudes) & (latitudes <= north))
        photos = step * band[(west <= longitudes[band]) & (longitudes[band] <= east)]
        if tag := _typical_tag(corpus, photos[:: len(photos) // MAX_PHOTOS_PER_LABEL + 1]):
            labels.setdefault(shortened(tag, 20), centre)
    return labels


def _typical_tag(corpus: Corpus, photos: Array) -> str | None:
    """The tag with the highest (users here)² / (users anywhere), if several used it here."""
    uses, tag_count = corpus.photo_tags.take(photos), len(corpus.tags)
    pairs = np.unique(corpus.owners[photos][uses.rows].astype(np.int64) * tag_count + uses.values)
    tags, users = np.unique(pairs % tag_count, return_counts=True)
    scores = (users >= MIN_LABEL_USERS) * users**2 / corpus.tag_users[tags].clip(1)
    return corpus.labels(np.array([-1]), tags[[scores.argmax()]])[0] if scores.any() else None


def _dates(taken: Array, stride: int) -> Iterator[Block]:
    if not len(taken):
        return
    years, months = np.divmod(taken.astype("M8[s]").astype("M8[M]").astype(np.int64), 12)
    years += 1970
    # Cameras' clocks are often wrong, and a few wild years must not squeeze the others.
    last = min(int(np.quantile(years, 0.999, method="higher")), time.gmtime().tm_year)
    first = min(last, max(int(np.quantile(years, 0.002, method="lower")), last - MAX_YEARS))
    shown = years[(first <= years) & (years <= last)]
    caption = f"{_photos(len(taken), stride)} with a date taken."
    if others := stride * (len(years) - len(shown)):
        caption += f" {others:,} of them lie outside these years."
    shares = np.bincount(shown - first, minlength=last - first + 1) / len(years)
    draw = charts.histogram(np.arange(first, last + 2) - 0.5, shares, "Year taken", "photos")
    yield Chart("taken-by-year", "Photos by year taken", caption, draw, THIRD)

    shares = np.bincount(months, minlength=12) / len(months)
    busiest = calendar.month_name[int(shares.argmax()) + 1]
    caption = f"The most, {shares.max():.0%}, were taken in {busiest}."
    draw = charts.histogram(np.arange(13) - 0.5, shares, "Month taken", "photos", "JFMAMJJASOND")
    yield Chart("taken-by-month", "Photos by month taken", caption, draw, THIRD)


def _licenses(numbers: Array, stride: int) -> Iterator[Block]:
    if not (counts := Counter(np.sort(numbers.astype(np.int64)).tolist()).most_common()):
        return
    bars = {license_name(number): count * stride for number, count in counts[:MAX_LICENSES]}
    if others := sum(count for _, count in counts[MAX_LICENSES:]):
        bars["Others"] = others * stride
    caption = f"{_photos(sum(count for _, count in counts), stride)} with a known licence."
    draw = charts.labelled_bars(bars)
    yield Chart("licences", "Photos by licence", caption, draw, charts.fitted(THIRD[0], list(bars)))
