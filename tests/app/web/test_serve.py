import json
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from pages import NAMES, awkward_store, serving
from stores import fill

import tagfield
from tagfield.config.methods import MAX_LIST_LENGTH
from tagfield.config.recommend import MAX_GIVEN_TAGS
from tagfield.web.guard import MAX_REQUEST_BYTES

API = "/api/recommend"
STAGES = ("cooccurrence", "influence")
CONFIG = '[methods.mine]\ncontext = "personal"\nscorer = "vote"\n'


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with tagfield.open(awkward_store(tmp_path_factory.mktemp("serve") / "store.db")) as opened:
        opened.build(only=STAGES)
        yield opened


@pytest.fixture(scope="module")
def config(store):
    path = store.db.path.with_name("tagfield.toml")
    path.write_text(CONFIG)
    return path


@pytest.fixture(scope="module")
def client(store, config):
    with serving(store.db.path, "--config", config) as running:
        yield running


@pytest.mark.parametrize("method", ["hu", "rae", "learned", "mine"])
def test_the_endpoint_answers_as_recommend_does(cli, store, config, client, method):
    given = {"user": "bob@N02", "method": method, "k": 4, "time": "2012-01-01", "title": "Dunes"}
    flags = [f"--{name}={value}" if name != "k" else f"-k{value}" for name, value in given.items()]
    arguments = ["Sea", "東京", *flags, "--explain", "--json", "--config", config]
    expected = json.loads(cli("recommend", store.db.path, *arguments).stdout)
    assert len(expected["tags"]) == 4
    assert client.get(API, tag=["Sea", "東京"], explain="true", **given) == (200, expected)
    body = given | {"tags": ["Sea", "東京"], "explain": True}
    assert client.post(json.dumps(body)) == (200, expected)


def test_requests_that_share_a_batch_get_their_own_answers(store, client):
    asked = [(user, tag, k) for user in NAMES for tag in ("sea", "sun", "寺", "?") for k in (3, 9)]
    with ThreadPoolExecutor(16) as pool:
        replies = pool.map(
            lambda q: client.get(API, user=q[0], tag=q[1], k=q[2], method="hu"), asked
        )
    for (user, tag, k), reply in zip(asked, replies, strict=True):
        alone = store.recommend(tag, user=user, k=k, method="hu")
        assert reply == (200, {"tags": [suggestion.as_json() for suggestion in alone]})


@pytest.mark.parametrize("route", ["/", API, "/page/users", "/page/state", "/nowhere"])
def test_every_route_needs_the_token(client, route):
    assert client.send(route)[0] == 403
    for wrong in ("", "é", client.token[:-1], client.token + "0"):
        assert client.get(route, token=wrong)[0] == 403


def test_only_loopback_names_are_served(client):
    def status(host):
        return client.send(f"{API}?token={client.token}&method=hu", headers={"Host": host})[0]

    assert client.url.startswith("http://127.0.0.1:")
    assert {status(host) for host in ("localhost:9000", "127.0.0.1", "[::1]:80")} == {200}
    foreign = ("example.org", "localhost.example.org", "127.0.0.1:80@example.org", "")
    assert {status(host) for host in foreign} == {403}


