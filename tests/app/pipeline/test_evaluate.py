"""`evaluate` and `results`, against trec_eval and scipy, and with no way to see the answers."""

import csv
import io
import json
import re
from collections import Counter

import numpy as np
import pytest
import pytrec_eval
from plain import random_data
from scipy import stats
from stores import fill

import tagfield
from tagfield.db.splits import load_split
from tagfield.simulator.world import write_world
from tagfield.simulator.world_settings import WorldSettings

TREC_NAMES = {
    "mrr": "recip_rank", "map": "map", "p@5": "P_5", "p@10": "P_10",
    "s@1": "success_1", "s@3": "success_3", "s@5": "success_5",
    "nDCG@10": "ndcg_cut_10", "recall@5": "recall_5", "map@10": "map_cut_10", "p@7": "P_7",
}  # fmt: skip


@pytest.fixture
def data():
    return random_data(1, users=70, photos=1500, tags=400, most_tags=9)


@pytest.fixture
def store(db, data):
    data.write(db)
    return tagfield.Store(db)


def trec_scores(folder, method):
    """Query by metric, with zeros for the queries that got no answer."""
    qrels = pytrec_eval.parse_qrel((folder / "qrels").read_text().splitlines())
    run = pytrec_eval.parse_run((folder / f"{method}.run").read_text().splitlines())
    measures = {"recip_rank", "map", "P.5,7,10", "success.1,3,5", "ndcg_cut", "recall", "map_cut"}
    scores = pytrec_eval.RelevanceEvaluator(qrels, measures)
    scores = scores.evaluate(run)
    return np.array([[scores.get(q, {}).get(m, 0) for m in TREC_NAMES.values()] for q in qrels])


def test_metrics_and_tests_equal_trec_evals_and_scipys(store, cli, tmp_path):
    flags = ["--method", "hu-pc", "--method", "rae", "--baseline", "hu", "--trec", tmp_path]
    flags += [word for metric in TREC_NAMES for word in ("--metric", metric)]
    summary = json.loads(cli("evaluate", store.db.path, *flags, "--json").stdout)
    baseline = trec_scores(tmp_path, "hu")
    users = np.array([query.user for query in load_split(store.db, summary["split"]).queries])
    assert summary["queries"] == len(baseline)

    def of_users(scores):
        return [scores[users == user].sum(axis=0) for user in np.unique(users)]

    plain = {}
    for method in ("hu-pc", "rae"):
        scores = trec_scores(tmp_path, method)
        assert summary["methods"][method] == pytest.approx(
            dict(zip(TREC_NAMES, scores.mean(0), strict=True))
        )
        plain[method] = stats.ttest_rel(of_users(scores), of_users(baseline)).pvalue
        low, high = summary["intervals"][method]["map"]
        assert low < summary["methods"][method]["map"] < high
    doubled = np.minimum(2 * np.minimum(*plain.values()), 1)  # Holm's correction, for two
    for method, p_values in plain.items():
        corrected = np.maximum(p_values, doubled).tolist()
        assert list(summary["p_values"][method].values()) == pytest.approx(corrected)


def test_an_outside_run_scores_as_the_method_that_wrote_it(store, cli, tmp_path):
    store.evaluate(method="rae", trec=tmp_path)
    run = tmp_path / "rae.run"
    run.write_text("".join(reversed(run.read_text().splitlines(keepends=True))))
    result = store.evaluate(method="rae", run=f"mine={run}").summary
    assert result["methods"]["mine"] == result["methods"]["rae"]
    wrong = cli("evaluate", store.db.path, "--protocol", "latest", "--run", f"mine={run}", code=1)
    assert "line 1" in wrong.stderr and "not from split latest-1" in wrong.stderr


@pytest.mark.parametrize(
    ("protocol", "build"),
    [
        ({"protocol": "latest"}, {}),
        ({"protocol": "temporal"}, {"min_users": 2, "min_tags": 2, "mass": "photos"}),
        ({"protocol": "hu", "test_tags": 5, "test_photos": 2, "sets": 1}, {}),
    ],
    ids=["latest", "temporal", "hu"],
)
def test_no_context_holds_a_hidden_tag(db, tmp_path, protocol, build):
    methods = ["popular", "bll", "hu-pt", "rste", "hu", "rae-pc-scc-sgc-cc"]
    write_world(
        db, WorldSettings.of(users=120, contacts=900, photos=4000, groups=10, max_photos=200)
    )
    store = tagfield.Store(db)
    store.build(only="tags", **build)

    def answers(folder, **settings):
        result = store.evaluate(split="fixed", method=methods, trec=tmp_path / folder, **settings)
        assert result.summary["lacks"] == {}, "every context has data"
        return {path.name: path.read_text() for path in (tmp_path / folder).glob("*.run")}

    before = answers("before", **protocol)
    with db.writing():
        for query in load_split(db, "fixed").queries:
            fresh = [f"fresh{query.number}x{place}" for place in range(len(query.hidden))]
            tags = "\t".join(query.given + fresh)
            db.execute("UPDATE photos SET tags = ? WHERE photo_id = ?", (tags, query.photo_id))
    after = answers("after")
    assert len(before) == len(methods) and all(before.values())
    assert [name for name in before if before[name] != after[name]] == []


