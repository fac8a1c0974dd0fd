"""The index's files: whose they are, who may read them, and when they are made again."""

import shutil

import pytest
from stores import fill
from upkeep import files_with, python

import tagfield
from tagfield.db import stages
from tagfield.db.tallies import revisions

USER = "77777777@N07"
PHOTOS = [("p1", USER, 1, "sea sand"), ("p2", "bob", 2, "sea sky")]


@pytest.fixture
def store(db):
    fill(db, PHOTOS)
    store = tagfield.Store(db)
    store.build(only="cooccurrence")
    return store


def answers(store):
    return [suggestion.tag for suggestion in store.recommend("sea", method="hu-cc")]


def forget_without_a_build(path):
    code = f"""import tagfield.api.erasing
tagfield.api.erasing.bring_up_to_date = lambda *_: None
tagfield.open(sys.argv[1]).forget({USER!r})"""
    return python(code, path, obeying_permissions=True)


def modes(folder):
    return {(path.is_dir(), path.stat().st_mode & 0o777) for path in folder.rglob("*")}


@pytest.mark.parametrize(("mode", "of_folders"), [(0o600, 0o700), (0o640, 0o750), (0o664, 0o775)])
def test_all_beside_a_store_gets_its_permissions(db, tmp_path, mode, of_folders):
    db.close()
    db.path.chmod(mode)
    for lock in tmp_path.glob("*.lock"):  # an old SQLite has needed one already
        lock.unlink()
    store = tagfield.open(db.path)
    fill(store.db, PHOTOS)
    store.build(only="cooccurrence")
    store.snapshot(tmp_path / "copy.db")
    assert modes(tmp_path) == {(False, mode), (True, of_folders)}


def test_and_follows_a_later_chmod(store, tmp_path):
    store.db.path.chmod(0o600)
    tagfield.open(store.db.path)
    assert modes(tmp_path) == {(False, 0o600), (True, 0o700)}


@pytest.mark.parametrize("in_its_place", [None, "a new store", "a symlink"])
def test_forget_reaches_the_index_that_a_move_left_behind(store, tmp_path, in_its_place):
    moved = store.db.path.rename(tmp_path / "moved.db")
    if in_its_place == "a new store":
        tagfield.open(store.db.path, create=True)
    elif in_its_place == "a symlink":
        store.db.path.symlink_to(moved)
    tagfield.open(moved).forget(USER)
    assert files_with(tmp_path, [USER, "sand"]) == []
    assert answers(tagfield.open(moved)) == ["sky"]


def test_a_moved_folder_keeps_its_index_when_the_old_path_links_to_it(tmp_path):
    (old := tmp_path / "old").mkdir()
    with tagfield.open(old / "store.db", create=True) as store:
        fill(store.db, PHOTOS)
        store.build(only="cooccurrence")
    old.symlink_to(old.rename(tmp_path / "new"))
    store = tagfield.open(old / "store.db")
    store.build(only="tags", force=True)
    assert answers(store) == ["sand", "sky"]


def test_an_index_may_be_moved_and_linked_back(store, tmp_path):
    index = store.db.index_folder
    index.symlink_to(index.rename(tmp_path / "disk"))
    store.forget(USER)
    assert answers(store) == ["sky"] and files_with(tmp_path, [USER]) == []


def test_forget_names_an_index_that_it_cannot_clear(store, tmp_path):
    moved = store.db.path.rename(tmp_path / "moved.db")
    for folder in store.db.index_folder.iterdir():
        folder.chmod(0o555)
    ended = forget_without_a_build(moved)
    assert f"cannot clear {store.db.index_folder}" in ended.stderr
    assert tagfield.open(moved).status()["forget_unfinished"]


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_copy_leaves_the_original_s_index_alone(store, tmp_path, is_shared):
    copy = tagfield.open(shutil.copy(store.db.path, tmp_path / "copy.db"))
    if is_shared:
        copy.db.index_folder.symlink_to(store.db.index_folder)
    copy.forget(USER)
    assert answers(tagfield.open(store.db.path)) == ["sand", "sky"]
    store.build(only="cooccurrence", force=True)
    assert answers(copy) == ["sky"]


def test_nor_does_it_need_the_right_to_read_it(store, tmp_path):
    copy = shutil.copy(store.db.path, tmp_path / "copy.db")
    store.db.index_folder.chmod(0)
    assert forget_without_a_build(copy).returncode == 0
    store.db.index_folder.chmod(0o700)


def test_only_what_tagfield_wrote_is_deleted(db, tmp_path):
    mine = ["notes.txt", "tags-2019/a.npy", "tags-201901011200/list.txt", "run-201901011200/b.npy"]
    for name in mine:
        (path := tmp_path / "disk" / name).parent.mkdir(exist_ok=True)
        path.write_text("mine")
    db.index_folder.symlink_to(tmp_path / "disk")
    fill(db, PHOTOS)
    tagfield.Store(db).build(only="cooccurrence")
    tagfield.Store(db).forget(USER)
    assert [(tmp_path / "disk" / name).read_text() for name in mine] == ["mine"] * 4
    assert files_with(tmp_path, [USER]) == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:-1]),
        lambda path: path.write_bytes(bytes(path.stat().st_size)),
        lambda path: path.unlink(),
    ],
    ids=["cut short", "zeroed", "deleted"],
)
def test_a_plain_build_mends_a_damaged_index(store, damage):
    damage(min(store.db.index_folder.glob("cooccurrence-*/*.npy")))
    outcomes = store.build(only="cooccurrence")
    assert outcomes["tags"] == "up to date" != outcomes["cooccurrence"]
    assert answers(store) == ["sand", "sky"]


def save(db, method, inputs, **settings):
    stages.save_model(db, method, inputs, settings, lambda folder: (folder / "w").write_text("1"))


def test_a_saved_model_is_found_by_method_inputs_and_settings(db):
    inputs = revisions(db)
    save(db, "my/module:Own", inputs, a=1, b=2)
    found = stages.find_model(db, "my/module:Own", inputs, {"b": 2, "a": 1})
    assert (found.folder / "w").read_text() == "1" and found.folder.parent == db.index_folder
    assert not stages.find_model(db, "other", inputs, {"a": 1, "b": 2})
    assert not stages.find_model(db, "my/module:Own", inputs, {"a": 2, "b": 2})
    assert not stages.find_model(db, "my/module:Own", inputs | {"photos": 9}, {"a": 1, "b": 2})


def test_old_models_are_pruned(db, monkeypatch):
    monkeypatch.setattr(stages, "MAX_MODELS_PER_METHOD", 2)
    inputs = revisions(db)
    save(db, "pitf", inputs, n=0)
    for n in range(3):
        save(db, "ease", inputs, n=n)
    kept = [bool(stages.find_model(db, "ease", inputs, {"n": n})) for n in range(3)]
    assert kept == [False, True, True] and len(list(db.index_folder.iterdir())) == 3
    fill(db, PHOTOS)
    save(db, "ease", revisions(db), n=9)
    assert len(list(db.index_folder.iterdir())) == 1


def test_no_model_outlives_a_forget_even_if_it_was_still_being_fitted(store):
    inputs = revisions(store.db)
    save(store.db, "ease", inputs)
    store.forget(USER)
    save(store.db, "pitf", inputs)
    assert list(stages.finished_stages(store.db)) == ["tags", "cooccurrence"]
