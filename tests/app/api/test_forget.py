import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import upkeep
from stores import fill
from upkeep import crawl_settings, small_world, use_a_key, wait_for

import tagfield
from tagfield.core.errors import DataError
from tagfield.db import forget as tables
from tagfield.db import runs
from tagfield.db.database import Database
from tagfield.db.forgotten import forgotten_among
from tagfield.db.stages import last_build_settings
from tagfield.simulator.server import Simulator

USER, NAME = "77777777@N07", "Zoë Leaving"
TRACES = (USER, NAME, "hersonly", "herphoto")


def files_with(folder, traces=TRACES):
    return upkeep.files_with(folder, traces)


def count(db, table):
    return db.value(f"SELECT count(*) FROM {table}")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Built and evaluated, with the user's rows strewn among others', and edited since."""
    path = tmp_path_factory.mktemp("original") / "store.db"
    users = [USER, *(f"{number}@N00" for number in range(9))]
    photos = [
        (
            f"{'herphoto' if hers else 'p'}{n}",
            users[n % 10],
            n,
            f"a{n % 7} b{n % 11} c{n % 13} {own}",
        )
        for n in range(3_000)
        for hers in [n % 10 == 0]
        for own in ["hersonly" if hers else "sea"]
    ]
    contacts = [(USER, users[1]), (users[2], USER), (users[1], users[2])]
    pools = [("g", "herphoto0", 1), ("g", "p1", 1)]
    with tagfield.open(path, create=True) as store:
        store.db.execute("PRAGMA secure_delete = OFF")  # as when edited with another program
        fill(store.db, photos, contacts, [(USER, "g"), (users[1], "g")], pools)
        store.db.execute("UPDATE users SET name = iif(user_id = ?, ?, 'Sam')", (USER, NAME))
        store.db.execute("UPDATE photos SET title = printf('%.200c', 'x') WHERE id % 3 = 1")
        store.build(only=["cooccurrence", "influence"], min_tags=2)
        store.evaluate(protocol="latest", method="popular")
        runs.end_run(store.db, runs.begin_run(store.db, "crawl"), "failed", 0, f"no {NAME}", None)
    return path


@pytest.fixture
def store(original, tmp_path):
    shutil.copytree(original.parent, tmp_path / "copy")
    with tagfield.open(tmp_path / "copy" / original.name) as store:
        yield store


def test_no_byte_remains_and_the_rest_is_untouched(store):
    db, folder = store.db, store.db.path.parent
    assert len(files_with(folder)) > 2
    results, settings = db.execute("SELECT * FROM results").fetchall(), last_build_settings(db)
    queries = count(db, "split_queries")
    lost = store.forget(USER)
    assert files_with(folder) == []
    assert lost == {
        "users": 1, "contacts": 2, "photos": 300, "memberships": 1, "pools": 1,
        "split_queries": 5, "split_holdouts": 1, "query_scores": 5,
    }  # fmt: skip
    assert count(db, "query_scores") == count(db, "split_queries") == queries - 5
    assert db.execute("SELECT * FROM results").fetchall() == results != []
    assert db.value("PRAGMA integrity_check") == "ok" and not db.value("PRAGMA foreign_key_check")

    assert count(db, "influence") == 2 and store.recommend("a1", user="1@N00", method="hu")
    assert last_build_settings(db) == settings and store.status()["build"]["current"]


@pytest.mark.parametrize(
    "typed",
    [NAME, " zoe\u0308 leaving ", USER.lower(), "https://flickr.com/photos/77777777%40N07/"],
)
def test_a_user_may_be_named_in_several_ways(cli, store, typed):
    result = cli("forget", store.db.path, typed)
    assert "photos 300" in result.stdout and "yours to delete" in result.stderr


@pytest.mark.parametrize(
    ("typed", "code", "message"),
    [("Zoe Levin", 1, "no stored user"), ("sam", 1, "several users"), (" ", 2, "give the id")],
)
def test_a_doubtful_name_changes_nothing(cli, store, typed, code, message):
    before = store.status()
    assert message in cli("forget", store.db.path, typed, code=code).stderr
    assert store.status() == before


def test_an_unseen_id_is_barred_and_a_current_build_stays(cli, store):
    assert not any(json.loads(cli("forget", store.db.path, "5@N05", "--json").stdout).values())
    assert forgotten_among(store.db, ["5@N05", USER]) == {"5@N05"}
    assert store.status()["build"]["current"]


def test_a_build_finishes_a_forget_that_was_cut_short(store):
    with store.db.writing():
        tables.delete_user(store.db, USER)
    store.build(only="tags")
    assert files_with(store.db.path.parent) == []


def test_a_user_without_contacts_is_not_in_the_influence_that_stays(store):
    store.forget("5@N00")
    assert files_with(store.db.path.parent, ["5@N00"]) == [] and count(store.db, "influence") == 3


def test_a_build_that_fails_keeps_nothing_of_the_user(store, monkeypatch):
    monkeypatch.setattr("tagfield.api.erasing.bring_up_to_date", lambda *_: 1 / 0)
    store.forget(USER)
    assert files_with(store.db.path.parent) == [] and count(store.db, "tags") == 0


def test_no_import_brings_a_user_back(cli, db, tmp_path):
    (tmp_path / "photos.csv").write_text("photo_id,user_id,tags\n1,ann,sea\n2,bob,sky\n3,cy,sun\n")
    fill(db, [("1", "ann", 1, "sea")])
    cli("forget", db.path, "ann")
    cli("forget", db.path, "cy")
    cli("import", db.path, tmp_path / "photos.csv")
    assert db.execute("SELECT user_id FROM users").fetchall() == [("bob",)]


def test_a_pools_file_alone_brings_back_no_photo_id(cli, store, tmp_path):
    (tmp_path / "pools.csv").write_text("group_id,photo_id\ng,herphoto10\ng,p2\n")
    store.forget(USER)
    result = cli("import", store.db.path, tmp_path / "pools.csv", "--format", "pools")
    assert "skipped 1: of an unknown photo" in result.output
    assert store.db.execute("SELECT photo_id FROM pools").fetchall() == [("p1",), ("p2",)]
    assert files_with(store.db.path.parent) == []


def test_imported_files_lose_names_that_mention_the_user(cli, store, tmp_path):
    for number, name in enumerate(["77777777_N07.csv", f"{NAME.upper()}.csv", "others.csv"]):
        (tmp_path / name).write_text(f"photo_id,user_id,tags\nnew{number},1@N00,sea\n")
        cli("import", store.db.path, tmp_path / name)
    store.forget(USER)
    files = [file for (file,) in store.db.execute("SELECT file FROM imports ORDER BY id")]
    assert files == ["(removed by forget)", "(removed by forget)", "others.csv"]


@pytest.mark.parametrize("step", ["bring_up_to_date", "run_interruptibly", "mark_erased"])
def test_the_same_command_finishes_one_that_was_killed(cli, store, step):
    killed = f"""import tagfield.api.erasing