def test_numbers_do_not_depend_on_threads(data, tmp_path, monkeypatch):
    def numbers(threads):
        monkeypatch.setenv("TAGFIELD_THREADS", threads)
        with tagfield.open(tmp_path / f"{threads}.db", create=True) as store:
            data.write(store.db)
            return store.evaluate(protocol="latest").summary | {"created": 0}

    assert numbers("1") == numbers("3")


def test_breakdowns_equal_plain_counts(store, data):
    summary = store.evaluate(method="hu").summary
    split = load_split(store.db, summary["split"])
    history = [photo for photo in data.photos if photo[2] <= split.cut and photo[3]]
    counts = Counter()
    for query in split.queries:
        tags, own = {*query.given, *query.hidden}, [p[3] for p in history if p[1] == query.user]
        used = set().union(*own)
        counts["known users" if own else "new users"] += 1
        counts[
            "near-copies" if any(len(tags & t) / len(tags | t) >= 0.8 for t in own) else "others"
        ] += 1
        counts["used before"] += any(tag in used for tag in query.hidden)
        counts["new to the user"] += any(tag not in used for tag in query.hidden)
    parts = [
        part
        for by in ("new-users", "near-copies", "used-before")
        for part in summary["breakdowns"][by]
    ]
    assert {part["label"]: part["queries"] for part in parts} == counts
    buckets = summary["breakdowns"]["photos"]
    photos = Counter(photo[1] for photo in history)
    counted = [photos[user] for user in {query.user for query in split.queries}]
    ranges = [map(int, bucket["label"].split()[1::2]) for bucket in buckets]
    in_range = [sum(low <= count <= high for count in counted) for low, high in ranges]
    assert [bucket["users"] for bucket in buckets] == in_range
    assert len(buckets) == 6 and sum(in_range) == len(counted), "equal counts share a bucket"
    weighted = sum(bucket["queries"] * bucket["methods"]["hu"]["map"] for bucket in buckets)
    assert weighted / summary["queries"] == pytest.approx(summary["methods"]["hu"]["map"])
    assert not any(bucket["p_values"] for bucket in buckets)


def test_a_method_without_data_is_not_scored_as_zero(db, cli, data):
    data.contacts = data.memberships = []
    data.write(db)
    flags = ["--method", "rae", "--method", "rae-sgc", "--method", "hu-sc"]
    summary = json.loads(cli("evaluate", db.path, *flags, "--json").stdout)
    assert list(summary["methods"]) == ["rae"]
    assert summary["lacks"] == {"rae": "no groups", "rae-sgc": "no groups", "hu-sc": "no contacts"}
    assert "rae, no groups" in cli("results", db.path, 1).stdout


def test_a_split_is_reused_until_the_data_changes(store, cli):
    names = [store.evaluate(method="hu").summary["split"] for _ in range(2)]
    fill(store.db, [("new", "u1", 0, "sea sky")])
    assert [*names, store.evaluate(method="hu").summary["split"]] == ["temporal-1"] * 2 + [
        "temporal-2"
    ]
    assert "have changed" in store.evaluate(method="hu", split="temporal-1").summary["notes"][0]
    assert (
        "never change"
        in cli("evaluate", store.db.path, "--split", "temporal-1", "--given", 1, code=2).stderr
    )
    assert (
        "temporal-1, temporal-2" in cli("evaluate", store.db.path, "--split", "typo", code=1).stderr
    )


def test_past_runs_are_paired_only_on_one_split(store, cli):
    store.evaluate(method="hu")
    store.evaluate(method="popular")
    store.evaluate(method="popular", protocol="latest")
    together = store.evaluate(method=["hu", "popular"]).summary
    assert store.compare(1, 2).summary["p_values"]["2:popular"] == together["p_values"]["popular"]
    assert store.compare(1, 3).summary["p_values"] == {}
    assert "nothing is paired" in cli("results", store.db.path, 1, 3).stdout
    listed = json.loads(cli("results", store.db.path, "--json").stdout)["evaluations"]
    assert [row["split"] for row in listed[:3]] == ["temporal-1", "temporal-1", "latest-1"]


def test_every_format_holds_the_same_numbers(store):
    store.define("my_method", scorer="vote")
    result = store.evaluate(method="my_method", preset=["hu", "rae"], protocol="latest")
    value = result.to_frame().loc["my_method", "map"]
    for form in ("table", "markdown", "latex"):
        text = result.render(format=form, by="new-users")
        assert f"{value:.4f}" in text and "Rae, Figure 6b" in text and "unseen in training" in text
    assert "my\\_method" in text and "‡" not in text and "ddagger" in text
    rows = list(csv.DictReader(io.StringIO(result.render(format="csv"))))
    assert [float(row["map"]) for row in rows if row["method"] == "my_method"] == [value]
    assert len({row["table"] for row in rows}) == 17
    assert len(result.to_frame(by="photos")) == 6 * len(result.to_frame())


