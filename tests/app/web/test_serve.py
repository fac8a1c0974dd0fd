import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from pages import NAMES, awkward_store, serving
from stores import fill

import tagfield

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


@pytest.mark.parametrize("route", ["/", API, "/page/users", "/page/progress", "/nowhere"])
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
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_bad_request_is_told_the_cause(client, body, cause):
    status, reply = client.post(body)
    assert status == 400
    assert cause in reply["error"]


def test_it_only_reads(store, client):
    before = store.db.value("PRAGMA data_version")
    for route in (API, "/page/suggestions", "/page/photo", "/page/users", "/page/progress"):
        assert client.get(route, user="ann@N01")[0] == 200
    assert client.send(f"{API}?token={client.token}", "DELETE")[0] == 405
    assert store.db.value("PRAGMA data_version") == before


def test_completion(client):
    tags = client.get("/page/tags", text="S")[1]
    assert [found["tag"] for found in tags] == ["sea", "sun", "sand", "surf"]
    assert tags[0]["photos"] == 90
    for typed, user in (("éLO", "eva@N05"), ("写真", "chi@N03"), (" BOB@n02 ", "bob@N02")):
        assert [found["id"] for found in client.get("/page/users", text=typed)[1]] == [user]


def test_it_follows_the_builds(tmp_path):
    path = awkward_store(tmp_path / "store.db")
    with serving(path) as client, tagfield.open(path) as store:

        def suggested():
            status, reply = client.get(API, tag="comet", method="hu-cc")
            return [found["tag"] for found in reply["tags"]] if status == 200 else status

        assert suggested() == 503
        store.build(only=STAGES)
        assert "tail" not in suggested()
        fill(store.db, [("new", "zed", 0, "comet tail")])
        store.build(only=STAGES)
        assert suggested() == ["tail"]
        assert client.get("/page/users", text="zed")[1]
        store.forget("zed")
        assert suggested() == client.get("/page/users", text="zed")[0] == 503


def test_a_busy_port_is_one_line(cli, store, client):
    assert "--port 0" in cli("serve", store.db.path, "--port", client.port, code=1).stderr


def test_a_missing_extra_is_one_line(cli, store, monkeypatch):
    monkeypatch.setitem(sys.modules, "starlette", None)
    assert "[serve]" in cli("serve", store.db.path, code=1).stderr