tagfield.api.erasing.{step} = lambda *_: os._exit(9)
tagfield.open(sys.argv[1]).forget(sys.argv[2])"""
    asked = {"tags": "a1", "method": "hu-cc", "k": 50}
    assert "hersonly" in str(store.recommend(**asked))
    assert upkeep.python(killed, store.db.path, NAME).returncode == 9
    with suppress(DataError):  # a program that has the old index mapped
        assert "hersonly" not in str(store.recommend(**asked))
    assert "forget has not" in cli("status", store.db.path).stdout
    command = ("recommend", store.db.path, "a1", "--method", "hu-cc", "-k", "50")
    assert "hersonly" not in cli(*command, code=int(step == "bring_up_to_date")).output
    cli("forget", store.db.path, NAME)
    assert files_with(store.db.path.parent) == [] and not store.status()["forget_unfinished"]


def test_it_waits_for_a_build_and_then_for_a_reader(store):
    notes = []
    store.reporter = tagfield.Reporter()
    store.reporter.note = notes.append
    with ThreadPoolExecutor() as threads, Database(store.db.path) as other, other.reading():
        with other.only_one("build"):
            assert count(other, "photos") == 3_000
            forgetting = threads.submit(store.forget, USER)
            wait_for(lambda: notes)
            assert "Waiting for a build" in notes[0] and other.index_folder.is_dir()
        wait_for(lambda: "finish reading" in notes[-1])
        assert count(other, "photos") == 3_000 and not forgetting.done()
    assert forgetting.result()["photos"] == 300 and files_with(store.db.path.parent) == []


def test_during_a_crawl_and_ever_after(tmp_path, monkeypatch):
    use_a_key(monkeypatch)
    (folder := tmp_path / "crawl").mkdir()
    with (
        Simulator(small_world(tmp_path / "world.db"), latency=0.05) as simulator,
        tagfield.open(folder / "store.db", create=True) as crawler,
        tagfield.open(folder / "store.db") as store,
        ThreadPoolExecutor() as threads,
    ):
        crawling = threads.submit(crawler.crawl, **crawl_settings(simulator))
        listed = "SELECT user_id, name FROM users JOIN photos USING (user_id) WHERE hop = 1"
        user, name = wait_for(lambda: store.db.execute(f"{listed} LIMIT 1").fetchall())[0]
        assert not crawling.done()
        assert store.forget(user)["photos"]
        assert crawling.result().finished
        simulator.latency = 0
        crawler.crawl(**crawl_settings(simulator, refresh=True, full=True, grow=True))
        assert count(store.db, "users") > 15 and files_with(folder, [user, name]) == []
