import subprocess
import sys
from contextlib import suppress

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st
from stores import fill

from tagfield.core.errors import TagfieldError
from tagfield.simulator.ids import flickr_id, photo_id, stored_ids
from tagfield.simulator.server import Simulator


@pytest.fixture
def flickr(db):
    photos = [(str(n), "1", n, "Bus_Stop film:name=HP5+ !!") for n in range(1, 602)]
    pools = [("club", "1", 900), ("club", "2", 800)]
    fill(db, [*photos, ("a", "ann", None, "")], [("1", "ann")], [("1", "club")], pools)
    with Simulator(db.path) as simulator:
        yield simulator


def call(url, method, /, **arguments):
    plain = {"api_key": "key", "format": "json", "nojsoncallback": 1}
    return requests.get(url, plain | {"method": f"flickr.{method}"} | arguments, timeout=5)


@given(st.text(st.characters(exclude_categories=["C"]), min_size=1) | st.from_regex(r"\A[0-9]+\Z"))
def test_any_id_takes_flickrs_form_and_is_found_again(stored):
    assert stored in stored_ids(flickr_id(stored))
    assert photo_id(stored).isdecimal()


def test_photo_lists(flickr):
    def photos(**arguments):
        reply = call(flickr.url, "people.getPublicPhotos", user_id="1@N00", **arguments)
        return reply.json()["photos"]

    first = photos(per_page=9999, extras="tags,date_upload")
    assert (len(first["photo"]), first["pages"], first["total"]) == (500, "2", 601)
    assert first["photo"][0]["dateupload"] == "601"
    assert first["photo"][0]["tags"] == "busstop film:name=hp5"
    assert len(photos()["photo"]) == 100
    assert "tags" not in photos()["photo"][0]
    assert photos(min_upload_date=600)["total"] == 601
    assert (photos(page=20_000)["page"], photos(page=20_000)["photo"]) == (10_000, [])


def test_ids_lead_from_list_to_list(flickr):
    def ask(method, **arguments):
        return call(flickr.url, method, **arguments).json()

    (ann,) = ask("contacts.getPublicList", user_id="1@N00")["contacts"]["contact"]
    assert ask("people.findByUsername", username="Ann")["user"]["nsid"] == ann["nsid"]
    assert "nsid" not in ask("urls.lookupUser", url="https://flickr.com/photos/ann")["user"]
    assert ask("people.getPhotos", user_id=ann["nsid"])["photos"]["photo"][0]["id"].isdecimal()
    (club,) = ask("people.getPublicGroups", user_id="1@N00")["groups"]["group"]
    pool = ask("groups.pools.getPhotos", group_id=club["nsid"])["photos"]["photo"]
    assert [photo["dateadded"] for photo in pool] == ["900", "800"]


def test_errors_come_with_http_200(flickr, db):
    db.execute("UPDATE users SET gone = 1 WHERE user_id = '1'")
    for code, method, arguments in [
        (1, "people.getPublicPhotos", {"user_id": "1@N00"}),
        (5, "people.getPhotos", {"user_id": "1@N00"}),
        (2, "people.getPhotos", {"user_id": "2@N00"}),
        (1, "groups.pools.getPhotos", {"group_id": "?"}),
        (100, "people.getPhotos", {"api_key": ""}),
        (112, "no.such", {}),
    ]:
        reply = call(flickr.url, method, **arguments)
        assert (reply.status_code, reply.json()["code"]) == (200, code)
    assert call(flickr.url, "no.such", nojsoncallback="").text.startswith("jsonFlickrApi(")


def test_the_quota_and_seeded_faults(db):
    def faults(**options):
        with Simulator(db.path, **options) as simulator:
            for _ in range(12):
                with suppress(requests.RequestException):
                    call(simulator.url, "people.getPhotos")
            return [made.fault for made in simulator.calls]

    assert faults(calls_per_hour=10) == [None] * 10 + ["throttled"] * 2
    assert faults(fault_rate=0.5) == faults(fault_rate=0.5) != faults(fault_rate=0.5, random_seed=1)


def test_a_busy_port(flickr, db):
    with pytest.raises(TagfieldError, match="choose another"):
        Simulator(db.path, port=int(flickr.url.split(":")[2].partition("/")[0]))


def test_the_command_prints_its_url_and_stops_cleanly(flickr, db):
    command = [sys.executable, "-P", "-m", "tagfield", "simulate", db.path]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            url = process.stdout.readline().strip()
            assert call(url, "people.getPhotos", user_id="1@N00").json()["stat"] == "ok"
        finally:
            process.terminate()
    assert process.returncode == 0
