import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import pairwise

import pytest

from tagfield.crawler.quota import Quota, calls_in_last_hour, ledger_name


class Clock:
    now = 1e9

    def __call__(self):
        return self.now

    def call(self, quota, lateness=1e-6):
        while wait := quota.take():
            self.now += wait + lateness
        return self.now


@pytest.mark.parametrize("limit", [0.5, 1, 7.5, 300])
def test_no_hour_exceeds_the_limit_across_crawls_and_restarts(limit):
    clock, rng, times = Clock(), random.Random(0), []
    interval = 3600 / limit
    for _ in range(4):
        with closing(Quota("key", limit, clock)) as a, closing(Quota("key", limit, clock)) as b:
            for _ in range(int(limit) // 2 + 2):
                times.append(clock.call(rng.choice([a, b]), rng.uniform(1e-6, 0.9)))
    most = max(1, int(limit))
    assert all(later - earlier > 3600 for earlier, later in zip(times, times[most:], strict=False))
    assert min(later - earlier for earlier, later in pairwise(times)) > 0.85 * interval
    if limit == most:
        assert times[-1] - times[0] < 1.01 * interval * (len(times) - 1)


def test_calls_made_under_a_higher_limit_count():
    clock = Clock()
    for _ in range(100):
        clock.call(Quota("key", 1e6, clock))
    assert Quota("key", 100, clock).take() > 3599
    assert Quota("another key", 100, clock).take() == 0


def test_a_pause_holds_for_every_crawl():
    clock = Clock()
    Quota("key", 1e9, clock).pause(120)
    Quota("key", 1e9, clock).pause(5)
    assert Quota("key", 1e9, clock).take() == 120


def test_a_clock_that_is_set_back_neither_blocks_nor_frees_calls():
    clock = Clock()
    quota = Quota("key", 60, clock)
    clock.call(quota)
    clock.now -= 86400
    assert 60 <= quota.take() < 61


def test_crawls_that_start_together_share_one_slot():
    def take(_):
        with closing(Quota("key", 1)) as quota:
            return quota.take()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(take, range(8))).count(0) == 1
    assert calls_in_last_hour(ledger_name("key")) == 1


def test_retries_and_probes_are_in_the_ledger(village):
    village.flickr.inject("http-500", times=4, owner="2@N00")
    calls = village.crawl(seed="1@N00").calls
    assert calls_in_last_hour(village.status()["ledger"]) == calls == len(village.flickr.calls)
