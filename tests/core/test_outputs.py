import pytest

from tagfield.core.errors import DataError
from tagfield.core.outputs import refuse_mixing, replacing


def names(folder):
    return sorted(str(file.relative_to(folder)) for file in folder.rglob("*"))


def test_files_arrive_together_and_the_earlier_ones_go(tmp_path):
    for name in ("old.csv", "mine.txt"):
        (tmp_path / name).touch()
    with replacing(tmp_path, ["old.csv"]) as draft:
        (draft / "part").mkdir()
        (draft / "part/new.csv").touch()
        assert (tmp_path / "old.csv").exists()
    assert names(tmp_path) == ["mine.txt", "part", "part/new.csv"]


def test_a_failure_leaves_nothing(tmp_path):
    with pytest.raises(KeyError), replacing(tmp_path / "out") as draft:
        (draft / "half.csv").touch()
        raise KeyError
    assert names(tmp_path) == []


def test_a_dead_draft_goes_and_a_running_one_stays(tmp_path):
    for name in (".export-k1lled_x/a.csv", ".export-settings/a.toml", ".export-old/a.csv"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    with replacing(tmp_path) as slow:
        (slow / "slow.csv").touch()
        with replacing(tmp_path) as quick:
            (quick / "quick.csv").touch()
    kept = [".export-old/a.csv", ".export-settings/a.toml", "quick.csv", "slow.csv"]
    assert [name for name in names(tmp_path) if (tmp_path / name).is_file()] == kept
    assert not (tmp_path / ".export-k1lled_x").exists()


def test_a_file_is_no_more_open_than_the_store_or_the_file_it_replaces(tmp_path):
    store, old = tmp_path / "store.db", tmp_path / "old.csv"
    store.touch(0o440)
    old.touch(0o600)
    with replacing(tmp_path, like=store) as draft:
        for name in ("old.csv", "new.csv"):
            (draft / name).touch()
            (draft / name).chmod(0o666)
    assert old.stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "new.csv").stat().st_mode & 0o777 == 0o640


def test_new_folders_are_no_more_open_than_the_store(tmp_path):
    (store := tmp_path / "store.db").touch(0o600)
    with replacing(tmp_path / "out", like=store) as draft:
        (draft / "split").mkdir()
        (draft / "split" / "test.csv").touch()
    assert [path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")] == [0] * 4


@pytest.mark.parametrize(
    ("name", "text", "refused"),
    [
        ("datasheet.md", "# tagfield data sheet\n", [True]),
        ("datasheet.md", "# tagfield data sheet\n## Pseudonyms\n", [False]),
        ("datasheet.md", "# My own\n", []),
        ("a.html", "<title>a.db · tagfield report</title>", [True]),
        ("a.html", "<title>Pseudonymous data · tagfield report</title>", []),
        ("renamed.pdf", f"{' ' * 99_999}/Creator (tagfield figure)", [True]),
        ("map.svg", "tagfield figure, pseudonymous", [False]),
        ("influence-network.svg", "", [True]),
        ("logo.svg", "<svg/>", []),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_real_ids_stay_apart_from_pseudonyms(tmp_path, name, text, refused):
    (tmp_path / name).write_text(text)
    for pseudonymous in (True, False):
        refuse_mixing(tmp_path, pseudonymous=pseudonymous, replaced=[name])
        if pseudonymous in refused:
            with pytest.raises(DataError, match=name):
                refuse_mixing(tmp_path, pseudonymous=pseudonymous)
        else:
            refuse_mixing(tmp_path, pseudonymous=pseudonymous)


def test_a_folder_is_shared_with_all_below_it(tmp_path):
    (inner := tmp_path / "inner").mkdir()
    (inner / "datasheet.md").write_text("# tagfield data sheet\n")
    with pytest.raises(DataError, match="real ids"):
        refuse_mixing(tmp_path, pseudonymous=True)
    (inner / "datasheet.md").write_text("# tagfield data sheet\n## Pseudonyms\n")
    refuse_mixing(tmp_path, pseudonymous=False)
    with pytest.raises(DataError, match="pseudonymous"):
        refuse_mixing(inner / "new" / "deeper", pseudonymous=False)