def test_large_requests_are_refused(client):
    assert client.post(json.dumps({"title": "x" * 70_000}))[0] == 413
    assert client.post(iter([b"{}"]))[0] == 411
    with socket.create_connection(("127.0.0.1", client.port), timeout=30) as connection:
        connection.sendall(b"GET /?" + b"x" * 70_000)  # a line that never ends
        assert connection.recv(12) == b"HTTP/1.1 400"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("{", "JSON object"),
        ("[]", "JSON object"),
        ("[" * 50_000, "JSON object"),
        (b"\xff\xfe\xfd", "JSON object"),
        ('{"k": 0}', "k = 0"),
        ('{"tags": "sea"}', "give a list"),
        ('{"method": "hue"}', "try hu"),
        ('{"method": "os:system"}', "no method"),
        ('{"usr": "\\ud800"}', "not a parameter"),
        ('{"time": "soon"}', "write a date"),
        ('{"latitude": 44}', "longitude"),
        ('{"latitude": 91, "longitude": 0}', "latitude = 91"),
        ('{"history": ["sea"]}', "a photo is a dict"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_bad_request_is_told_the_cause(client, body, cause):
    status, reply = client.post(body)
    assert status == 400
    assert cause in reply["error"]


def test_an_address_takes_each_key_once(client):
    assert "more than once" in client.get(API, user=["ann@N01", "bob@N02"])[1]["error"]
    assert "POST" in client.get(API, history="[]")[1]["error"]


def test_the_endpoint_takes_every_key_of_a_query(store, client):
    photo = {"item": "b1", "latitude": 44.35, "longitude": -68.21, "taken": "2011-03-01"}
    photo |= {"user": "bob@N02", "description": "Waves", "time": "2012-01-01", "prefix": "S"}
    photo["method"] = "hu"
    expected = [found.as_json() for found in store.recommend("boat", **photo)]
    assert {found["tag"] for found in expected} == {"sea", "sun", "sand", "surf"}
    assert client.get(API, tag="boat", **photo) == (200, {"tags": expected})

    history = [{"tags": ["boat", "São Paulo"], "time": "2011-12-31"}]
    _, reply = client.post(json.dumps(photo | {"history": history, "prefix": "são p"}))
    assert [(found["tag"], found["label"]) for found in reply["tags"]] == [
        ("sãopaulo", "São Paulo")
    ]


@pytest.mark.parametrize("method", ["learned", "hu", "rae"])
def test_requests_at_the_limits_are_answered(client, method):
    tags = ["sea", *(f"t{n}" for n in range(MAX_GIVEN_TAGS - 1))]
    body = {"user": "ann@N01", "method": method, "k": MAX_LIST_LENGTH, "explain": True}
    body |= {"tags": tags, "history": [{"tags": ["sea", f"h{n}"]} for n in range(1500)]}
    status, reply = client.post(json.dumps(body).ljust(MAX_REQUEST_BYTES))
    assert (status, bool(reply["tags"])) == (200, True)
    assert client.post(json.dumps(body).ljust(MAX_REQUEST_BYTES + 1))[0] == 413
    assert client.post(json.dumps(body | {"tags": [*tags, "more"]}))[0] == 400


def test_it_only_reads(store, client):
    before = store.db.value("PRAGMA data_version")
    for route in (API, "/page/suggestions", "/page/photo", "/page/users", "/page/state"):
        assert client.post('{"user": "ann@N01"}', route)[0] == 200
    assert client.send(f"{API}?token={client.token}", "DELETE")[0] == 405
    assert store.db.value("PRAGMA data_version") == before


@pytest.mark.parametrize(
    ("typed", "users"),
    [
        ("éLO", ["eva@N05"]),
        ("e\u0301lo", ["eva@N05"]),
        ("写真", ["chi@N03"]),
        (" BOB@n02 ", ["bob@N02"]),
        ("^", ["eva@N05"]),
        ("*", []),
        ("%", []),
        ("b_b", []),
        ("[a-z]", []),
    ],
)
def test_users_are_found_by_any_part_of_a_name_or_id(client, typed, users):
    _, reply = client.post(json.dumps({"user": typed}), "/page/users")
    assert [found["id"] for found in reply["found"]] == users


def test_it_follows_the_store_and_keeps_nothing_of_a_forgotten_user(tmp_path):
    path = awkward_store(tmp_path / "store.db")
    with serving(path) as client, tagfield.open(path) as store:

        def suggested(method="hu-cc", **query):
            status, reply = client.get(API, method=method, **query)
            return [found["tag"] for found in reply["tags"]] if status == 200 else status

        def mapped():
            maps = psutil.Process(client.pid).memory_maps()
            return {Path(one.path).parent for one in maps if one.path.startswith(f"{path}.index")}

        assert suggested() == 503
        store.build(only=STAGES)
        fill(store.db, [("new", "zed", 0, "comet tail")])
        assert suggested("hu-pc", user="zed", tag="comet") == ["tail"]  # with no build
        assert "tail" not in suggested(tag="comet")
        store.build(only=STAGES)
        assert suggested(tag="comet") == ["tail"]
        assert mapped()

        store.forget("zed")
        deadline = time.monotonic() + 30
        while not all(folder.exists() for folder in mapped()):  # with no request to prompt it
            assert time.monotonic() < deadline
            time.sleep(0.1)
        assert "tail" not in suggested(tag="comet") + suggested("hu-pc", user="zed")
        assert "sun" in suggested(tag="sea")
        assert client.post('{"user": "zed"}', "/page/users") == (200, {"found": []})


def test_a_busy_port_is_one_line(cli, store, client):
    assert "--port 0" in cli("serve", store.db.path, "--port", client.port, code=1).stderr


def test_a_missing_extra_is_one_line(cli, store, monkeypatch):
    monkeypatch.setitem(sys.modules, "starlette", None)
    assert "[serve]" in cli("serve", store.db.path, code=1).stderr