@pytest.mark.large
def test_both_papers_protocols_at_full_size(db):
    write_world(db, WorldSettings.full_protocols())
    store = tagfield.Store(db)
    rae = store.evaluate(protocol="rae", preset="rae").summary
    assert (rae["queries"], rae["users"], rae["notes"]) == (3000, 300, [])
    assert sum(part["users"] for part in rae["presets"]["rae-figure-5c"]["parts"]) == 300
    hu = store.evaluate(protocol="hu", preset="hu-table-3").summary
    assert (hu["queries"], hu["notes"], hu["settings"]["split"]["depth"]) == (50_000, [], 10)
    assert hu["methods"]["hu-pc"]["map"] > hu["methods"]["hu-sc"]["map"] > 0


@pytest.mark.parametrize(
    ("name", "expected"),
    [("flickr-div400", 0.528), ("bibsonomy", 0.271), ("lastfm", 0.400), ("delicious", 0.243)],
)
@pytest.mark.large
def test_real_sets(shared, cli, tmp_path, name, expected):
    """`expected` is the MAP of an independent, approximate `hu` on another random split."""
    path = tmp_path / "real.db"
    cli("import", path, *(shared / "data" / name).glob("*.csv"))
    cli("build", path, "--only", "cooccurrence")
    summary = json.loads(
        cli("evaluate", path, "--protocol", "latest", "--method", "hu", "--json").stdout
    )
    assert summary["methods"]["hu"]["map"] == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(("protocol", "filtered"), [("latest", False), ("temporal", True)])
def test_an_exported_split_trains_an_equal_outside_model(store, cli, tmp_path, protocol, filtered):
    folder, outside = tmp_path / "split", tmp_path / "outside.db"
    if filtered:
        unwanted = store.db.value("SELECT tags FROM photos WHERE tags != ''").split("\t")
        store.build(only="tags", stop_tag=unwanted, min_users=4, min_tags=2)
    cli("export", store.db.path, folder, "--split", protocol)
    split = load_split(store.db, f"{protocol}-1")

    def photo_ids(name):
        with (folder / f"{name}.csv").open(encoding="utf-8-sig") as file:
            return {row["photo_id"] for row in csv.DictReader(file)}

    assert not (photo_ids("photos") | photo_ids("pools")) & {q.photo_id for q in split.queries}
    assert set() < photo_ids("validation_holdout") < photo_ids("photos")
    tables = ("photos", "users", "contacts", "memberships", "pools")
    cli("import", outside, *(folder / f"{name}.csv" for name in tables))
    cli("build", outside, "--only", "cooccurrence")
    answers = cli(
        "recommend", outside, "--batch", folder / "test.jsonl", "--method", "rae", "-k", 100
    )
    run = tmp_path / "outside.run"
    run.write_text(
        "".join(
            f"{answer['id']} Q0 {tag['tag']} {rank} {-rank} outside\n"
            for answer in map(json.loads, answers.stdout.splitlines())
            for rank, tag in enumerate(answer["tags"])
        )
    )
    methods = store.evaluate(split=split.name, method="rae", run=f"outside={run}").summary[
        "methods"
    ]
    assert methods["outside"] == methods["rae"]


def test_a_gain_that_two_users_make_gets_no_mark(store, tmp_path):
    split = load_split(store.db, store.evaluate(method="hu").summary["split"])
    busiest = {user for user, _ in Counter(q.user for q in split.queries).most_common(2)}
    runs = {"none": set(), "two": busiest, "all": {q.user for q in split.queries}}
    for name, helped in runs.items():
        (tmp_path / name).write_text(
            "".join(
                f"{split.name}.{q.number} Q0 {q.hidden[0] if q.user in helped else 'x'} 1 1 run\n"
                for q in split.queries
            )
        )
    result = store.evaluate(
        method="hu", run={name: tmp_path / name for name in runs}, baseline="none"
    )
    two = result.to_frame().loc["two"]
    assert two["mrr_p"] > 0.05 and two["mrr_difference_low"] == 0
    text = result.render(by="near-copies", metric="mrr")
    marks = re.findall(r"^(two|all) +[\d.]+(\S*)", text, re.MULTILINE)
    assert marks == [("two", ""), ("all", "‡")] * 2


def test_a_splits_queries_never_lie_beside_their_answers(store, tmp_path):
    folder = tmp_path / "out"
    store.export(folder, split="latest")
    store.export(folder)
    assert not [*folder.glob("*.jsonl"), *folder.glob("*.qrels")]
    with pytest.raises(tagfield.TagfieldError, match=r"photos\.csv holds other photos"):
        store.export(folder, split="latest", format="parquet")
    for form in ("csv", "parquet", "graphml"):
        store.export(folder, format=form, split=None if form == "graphml" else "latest")
    assert {"photos.csv", "photos.parquet", "test.jsonl"} <= {f.name for f in folder.iterdir()}
