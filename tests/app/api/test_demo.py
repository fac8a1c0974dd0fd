import json
import re
import shlex
from pathlib import Path

TUTORIAL = (Path(__file__).parents[3] / "docs/tutorial.md").read_text(encoding="utf-8")


def without_figures(text):
    """Scores may differ in their last digits between machines, and so may marks and widths."""
    return " ".join(re.sub(r"-?\d\.\d+[†‡]?|--+", "", text).split())


def test_the_tutorial_runs_and_its_demo_leaves_a_store_to_explore(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rows in re.findall(r"`(\w+\.csv)`[^$]*?```csv\n(.*?)```", TUTORIAL, re.DOTALL):
        Path(name).write_text(rows, encoding="utf-8")
    printed = {}
    for line, shown in re.findall(
        r"^\$ tagfield (.*)\n((?:[^$`\n].*\n|\n)*)", TUTORIAL, re.MULTILINE
    ):
        printed[line] = cli(*shlex.split(line)).stdout
        assert without_figures(shown) in without_figures(printed[line]), line

    steps = re.findall(r"^  (?:from its|and) .*", printed["demo"], re.MULTILINE)
    from_owner, with_place, with_history = (step.count("*") for step in steps)
    assert from_owner < with_place < with_history
    assert "simulated" in printed["demo"]
    assert "imulated" in Path("tagfield-demo/report.html").read_text(encoding="utf-8")
    methods = json.loads(cli("results", "tagfield-demo/demo.db", 1, "--json").stdout)["methods"]
    assert methods["learned"]["map"] > methods["hu"]["map"] > methods["popular"]["map"]


def test_the_demo_keeps_out_of_someone_elses_store(cli, tmp_path):
    (tmp_path / "demo.db").write_text("mine")
    assert "no demo made it" in cli("demo", tmp_path, code=1).stderr
    assert (tmp_path / "demo.db").read_text() == "mine"
