"""The walk through a search's results, against models of a faulty index. No HTTP is involved."""

import random
from bisect import bisect_left
from dataclasses import dataclass
from itertools import accumulate
from math import ceil, inf

import pytest

from tagfield.crawler.replies import Page
from tagfield.crawler.sources.walk import Walk
from tagfield.crawler.sources.windows import windows_of
from tagfield.db.crawl.rows import Item

START = 10**9


@dataclass
class Index:
    times: list
    size: int = 250
    cap: int = 3500
    disorder: int = 232
    drift: float = 0.03
    loose: int = 0  # seconds by which both bounds are missed
    repeats_past_the_end: bool = True
    has_totals: bool = True
    reshuffles: bool = False
    short: float = 0  # the share of pages that are short or blank, in passing
    hidden: float = 0  # the share of results that are counted but never shown
    blank_page: int = 0
    short_page: int = 0
    varies: tuple = ("longitude", "license", "taken")
    ignores: tuple = ()
    seed: int = 0

    def __post_init__(self):
        rng = self.rng = random.Random(self.seed)
        self.photos = []
        for number, time in enumerate(sorted(self.times)):
            fields = {"longitude": 0.5, "latitude": 0.5, "license": 0, "taken": 0}
            drawn = {"longitude": rng.random(), "license": number % 11, "taken": number % 977}
            fields |= {name: drawn[name] for name in self.varies}
            self.photos.append(Item(str(number), time=time, fields=fields))
        self.delays = {photo.id: rng.random() * self.disorder for photo in self.photos}
        self.shown = {photo.id for photo in self.photos if rng.random() >= self.hidden}
        self.asked = None

    def matches(self, window):
        since, until = window["uploaded"]
        first = bisect_left(self.photos, since - self.loose, key=lambda photo: photo.time)
        last = bisect_left(self.photos, (until or inf) + self.loose + 1, key=lambda p: p.time)
        photos = self.photos[first:last]
        for name in window.keys() - {"uploaded", *self.ignores}:
            low, high = window[name]
            low, high = -inf if low is None else low, inf if high is None else high
            if name != "latitude" and (low, high) != (0, 1.0 if name == "longitude" else None):
                photos = [photo for photo in photos if low <= photo.fields[name] <= high]
        head = photos[:12_000]
        if self.reshuffles:
            self.delays |= {photo.id: self.rng.random() * self.disorder for photo in head}
        return sorted(head, key=lambda photo: photo.time + self.delays[photo.id]), len(photos)

    def page(self, window, number):
        if self.reshuffles or window != self.asked:
            self.asked, (self.found, self.count) = window, self.matches(window)
        served, size, rng = self.found[: self.cap], self.size, self.rng
        last = max(1, ceil(len(served) / size))
        start = ((min(number, last) if self.repeats_past_the_end else number) - 1) * size
        photos = [photo for photo in served[start : start + size] if photo.id in self.shown]
        if rng.random() < self.short:
            kept = rng.choice([0, 0.5, 0.99])
            photos = [photo for photo in photos if rng.random() < kept]
        total = round(self.count * (1 + rng.uniform(-self.drift, self.drift)))
        photos = [] if number == self.blank_page else photos
        photos = photos[::2] if number == self.short_page else photos
        return Page(photos, number, ceil(total / size), size, total if self.has_totals else None)

    def walk(self):
        """The photos missed, the gaps recorded, and the calls as a multiple of the fewest."""
        walk = Walk(windows=windows_of(1, None, "0,0,1,1"))
        found, seen, gaps, calls = set(), set(), [], 0
        while walk.windows:
            calls, asked = calls + 1, walk.page
            assert calls < 5000
            page = self.page(walk.windows[0], asked)
            ids, seen = {photo.id for photo in page.items}, seen if asked > 1 else set()
            gaps += walk.take(page, self.size, new=len(ids - seen), repeats=len(ids & seen))
            found |= ids
            seen |= ids if walk.page > asked else set()
        missed = [self.photos[int(number)].time for number in self.shown - found]
        return missed, gaps, calls / max(1, ceil(len(self.shown) / self.size))


