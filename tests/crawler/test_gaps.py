"""Short and blank pages never end a list, and remove nothing in their gap."""

import pytest

from tagfield.crawler.sources import source
from tagfield.crawler.sources.people import Contacts
from tagfield.crawler.sources.photos import PhotoList

SEED = "1@N00"
ALONE = {"seed": SEED, "hops": 0, "groups": False}
FULL = {"refresh": True, "full": True}
ALL = list(range(1, 81))
FAULTS = ["short-page", "half-page", "blank-page", "empty", "missing-item", "wrong-page"]


@pytest.fixture
def stream(scene, monkeypatch):
    """Four pages of 20 photos: 80 to 61, 60 to 41, and so on."""
    monkeypatch.setattr(source, "PHOTOS_PER_PAGE", 20)
    monkeypatch.setattr(PhotoList, "page_size", 20)
    monkeypatch.setattr(Contacts, "page_size", 20)
    scene.upload(1, ALL)
    return scene


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("page", [2, 4])
def test_a_faulty_page_is_a_gap(stream, fault, page):
    on_that_page = set(ALL[::-1][(page - 1) * 20 : page * 20])
    stream.flickr.inject(fault, page=page)
    assert stream.crawl(**ALONE).cut_short == 1
    assert set() < set(ALL) - set(stream.times()) <= on_that_page
    assert stream.column("SELECT photos_state FROM users") == ["capped"]

    stream.flickr.heal()
    assert stream.crawl(**FULL).cut_short == 0
    assert stream.times() == ALL
    assert stream.column("SELECT photos_state FROM users") == ["complete"]

    stream.flickr.inject(fault, page=page)
    assert stream.crawl(**FULL).removed == 0


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_that_passes_leaves_no_gap(stream, fault):
    stream.flickr.inject(fault, times=2, page=2)
    assert stream.crawl(**ALONE).cut_short == 0
    assert stream.times() == ALL


@pytest.mark.parametrize("page", [1, 2])
def test_deletions_outside_the_gap_are_still_found(stream, page):
    stream.crawl(**ALONE)
    stream.change("DELETE FROM photos WHERE uploaded = 10")
    stream.flickr.inject("blank-page", page=page)
    stream.crawl(**FULL)
    assert set(ALL) - set(stream.times()) == {10}


def test_a_refresh_comes_back_for_new_photos_in_a_gap(stream):
    stream.crawl(**ALONE)
    stream.upload(1, range(101, 161))
    stream.flickr.inject("half-page", page=2)
    assert stream.crawl(refresh=True).photos == 130
    stream.flickr.heal()
    assert stream.crawl(refresh=True).photos == 140


def test_a_list_that_stays_blank_is_given_up(stream):
    stream.upload(1, range(101, 1001))
    stream.flickr.inject("blank-page")
    assert stream.crawl(**ALONE, max_photos=30).calls < 25
    stream.flickr.heal()
    stream.crawl(refresh=True)
    assert stream.times() == list(range(971, 1001))


@pytest.mark.parametrize("fault", ["short-page", "blank-page"])
def test_pools(stream, fault):
    stream.add(memberships=[("2", "70")], pools=[("70", f"1{n:06}", n) for n in ALL])
    stream.flickr.inject(fault, method="groups.pools.getPhotos", page=2)
    stream.crawl(seed="2@N00", hops=0, max_pool_photos=60)
    assert set(stream.times()) >= {*range(21, 41), *range(61, 81)}
    assert stream.status()["cut_short"]["pool"] == 1
    stream.flickr.heal()
    stream.crawl(**FULL)
    assert stream.times() == ALL[20:]
    stream.flickr.inject(fault, method="groups.pools.getPhotos", page=2)
    assert stream.crawl(**FULL).removed == 0


@pytest.mark.parametrize("fault", ["short-page", "blank-page"])
def test_contacts(stream, fault):
    stream.add(contacts=[(1, contact) for contact in range(100, 160)])
    settings = {"seed": SEED, "hops": 1, "contacts_only": True}
    stream.flickr.inject(fault, page=2)
    assert 40 <= stream.crawl(**settings).contacts < 60
    assert stream.column("SELECT contacts_state FROM users WHERE hop = 0") == ["capped"]
    stream.flickr.heal()
    assert stream.crawl(**FULL, grow=True).contacts == 60
    stream.flickr.inject(fault, page=2)
    assert stream.crawl(**FULL).contacts == 60
