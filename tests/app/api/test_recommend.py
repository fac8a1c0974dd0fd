"""`recommend` on the command line, and where settings come from."""

import json

import pytest
from stores import fill

import tagfield


@pytest.fixture
def path(db):
    photos = [
        ("1", "007", 10, "sea sky 2010"),
        ("2", "007", 20, "sea boat"),
        ("3", "bo", 30, "sea sky"),
    ]
    fill(db, photos, [("007", "bo")])
    tagfield.Store(db).build()
    return db.path


def tags(line):
    return [suggestion["tag"] for suggestion in json.loads(line)["tags"]]


def test_a_batch_gives_a_line_for_each_query(path, cli, tmp_path):
    lines = [
        {"id": 7, "user": "007", "time": 15},
        {},
        {"user": "007", "tags": [2010], "title": None},
    ]
    batch = tmp_path / "queries.jsonl"
    batch.write_text("\r\n".join(map(json.dumps, lines)) + "\r\n\r\n", encoding="utf-8-sig")
    answers = cli("recommend", path, "--batch", batch, "--method", "hu-pt").stdout.splitlines()
    assert [*map(tags, answers)] == [["sea", "sky", "2010"], [], ["sea", "boat", "sky"]]
    assert json.loads(answers[0])["id"] == 7
    piped = cli("recommend", path, "--batch", "-", "--method", "hu-pt", input=json.dumps(lines[0]))
    assert piped.stdout.splitlines() == answers[:1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{oops", "not JSON"),
        ('["sea"]', "expected an object"),
        ('{"tags": "sea sky"}', "give a list"),
        ('{"time": "last week"}', "write a date as"),
        (json.dumps({"tags": ["a"] * 1001}), "at most 1000"),
    ],
)
def test_a_bad_batch_line_is_named_before_any_answer(path, cli, line, cause):
    result = cli("recommend", path, "--batch", "-", input=f"{{}}\n{line}\n", code=1)
    assert "line 2" in result.stderr and cause in result.stderr and not result.stdout


def test_flags_beat_variables_which_beat_the_config_file(path, cli, tmp_path):
    config = tmp_path / "tagfield.toml"
    config.write_text('[recommend]\nk = 1\nmethod = "mine"\n[methods.mine]\nscorer = "popular"\n')

    def count(*flags, **env):
        return len(
            tags(cli("recommend", path, "--json", "--config", config, *flags, env=env).stdout)
        )

    assert [count(), count(TAGFIELD_K="2"), count("-k", 3, TAGFIELD_K="2")] == [1, 2, 3]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-k", "0"], "greater than or equal to 1"),
        (["--method", "huu"], "try hu"),
        (["sea", "--batch", "-"], "not both"),
        (["--config", "missing.toml"], "cannot read the config file"),
    ],
)
def test_misuse_exits_with_2(path, cli, flags, message):
    assert message in cli("recommend", path, *flags, code=2).stderr


def test_explain_names_the_community(path, cli):
    result = cli("recommend", path, "sea", "--user", "007", "--method", "hu", "--explain", "-k", 1)
    assert result.stdout.startswith("sky") and "community's photos (hu-sc): bo" in result.stdout
