"""Helpers for the tests of `report` and `serve`."""

import json
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

from stores import fill

import tagfield

NAMES = {
    "ann@N01": '<img src=x onerror="document.title=1">',
    "bob@N02": "</text></svg><b>&amp;",
    "chi@N03": "東京の写真家",
    "dia@N04": "مصور الصحراء",
    "eva@N05": "Élodie $x^$ `y`",
    "fay@N06": "line\nbreak\x00\x1b",
}
TAG_SETS = ("sea sun sand boat", "sea wave surf boat", "東京 夜景 寺 sea", "صحراء رمل sun dune")


def awkward_store(path):
    """Six users whose names are markup or not Latin. It is not built."""
    users = list(NAMES)
    photos = [
        (f"p{n}", users[n % 6], 1_300_000_000 + 3600 * n, f"{TAG_SETS[n // 6 % 4]} extra{n % 11}")
        for n in range(120)
    ]
    contacts = [(a, b) for i, a in enumerate(users) for b in (users[i - 1], users[0]) if a != b]
    with tagfield.open(path, create=True) as store:
        pools = [("g", f"p{n}", None) for n in range(30)]
        fill(store.db, photos, contacts, [(user, "g") for user in users], pools)
        with store.db.writing():
            for hop, (user, name) in enumerate(NAMES.items()):
                row = (name, min(hop, 2), user)
                store.db.execute("UPDATE users SET name = ?, hop = ? WHERE user_id = ?", row)
            store.db.execute("UPDATE groups SET name = '<i>club</i>'")
            store.db.execute("UPDATE photos SET title = '<script>a title</script>'")
            store.db.execute(
                "UPDATE photos SET latitude = 44.31 + id / 5000.0, longitude = -68.21 - id % 2 * 9,"
                " taken = uploaded, license = id % 3 * 4 WHERE id > 20"
            )
    return path


class Client:
    def __init__(self, url, pid):
        self.url, self.pid, parts = url, pid, urlsplit(url)
        self.port, self.token = parts.port, parts.query.removeprefix("token=")

    def send(self, target, method="GET", body=None, headers=()):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request(method, target, body, dict(headers))
            reply = connection.getresponse()
            return reply.status, json.loads(reply.read())

    def get(self, route, **parameters):
        return self.send(f"{route}?{urlencode({'token': self.token} | parameters, doseq=True)}")

    def post(self, body, route="/api/recommend"):
        headers = {"Authorization": f"Bearer {self.token}"}
        return self.send(route, "POST", body, headers)


@contextmanager
def serving(path, *flags):
    """`tagfield serve` in a process of its own, which must end cleanly when it is told to."""
    line = [sys.executable, "-P", "-m", "tagfield", "serve", path, "--port", "0", *flags]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield Client(server.stdout.readline().strip(), server.pid)
        finally:
            server.terminate()
    assert server.returncode == 0
