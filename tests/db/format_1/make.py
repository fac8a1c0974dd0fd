"""Writes the format 1 stores in this folder from simulated data. Run it with tagfield 0.2.0."""

import lzma
import os
import tempfile
from pathlib import Path

import tagfield
from tagfield.simulator.server import Simulator
from tagfield.simulator.world import FIRST_USER, WorldSettings, write_world

assert tagfield.__version__ == "0.2.0"
with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    os.environ.update(FLICKR_API_KEY="a-key", FLICKR_API_SECRET="a-secret", XDG_STATE_HOME=scratch)
    with tagfield.open("world.db", create=True) as store:
        write_world(store.db, WorldSettings.of(users=12, contacts=40, photos=300, groups=3))
        with store.db.writing():  # a list of two pages, for a crawl to stop between
            store.db.connection.executemany(
                "INSERT INTO photos (photo_id, user_id, uploaded, tags) VALUES (?, ?, ?, 'sea')",
                [(str(9_000_000 + n), FIRST_USER, 1_200_000_000 + n) for n in range(520)],
            )
    with Simulator("world.db") as simulator:
        settings = {"seed": FIRST_USER, "hops": 2, "api_url": simulator.url, "calls_per_hour": 1e7}
        with tagfield.open("half-crawled.db", create=True) as store:
            while not store.db.value("SELECT count(progress) FROM crawl_lists"):
                store.crawl(**settings, max_calls=1)
            print(store.db.execute("SELECT kind, state, progress FROM crawl_lists").fetchall())
        with tagfield.open("evaluated.db", create=True) as store:
            print(store.crawl(**settings))
            store.forget("5@N05")
            store.build()
            store.evaluate(protocol="latest", method=["hu", "rae", "popular"])
            store.evaluate(protocol="temporal", method=["hu", "bll"])
    for path in Path().glob("*.db"):
        Path(__file__).with_name(f"{path}.xz").write_bytes(lzma.compress(path.read_bytes()))
