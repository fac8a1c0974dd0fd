import sqlite3
from contextlib import closing

import pytest
from format_1 import format_1_store
from upkeep import files_with, python

import tagfield
from tagfield.core.errors import StoreError
from tagfield.db.database import FORMAT_VERSION, Database
from tagfield.db.locks import job_lock
from tagfield.db.stages import discard_stages

KEPT = (
    "users", "contacts", "photos", "groups", "memberships", "pools", "forgotten", "salt", "tags",
    "cooccurrence", "influence", "splits", "split_queries", "split_holdouts", "evaluations",
    "query_scores", "results", "build_settings",
)  # fmt: skip


@pytest.fixture
def old(tmp_path):
    return format_1_store("evaluated", tmp_path)


def query(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(sql).fetchall()


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return [*connection.iterdump(), *connection.execute("PRAGMA user_version")]


def test_a_format_1_store_opens_whole(old, db):
    selects = [
        f"SELECT {', '.join(column[1] for column in query(old, f'PRAGMA table_info({table})'))}"
        f" FROM {table}"
        for table in KEPT
    ]
    before = [query(old, select) for select in selects]
    assert all(before)
    steps, reporter = [], tagfield.Reporter()
    reporter.progress = lambda task, done, total: steps.append(done / total)
    store = tagfield.open(old, reporter=reporter)
    assert not store.status()["erasure_due"]
    assert steps == sorted(steps) and (steps[0], steps[-1]) == (0, 1)
    assert [query(old, select) for select in selects] == before
    assert query(old, "PRAGMA user_version") == [(FORMAT_VERSION,)]
    assert query(old, "PRAGMA integrity_check") == [("ok",)]
    assert query(old, "PRAGMA foreign_key_check") == []
    schema = "SELECT name, sql FROM sqlite_master ORDER BY name"
    assert query(old, schema) == query(db.path, schema)
    assert [len(result.summary["methods"]) for result in store.results()] == [3, 2]


def test_the_command_that_upgrades_says_so(cli, old):
    assert "Upgraded" in cli("status", old).stderr
    assert not cli("status", old).stderr


def test_a_stored_split_gives_the_same_figures_as_before(old):
    store = tagfield.open(old)
    before = store.results()[0].summary
    again = store.evaluate(split=before["split"], method="rae").summary
    assert again["methods"]["rae"]["map"] == pytest.approx(before["methods"]["rae"]["map"])


def test_a_photo_that_was_removed_before_the_upgrade_leaves_its_split(old):
    ((photo,),) = query(old, "SELECT photo_id FROM split_queries LIMIT 1")
    with closing(sqlite3.connect(old)) as connection, connection:
        for table in ("pools", "photos"):
            connection.execute(f"DELETE FROM {table} WHERE photo_id = ?", (photo,))
    store = tagfield.open(old)
    assert store.status()["erasure_due"]
    store.db.execute("DELETE FROM stages")  # which spares the test a build
    store.build(only="influence")
    assert files_with(old.parent, [photo]) == [] and not store.status()["erasure_due"]


@pytest.mark.parametrize("is_copy", [False, True])
def test_the_index_of_a_store_renamed_before_the_upgrade_is_found(old, is_copy):
    ((folder,),) = query(old, "SELECT folder FROM stages WHERE name = 'tags'")
    (array := old.parent / f"{old.name}.index" / folder / "users.npy").parent.mkdir(parents=True)
    array.touch()
    new = (old.copy if is_copy else old.rename)(old.with_name("new.db"))
    with Database(new) as db:
        discard_stages(db, ["tags"])
    assert array.exists() == is_copy


KILLED = """
from tagfield.db.database import Database
migrate = Database._migrate
def die(self, reporter):
    self.execute("PRAGMA cache_size = 1")  # so that the pages reach the log
    migrate(self, reporter)
    os.kill(os.getpid(), 9)
Database._migrate = die
"""
DISK_FULL = """
import resource, sqlite_utils
resource.setrlimit(resource.RLIMIT_FSIZE, (70_000, 70_000))
"""


@pytest.mark.parametrize(
    ("mishap", "code", "message"),
    [(KILLED, -9, ""), (DISK_FULL, 1, "unchanged")],
    ids=["kill", "disk"],
)
def test_an_upgrade_that_is_cut_short_changes_nothing(old, mishap, code, message):
    before = dump(old)
    ended = python(f"{mishap}\ntagfield.open(sys.argv[1])", old)
    assert ended.returncode == code and message in ended.stderr
    assert dump(old) == before
    assert tagfield.open(old).status()["photos"] == 820


def test_a_read_only_store_is_read_without_an_upgrade(old):
    before = old.read_bytes()
    old.chmod(0o444)
    code = """
store = tagfield.open(sys.argv[1])
print(len(store.table("photos")["taken"]), len(store.results()))
store.forget("1@N00")"""
    ended = python(code, old, obeying_permissions=True)
    assert ended.stdout == "820 2\n" and "read-only" in ended.stderr
    assert old.read_bytes() == before and list(old.parent.iterdir()) == [old]


def test_no_upgrade_under_an_older_release_s_crawl(old):
    with job_lock(old, "crawl"), pytest.raises(StoreError, match="another crawl"):
        Database(old)
    assert query(old, "PRAGMA user_version") == [(1,)]
