"""`experiment`: one file, one command, and a paper's table."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from evaluating import folksonomy

import tagfield
from tagfield.api.experiment import experiment
from tagfield.pipeline.evaluating import Evaluator

FILE = """
title = "Trial_1"
protocols = ["latest", "no-tags"]
methods = ["hu", "votes", "hu-pt", "rae-sgc"]
seeds = [0, 1]
metrics = ["ndcg@10", "coverage@5"]
by = "near-copies"

[stores.mine]
import = ["photos.csv", "contacts.csv"]

[settings]
no-tags = { protocol = "replay", given = 0 }

[define.votes]
scorer = "vote"

[grids.votes]
m = [1, 50]

[comparisons]
"Sum beats Vote" = ["hu-cc", "hu-cc-vote"]
"""


@pytest.fixture
def file(db, tmp_path, monkeypatch):
    folksonomy(db).export(tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "data/trial.toml").write_text(FILE)
    return path


def test_it_resumes_and_its_figures_are_those_of_evaluate(file, cli, monkeypatch):
    run, runs = Evaluator.run, []

    def interrupted(evaluator):
        runs.append(evaluator.split.name)
        if len(runs) == 2:
            raise KeyboardInterrupt
        return run(evaluator)

    monkeypatch.setattr(Evaluator, "run", interrupted)
    with pytest.raises(KeyboardInterrupt):
        experiment(file)
    markdown = cli("experiment", file).stdout
    result = experiment(file)
    assert runs == ["latest-1", "latest-2", "latest-2", "replay-1", "replay-2"]
    assert result.render() + "\n" == markdown

    (made,) = Path().glob("mine-*.db")
    with tagfield.open(made) as store:
        seeds = [evaluation.summary for evaluation in store.results()[:2]]
    rows = result.to_frame().sort_index().loc["mine", "latest", "all"]
    for metric in ("ndcg@10", "coverage@5"):
        mean = np.mean([summary["methods"]["votes"][metric] for summary in seeds])
        assert rows.loc["votes", metric] == pytest.approx(mean)
    assert rows.loc["hu", "users"] < sum(summary["users"] for summary in seeds)

    recent = rows.loc["hu-pt"]
    cell = "{:.3f}‡ ({:.3f} to {:.3f})".format(*recent[["ndcg@10", "ndcg@10_low", "ndcg@10_high"]])
    assert cell in markdown and "Tuned votes: m = 50" in markdown
    assert "With no groups: rae-sgc" in markdown and "latest, near-copies: others" in markdown
    latex = result.render(format="latex")
    assert cell.replace("‡", r"$^\ddagger$") in latex and r"Trial\_1" in latex
    lines = list(csv.DictReader(io.StringIO(result.render(format="csv"))))
    assert float(lines[2]["ndcg@10"]) == recent["ndcg@10"]
    assert [line["protocol"] for line in lines if line["comparison"]] == ["latest"]


def test_changed_data_is_imported_anew(file):
    def queries(extra=""):
        head = 'protocols = ["newest"]\nmethods = ["popular"]\n[stores.a]\nimport = "few.csv"\n'
        file.write_text(head + extra)
        return experiment(file).to_frame()["queries"].item()

    rows = [f"{n},u{n // 2},sea,{2000 + n}-01-01\n" for n in range(6)]
    for count in (4, 6):
        file.with_name("few.csv").write_text("photo_id,user_id,tags,date\n" + "".join(rows[:count]))
        assert queries() == count // 2
    assert queries("import-settings = { until = 2001-12-31 }") == 1


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ('"hu-pt"', '"hu-tp"', "there is no method 'hu-tp'"),
        ("seeds", "seed", "unknown setting"),
        ("ndcg@10", "auc", "no metric 'auc'"),
        ("m = [", "mm = [", "unknown setting"),
        ("given = 0", "sets = 2", "replay protocol has no sets"),
        ('"latest"', '"lately"', "lately"),
        ("[settings]", "[settings", "line 12"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(tmp_path, cli, right, wrong, cause):
    (path := tmp_path / "trial.toml").write_text(FILE.replace(right, wrong))
    assert cause in cli("experiment", path, "--stores", tmp_path, code=2).stderr
    assert not any(tmp_path.glob("*.db"))


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[3].glob("benchmarks/*/*.toml")))
def test_the_projects_own_experiments_lack_only_their_data(path, tmp_path, cli):
    refusal = cli("experiment", path, "--data", tmp_path, "--stores", tmp_path, code=1)
    assert "name the data's folder with --data" in refusal.stderr
