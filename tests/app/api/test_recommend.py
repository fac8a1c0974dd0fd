"""`recommend` on the command line, and where settings come from."""

import json

import pandas as pd
import pytest
from stores import fill

import tagfield
from tagfield.db import untagged
from tagfield.recommender.models import fit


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


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"latitude": 44}, "both a latitude and a longitude"),
        ({"latitude": -122.3, "longitude": 47.6}, "latitude = -122.3"),
        ({"history": ["sea"]}, "a photo is a dict"),
        ({"history": [{"tags": "sea sky"}]}, "give a list"),
        ({"history": [{}] * 10_001}, "at most 10000"),
    ],
)
def test_a_wrong_query_says_why(path, query, cause):
    with tagfield.open(path) as store, pytest.raises(tagfield.TagfieldError, match=cause):
        store.recommend(**query)


def test_a_data_frames_row_is_a_query():
    frame = pd.DataFrame({"item": [7, None], "user": pd.array([None, "bo"], "string")})
    queries = [tagfield.Query.model_validate(dict(row)) for _, row in frame.iterrows()]
    assert [(query.item, query.user) for query in queries] == [("7", None), (None, "bo")]


def test_untagged_photos_get_suggestions_as_of_their_upload(db, path, cli, monkeypatch):
    monkeypatch.setattr(untagged, "PHOTOS_PER_READ", 2)
    fill(db, [("=4", "007", 15, ""), ("5", "007", 25, "geo:lat=1"), ("6", "bo", 1, "")])
    flags = "recommend", path, "--untagged", "--method", "hu-pt", "-k", 2
    assert cli(*flags, "--min-score", 1).stdout.splitlines() == [
        "photo_id,user_id,rank,tag,label,score",
        "'=4,007,1,sea,sea,1.0",
        "'=4,007,2,sky,sky,1.0",
        "5,007,1,sea,sea,1.0",
        "5,007,2,boat,boat,1.0",
    ]
    assert json.loads(cli(*flags, "--json", "--user", "bo").stdout) == {
        "id": "6",
        "user": "bo",
        "tags": [],
    }
    assert "no user 'al'" in cli(*flags, "--user", "al", code=1).stderr
    assert "give only --user" in cli(*flags, "--title", "x", code=2).stderr
    with tagfield.open(path) as store:
        assert [photo.photo_id for photo in store.recommend_untagged()] == ["=4", "5", "6"]


def test_a_method_that_trains_answers_from_a_read_only_store(path, monkeypatch):
    files = sorted(path.parent.rglob("*"))
    monkeypatch.setattr("os.access", lambda *_, **__: False)
    with tagfield.open(path) as store:
        assert store.recommend(user="007", method="rste")
    assert sorted(path.parent.rglob("*")) == files


def test_a_model_fitted_beside_forget_is_not_kept(path, monkeypatch):
    def fit_while_forgetting(model, reporter):
        with tagfield.open(path) as other:
            other.forget("bo")
        return fit(model, reporter)

    monkeypatch.setattr("tagfield.recommender.models.fit", fit_while_forgetting)
    with tagfield.open(path) as store:
        store.recommend(user="007", method="rste")
        assert not [*store.db.index_folder.glob("model*")]
