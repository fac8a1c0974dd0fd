import pytest
from stores import fill

from tagfield.config.crawl import CrawlSettings
from tagfield.core.reporter import Reporter
from tagfield.crawler import dispatch, health
from tagfield.crawler.credentials import Credentials
from tagfield.crawler.run import crawl
from tagfield.db.crawl.status import crawl_status
from tagfield.db.database import Database
from tagfield.simulator.server import Simulator

TABLES = {
    "users": "user_id, name, hop, gone, contacts_state, photos_state, groups_state",
    "contacts": "*",
    "photos": "photo_id, user_id, uploaded, source, tags, title",
    "groups": "*",
    "memberships": "*",
    "pools": "*",
}


class Scene(Reporter):
    """A simulated Flickr, and a store that is crawled from it. User 1 is served as "1@N00"."""

    credentials = Credentials("0123key4567", "89secret")

    def __init__(self, source, simulator, db):
        self.source, self.flickr, self.db = source, simulator, db
        self.notes, self.details = [], []

    def note(self, message):
        self.notes.append(message)

    def progress(self, task, done, total=None, detail=""):
        self.details.append(detail)

    def add(self, contacts=(), photos=(), memberships=(), pools=()):
        edges = [(str(user), str(contact)) for user, contact in contacts]
        fill(self.source, photos, edges, memberships, pools)

    def upload(self, user, times, tags="sea"):
        """Photo ids are the user's number, then the time in six digits."""
        self.add(photos=[(f"{user}{time:06}", str(user), time, tags) for time in times])

    def change(self, sql):
        with self.source.writing():
            self.source.execute(sql)

    def test_photo(self, photo_id, user_id):
        """Make the split "mine", whose one query is this photo."""
        with self.db.writing():
            self.db.execute(
                "INSERT INTO splits (name, protocol, settings, inputs, note, created)"
                " VALUES ('mine', 'latest', '{}', '{}', '', 0)"
            )
            self.db.execute(
                "INSERT INTO split_queries (split, number, photo_id, user_id, time, title, given,"
                " hidden, sample) VALUES ('mine', 0, ?, ?, 300, '', 'a', 'b', 0)",
                (photo_id, user_id),
            )

    def crawl(self, db=None, **settings):
        self.flickr.calls.clear()
        settings = {"api_url": self.flickr.url, "calls_per_hour": 1e9} | settings
        return crawl(db or self.db, CrawlSettings.of(**settings), self, self.credentials)

    def cli(self, *flags):
        return ["crawl", self.db.path, "--api-url", self.flickr.url, "--calls-per-hour=1e9", *flags]

    def asked(self, method=""):
        """The (owner, page) of the last crawl's calls to methods with this ending."""
        return [(c.owner, int(c.page)) for c in self.flickr.calls if c.method.endswith(method)]

    def column(self, sql):
        return sorted(value for (value,) in self.db.execute(sql))

    def times(self):
        return self.column("SELECT uploaded FROM photos")

    def hops(self):
        return dict(self.db.execute("SELECT user_id, hop FROM users WHERE hop NOTNULL"))

    def status(self):
        return crawl_status(self.db)

    def data(self, db=None):
        return {
            table: set((db or self.db).execute(f"SELECT {columns} FROM {table}"))
            for table, columns in TABLES.items()
        }

    def fresh_data(self, **settings):
        """What one unbroken crawl into a new store gives."""
        self.flickr.heal()
        folder = self.db.path.parent
        with Database(folder / f"fresh{len(list(folder.iterdir()))}.db", create=True) as db:
            self.crawl(db, **settings)
            return self.data(db)


@pytest.fixture
def scene(tmp_path, db, empty_store, monkeypatch):
    """Waits are a hundredth of the real ones."""
    monkeypatch.setattr(dispatch, "RETRY_DELAYS", [s / 100 for s in dispatch.RETRY_DELAYS])
    monkeypatch.setattr(health, "FIRST_WAIT", 0.01)
    monkeypatch.setenv("FLICKR_API_KEY", Scene.credentials.key)
    monkeypatch.setenv("FLICKR_API_SECRET", Scene.credentials.secret)
    path = empty_store.copy(tmp_path / "flickr.db")
    with Database(path) as source, Simulator(path) as flickr:
        yield Scene(source, flickr, db)


@pytest.fixture
def village(scene):
    """1 follows 2 and 3, then 4 is at hop 2, 5 at hop 3 and 6 at hop 4. Nobody follows 9."""
    scene.add(contacts=[(1, 2), (1, 3), (2, 3), (2, 4), (3, 1), (4, 5), (5, 6), (5, 1)])
    for user in (1, 2, 3, 4, 5, 6, 9):
        scene.upload(user, [100, 200, 300], "sea Blue_Sky")
    scene.add(
        memberships=[("1", "70"), ("2", "70"), ("2", "71")],
        pools=[("70", "2000100", 400), ("70", "9000200", 500)],
    )
    return scene