def steady(count, seconds_apart, seed=0):
    rng = random.Random(seed)
    steps = (rng.expovariate(1 / seconds_apart) for _ in range(count))
    return [START + int(time) for time in accumulate(steps)]


def in_sessions(count, seed=0):
    """Bulk uploads of up to a few hundred photos, hours apart."""
    rng, times, now = random.Random(seed), [], START
    while len(times) < count:
        now += int(rng.expovariate(1 / 20_000))
        pace = rng.choice([0, 0.5, 3])
        times += [now + int(n * pace) for n in range(min(600, int(rng.paretovariate(0.8))))]
    return times[:count]


def with_a_crowded_second(count):
    times = steady(2000, 60)
    return times + [times[1000]] * count


@pytest.mark.parametrize("times", [steady(20_000, 5), steady(20_000, 3000), in_sessions(20_000)])
@pytest.mark.parametrize(
    "quirks",
    [
        {},
        {"size": 500, "cap": 4000, "repeats_past_the_end": False},
        {"drift": 0.13, "loose": 60},
        {"has_totals": False},
    ],
)
def test_everything_in_few_calls(times, quirks):
    missed, gaps, calls = Index(times, **quirks).walk()
    assert not missed and not gaps
    assert calls <= 1.1


@pytest.mark.parametrize("times", [steady(9000, 0.1), steady(9000, 5), in_sessions(9000)])
@pytest.mark.parametrize(
    "quirks",
    [{"short": 0.1}, {"reshuffles": True}, {"disorder": 900}, {"cap": 2000}, {"drift": 0.5}],
)
def test_everything_despite_worse_faults(times, quirks):
    assert Index(times, **quirks).walk()[0] == []


@pytest.mark.parametrize("count", [0, 1, 249, 250, 251, 3000, 3001])
@pytest.mark.parametrize("repeats", [False, True])
def test_the_end_is_found(count, repeats):
    for seed in range(3):
        index = Index(steady(count, 600), repeats_past_the_end=repeats, seed=seed)
        assert index.walk()[:2] == ([], [])


@pytest.mark.parametrize(
    "quirks",
    [
        {"varies": ("longitude",)},
        {"varies": ("license",)},
        {"varies": ("taken",), "loose": 60},
        {"ignores": ("longitude", "license")},
        {"loose": 600},
    ],
)
def test_a_second_with_more_than_the_cap_is_split(quirks):
    assert Index(with_a_crowded_second(5000), **quirks).walk()[:2] == ([], [])


@pytest.mark.parametrize(
    ("times", "quirks"),
    [
        (with_a_crowded_second(5000), {"varies": ()}),
        (with_a_crowded_second(5000), {"varies": (), "repeats_past_the_end": False}),
        (steady(2000, 60), {"blank_page": 1}),
        (steady(5000, 0.05), {"blank_page": 2}),
        (steady(700, 0.05), {"blank_page": 3}),
        (steady(1900, 0.05), {"short_page": 7}),
        (steady(5000, 60), {"short": 1}),
        (steady(5000, 60), {"loose": 10**9}),
    ],
)
def test_whatever_is_missed_lies_in_a_recorded_gap(times, quirks):
    missed, gaps, _ = Index(times, **quirks).walk()
    assert missed
    assert all(any(gap.since <= t <= (gap.until or inf) for gap in gaps) for t in missed)


def test_a_second_that_cannot_be_split_costs_nothing_later():
    times = with_a_crowded_second(5000)
    missed, _, _ = Index(times, varies=(), loose=600).walk()
    assert max(missed) <= times[1000] + 1500 < max(times)


def test_hidden_results_cost_few_calls():
    missed, _, calls = Index(steady(30_000, 60), hidden=0.01).walk()
    assert not missed and calls <= 1.1
