import json
import os
from pathlib import Path
from xml.etree import ElementTree

import pytest
import requests
import vcr

from tagfield.config.crawl import FLICKR_ID
from tagfield.crawler import client, replies
from tagfield.crawler.credentials import CrawlError
from tagfield.crawler.replies import Failure, LoginNeeded, NotShown, read_reply

CASSETTE = Path(__file__).parent / "cassettes" / "recorded-from-the-simulator.yaml"


def as_json(path):
    """Recent recordings are XML, whose attributes have the names of the JSON fields."""
    if path.suffix == ".json":
        return path.read_bytes()
    root = ElementTree.fromstring(path.read_text(encoding="utf-8").strip())
    part = root[0]
    if part.tag == "err":
        return json.dumps(root.attrib | part.attrib).encode()
    items = {part.tag.removesuffix("s"): [item.attrib for item in part]}
    return json.dumps(root.attrib | {part.tag: part.attrib | items}).encode()


@pytest.fixture
def recorded(shared):
    return shared / "flickr" / "replies"


@pytest.mark.parametrize(
    "method",
    [
        replies.CONTACTS,
        replies.PUBLIC_PHOTOS,
        replies.DATED_PHOTOS,
        replies.GROUPS,
        replies.POOL,
        replies.USER_BY_NAME,
        replies.USER_BY_URL,
    ],
)
def test_every_reply_recorded_from_flickr(recorded, method):
    paths = list((recorded / method.removeprefix("flickr.")).iterdir())
    assert paths
    for path in paths:
        answer = read_reply(method, as_json(path))
        if path.name.startswith("error"):
            assert isinstance(answer, NotShown)
            continue
        assert bool(answer.items) != ("empty" in path.name or "past-end" in path.name)
        for item in answer.items:
            assert FLICKR_ID.fullmatch(item.user_id or item.id)
            assert item.is_public
            assert item.time or method != replies.POOL
            assert item.fields.get("pool_count") is not None or method != replies.GROUPS
            assert item.uploaded or "extras" not in path.name


def test_recorded_paging_fields_are_numbers(recorded):
    path = recorded / "contacts.getPublicList/page1-of-219-GPL.json"
    page = read_reply(replies.CONTACTS, path.read_bytes())
    assert (page.number, page.pages, page.size) == (1, 219, len(page.items))


def test_recorded_errors(recorded):
    def http(name, status):
        response = requests.Response()
        response.status_code, response.raw = status, (recorded / "_errors" / name).open("rb")
        with response.raw:
            return client._http_failure(replies.POOL, response)

    def api(name):
        return read_reply(replies.DATED_PHOTOS, as_json(recorded / "_errors" / name))

    assert isinstance(api("99-needs-login.xml"), LoginNeeded)
    assert isinstance(http("http400-oauth-token-absent.txt", 400), LoginNeeded)
    for name in ("100-invalid-key.json", "112-unknown-method.json"):
        with pytest.raises(CrawlError):
            api(name)
    assert http("http401-signature-invalid.txt", 401).cause == replies.BAD_SIGNATURE


def test_odd_values():
    photo = b'{"id": 7, "owner": "1@N00", "title": "a\x00\\ud83d", "tags": 2010, "ispublic": ""}'
    body = b'{"stat": "ok", "photos": {"total": null, "pages": "1", "photo": [%b]}}' % photo
    (item,) = read_reply(replies.PUBLIC_PHOTOS, body).items
    assert (item.id, item.is_public) == ("7", False)
    assert (item.fields["title"], item.fields["tags"]) == ("a", "2010")
    body = b'{"stat": "ok", "groups": {"group": [{"nsid": "2@N00", "name": "Bob&#039;s"}]}}'
    assert read_reply(replies.GROUPS, body).items[0].name == "Bob's"
    assert read_reply(replies.GROUPS, b'{"stat": "ok", "groups": {}}').items == []


def test_a_code_means_different_things_in_each_method():
    body = b'{"stat": "fail", "code": 1}'
    assert isinstance(read_reply(replies.PUBLIC_PHOTOS, body), NotShown)
    assert read_reply(replies.DATED_PHOTOS, body) == Failure(
        "Flickr's error code 1", may_pass=False
    )


def test_a_cassette_recorded_from_the_simulator(village, monkeypatch):
    """To record it again, delete it and run this test with RECORD_CASSETTE=1."""
    expected = village.fresh_data(seed="1@N00")
    is_recording = bool(os.environ.get("RECORD_CASSETTE"))
    monkeypatch.setattr("tagfield.crawler.dispatch.IN_FLIGHT", 1)  # vcrpy is not thread-safe
    with vcr.use_cassette(
        CASSETTE,
        record_mode="once" if is_recording else "none",
        match_on=["method", "path", "body"],  # the simulator's port varies
        filter_headers=["authorization"],
    ) as cassette:
        village.crawl(seed="1@N00")
        assert is_recording or (cassette.all_played and not village.flickr.calls)
    assert village.data() == expected
    assert "authorization" not in CASSETTE.read_text().lower()
