"""Random histories of one photostream, read in small pages and short runs."""

import random

import pytest

from tagfield.crawler.sources import source
from tagfield.crawler.sources.photos import PhotoList

PAGE = 4


def crawl_in_short_runs(scene, rng, **settings):
    summary = scene.crawl(max_calls=rng.randrange(1, 6), **settings)
    while not summary.finished:
        summary = scene.crawl(max_calls=rng.randrange(1, 6))


def photos(db):
    return {row[0]: row[1:] for row in db.execute("SELECT photo_id, uploaded, tags FROM photos")}


@pytest.mark.parametrize("random_seed", [0, 1, 2, 3, 29])
def test_the_store_follows_flickr(scene, monkeypatch, random_seed):
    monkeypatch.setattr(source, "PHOTOS_PER_PAGE", PAGE)
    monkeypatch.setattr(PhotoList, "page_size", PAGE)
    rng = random.Random(random_seed)
    ids = iter(rng.sample(range(10**6), 200))

    def upload(count, era):
        times = [era * 10 + rng.randrange(1, 6) for _ in range(count)]  # so ties are common
        scene.add(photos=[(str(next(ids)), "1", time, "sea") for time in times])

    upload(rng.randrange(8, 24), era=0)
    for cap in sorted(rng.sample(range(1, 30), 2)):
        crawl_in_short_runs(scene, rng, seed="1@N00", hops=0, groups=False, max_photos=cap)
        assert scene.times() == sorted(time for time, _ in photos(scene.source).values())[-cap:]

    for era in range(1, 4):
        before, is_full = photos(scene.db), rng.random() < 0.5
        scene.change(f"DELETE FROM photos WHERE photo_id % 7 = {rng.randrange(7)}")
        scene.change(f"UPDATE photos SET tags = 'era{era}' WHERE photo_id % 3 = 0")
        upload(rng.randrange(1, 10), era)
        crawl_in_short_runs(scene, rng, refresh=True, full=is_full)
        real, stored = photos(scene.source), photos(scene.db)
        wanted = {id_: photo for id_, photo in real.items() if id_ in before or photo[0] > era * 10}
        assert stored == wanted if is_full else stored.keys() >= wanted.keys()
