"""Slips in arguments and side files get a message, never a traceback or a silent misreading."""

import json
from datetime import date, datetime

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from plain import random_data
from stores import fill

import tagfield
from tagfield.config.settings import last_unix_second, unix_seconds
from tagfield.core.errors import SettingsError


@pytest.fixture
def store(db):
    random_data(1, users=12, photos=200, tags=40, most_tags=9).write(db)
    store = tagfield.Store(db)
    store.build(only="cooccurrence")
    return store


def test_wrong_arguments_raise_the_base_exception(store):
    def scored_by(scorer):
        store.define("mine", scorer=scorer)
        return store.recommend(method="mine")

    calls = [
        lambda: tagfield.open(None),
        lambda: tagfield.open("a\0b"),
        lambda: tagfield.open(store.db.path, reporter=print),
        lambda: tagfield.Query(tags=5),
        lambda: tagfield.topological_potential([(1, 2)]),
        lambda: tagfield.topological_potential(nx.path_graph(3), reporter=None),
        lambda: store.import_files(["photos.csv"]),
        lambda: store.export(None),
        lambda: store.recommend(5),
        lambda: store.recommend_many(None),
        lambda: store.recommend_many(["sea"]),
        lambda: store.influence("3"),
        lambda: store.define(None, scorer="sum"),
        lambda: store.compare([1, 2]),
        lambda: store.forget(None),
        lambda: scored_by(lambda context, query: {"sea": "high"}),
        lambda: scored_by(lambda context, query: {1: 1.0}),
        lambda: scored_by(lambda context, query: 1 / 0),
    ]
    for call in calls:
        with pytest.raises(SettingsError):
            call()


def test_a_query_may_have_an_id_and_gaps():
    row = {"id": 3, "user": float("nan"), "tags": None, "title": float("nan"), "time": 15.5}
    assert tagfield.Query(**row) == tagfield.Query(time=15)
    assert tagfield.Query(user=np.int64(12), time=pd.NaT) == tagfield.Query(user="12")


@pytest.mark.parametrize("moment", [1300000000, 1300000000.5, 1300000000123, "1300000000123"])
def test_times_may_be_fractions_or_milliseconds(moment):
    assert unix_seconds(moment) == 1300000000


@pytest.mark.parametrize(
    ("moment", "second"),
    [("2010-07-31", 86_399), ("20100731", 86_399), (date(2010, 7, 31), 86_399),
     ("2010-07-31T00:00", 0), (datetime(2010, 7, 31), 0), ("1280534400", 0), (1280534400, 0)],
)  # fmt: skip
def test_a_bare_end_date_includes_its_day(moment, second):
    assert last_unix_second(moment) == 1280534400 + second


@pytest.mark.parametrize(
    "arguments",
    [
        "export a.db out --format csv --format=parquet",
        "import a.db a.csv --since 2010-01-01 --since 2011-01-01",
        "recommend a.db -k 1 -k 2",
        "crawl a.db --refresh --no-refresh --api-url http://127.0.0.1:9",
        "simulate a.db --port 1 --port 2",
    ],
)
def test_a_repeated_flag_is_named(cli, arguments):
    flag = next(word for word in arguments.split() if word.startswith("-"))
    assert f"{flag} takes one value" in cli(*arguments.split(), code=2).stderr


def test_a_config_key_in_both_spellings_is_named(db, cli, tmp_path):
    (config := tmp_path / "config.toml").write_text("[build]\nmin-tags = 2\nmin_tags = 3")
    assert "min-tags twice" in cli("build", db.path, "--config", config, code=2).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_piped_batch_is_decoded_like_a_file(store, cli, encoding):
    piped = '{"id": "été"}\r\n'.encode(encoding)
    result = cli("recommend", store.db.path, "--batch", "-", "--method", "hu", input=piped)
    assert json.loads(result.stdout)["id"] == "été"


def test_tags_typed_as_one_argument_are_pointed_out(store, cli):
    assert "no tag sunsea" in cli("recommend", store.db.path, "sun, sea", "--method", "hu").stderr


def test_a_stop_list_on_one_line_is_refused(store, cli, tmp_path):
    (stop_list := tmp_path / "stop.txt").write_text("instagram,\nsquare, iphoneography\n")
    assert "line 2" in cli("build", store.db.path, "--stop-list", stop_list, code=1).stderr


def test_a_short_key_is_not_quoted(db, cli, tmp_path):
    flags = ["--pseudonymous", "--pseudonym-key", "hush"]
    message = cli("export", db.path, tmp_path, *flags, code=2).stderr
    assert "too short" in message and "hush" not in message


def test_a_split_cannot_take_another_protocols_name(store):
    with pytest.raises(SettingsError, match="two protocols"):
        store.evaluate(split="hu", protocol="latest")


def test_a_failed_protocol_is_not_its_own_remedy(store):
    with pytest.raises(tagfield.TagfieldError, match="with its default settings"):
        store.evaluate(cut="2100-01-01")


def test_a_runs_unanswered_queries_are_counted(store, tmp_path):
    (run := tmp_path / "mine.run").write_text("latest-1.1 Q0 sea 1 1 mine\n")
    result = store.evaluate(split="latest", method="popular", run={"mine": run})
    assert f"no answer to {result.summary['queries'] - 1} of the queries" in result.render()


def test_presets_print_an_interval(store, cli):
    result = store.evaluate(preset="hu-table-2", protocol="latest")
    low, high = result.summary["intervals"]["hu-cc"]["mrr"]
    assert "MRR, 95%" in result.render() and f"{low:.3f} to {high:.3f}" in result.render()
    assert "one evaluation" in cli("results", store.db.path, 1, 1, "--by", "photos", code=2).stderr


def test_missing_dates_are_noted(db):
    fill(db, [(f"p{n}", "ann", n if n > 2 else None, f"a b c t{n}") for n in range(10)])
    assert "without a date (3 of 10)" in tagfield.Store(db).evaluate(method="popular").render()
