import json


def test_the_demo_leaves_a_store_to_explore(cli, tmp_path):
    shown = cli("demo", tmp_path).stdout
    assert "simulated" in shown and "learned" in shown and "MAP" in shown
    assert "imulated" in (tmp_path / "report.html").read_text(encoding="utf-8")
    methods = json.loads(cli("results", tmp_path / "demo.db", 1, "--json").stdout)["methods"]
    assert methods["learned"]["map"] > methods["hu"]["map"] > methods["popular"]["map"]


def test_the_demo_keeps_out_of_someone_elses_store(cli, tmp_path):
    (tmp_path / "demo.db").write_text("mine")
    assert "no demo made it" in cli("demo", tmp_path, code=1).stderr
    assert (tmp_path / "demo.db").read_text() == "mine"
