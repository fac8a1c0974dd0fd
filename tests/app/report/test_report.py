import json
import re
import shutil
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from pages import NAMES, awkward_store
from stores import fill

import tagfield
from tagfield.config.report import ReportSettings
from tagfield.db.crawl.state import add_seed, remember
from tagfield.db.overview import evaluation_outlines
from tagfield.db.provenance import mark_simulated
from tagfield.db.stages import finished_stages
from tagfield.etl.pseudonyms import Pseudonyms
from tagfield.report.blocks import Gap
from tagfield.report.diagnostics import calibration_chart, sources_chart
from tagfield.report.evaluation import evaluation_section
from tagfield.report.figures import inline_svgs
from tagfield.report.history import comparable_series, stretches
from tagfield.report.maps import Frame, cells
from tagfield.report.network import shortened
from tagfield.report.photos import photos_section
from tagfield.report.source import Source

KEY = "sixteen letters or more"
FIGURE = r'<figure class="card" id="(.*?)">(.*?)</figure>'


def words(page):
    return " ".join(unescape(re.sub(r"<style.*?</style>|<[^>]*>", " ", page, flags=re.S)).split())


def report_of(cli, path, *flags):
    page = path.with_suffix(".html")
    assert cli("report", path, "-o", page, *flags).stdout.strip() == str(page)
    return page.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def evaluated(tmp_path_factory):
    """The papers' presets, and then a smaller evaluation."""
    folder = tmp_path_factory.mktemp("report")
    path = awkward_store(folder / "secretstore.db")
    (folder / "secretfile.csv").write_text("photo_id,user_id,tags\nx,ann@N01,sea sun\n")
    with tagfield.open(path) as store:
        store.import_files(folder / "secretfile.csv")
        with store.db.writing():
            add_seed(store.db, "secretseed", "ann@N01")
            mark_simulated(store.db)
            scope = {"hops": 2, "since": 0, "search_text": "secrettext", "search_box": [-68.2345]}
            remember(store.db, scope=scope, api_url="http://me:pw@localhost/")
        store.build(only=("cooccurrence", "influence"), stop_tag="secrettag", random_seed=4321)
        store.evaluate(preset=("hu", "rae"))
        store.evaluate(method=("hu", "popular"))
    return path


@pytest.fixture(scope="module")
def page(cli, evaluated):
    return report_of(cli, evaluated, "--figures", evaluated.parent / "figures")


def test_it_shows_the_numbers_of_the_store(page, evaluated):
    text = words(page)
    with tagfield.open(evaluated) as store:
        influence, scores = store.influence(1), store.results()[-1].summary
    assert "Users 6 258,869 Contacts 10 1,170,408 Photos 121" in text
    # Each user's 20 photos have 20 different tag sets, so none repeats.
    assert " 0% of tagged photos repeat" in text
    assert f"σ = {influence.sigma:.4g}" in text
    assert f"1 {NAMES['ann@N01']} ann@N01 {influence.users[0].potential:#.4g} 1 5 21" in text
    assert f"hu {scores['methods']['hu']['mrr']:.4f}" in text
    assert "{:.3f} to {:.3f}".format(*scores["intervals"]["hu"]["map"]) in text
    for fact in ("random seed 4321", f"version {tagfield.__version__}", "seeds ann@N01"):
        assert fact in text
    assert "Simulated data" in text
    assert "not endorsed" in text
    assert "me:pw" not in page


def test_the_papers_charts_come_from_the_newest_evaluation_that_has_them(page):
    figures = dict(re.findall(FIGURE, page, re.S))
    papers = [f"hu-figure-{n}" for n in "5678"]
    papers += [f"rae-figure-{n}" for n in ("5a", "5b", "5c", "6a", "6b")]
    assert all("Evaluation 1," in figures[name] for name in papers)
    settings = words(page.partition('<section id="settings">')[2])
    assert re.search("Evaluation 2 .* methods hu, popular .*Evaluation 1 .* given 2", settings)
    assert "hu-cc 1, 2 " in settings
    assert "Evaluation 2, under the temporal protocol" in page
    assert "2 evaluations with the same settings" in figures["history-1"]


def test_saved_figures_keep_text_as_text(page, evaluated):
    files = {file.stem: file for file in (evaluated.parent / "figures").iterdir()}
    assert set(files) == set(re.findall(r'<figure class="card" id="(.*?)"', page))
    texts = {
        name: set(ElementTree.parse(file).getroot().itertext()) for name, file in files.items()
    }
    assert all("Simulated data" in shown for shown in texts.values())
    assert '@top-center { content: "Simulated data"' in page
    assert {"東京の写真家", "مصور الصحراء", "</text></svg>…"} <= texts["influence-network"]
    assert any(text.startswith("Élodie $x^$") for text in texts["influence-network"])


def test_a_pseudonymous_report_names_nobody(cli, evaluated, tmp_path):
    flags = ["--pseudonymous", "--pseudonym-key", KEY, "--figures", tmp_path, "--evaluation", 1]
    page = report_of(cli, evaluated, *flags, "--figure-format", "pdf")
    secrets = [*NAMES, "onerror", "東京", "مصور", "lodie", "a title", "club", "secret", KEY, "68.2"]
    assert [secret for secret in secrets if secret in words(page)] == []
    assert not any(secret in re.sub('base64,[^"]*', "", page) for secret in secrets[:-1])
    assert all(Pseudonyms(KEY)(user) in page for user in NAMES)
    assert "Evaluation 2" not in page
    assert (tmp_path / "hu-figure-2.pdf").read_bytes().startswith(b"%PDF")


def test_an_empty_store_says_which_commands_fill_it(cli, db):
    text = words(report_of(cli, db.path))
    for command in ("crawl", "import", "build", "evaluate"):
        assert f"tagfield {command}" in text


def test_it_never_builds(cli, tmp_path):
    path = awkward_store(tmp_path / "store.db")
    text = words(report_of(cli, path))
    assert "No tags have been counted. tagfield build" in text
    assert "Median 2, mean 1.7, most 2, among the 6 users" in text
    with tagfield.open(path) as store:
        assert not finished_stages(store.db)


def test_a_store_without_dates_or_contacts(cli, db):
    photos = [(f"p{n}", f"u{n % 2}", None, f"a b c t{n // 2 % 5}") for n in range(20)]
    fill(db, photos)
    cli("evaluate", db.path, "--preset", "hu-figure-5", "--preset", "rae-figure-5c")
    fill(db, [("late", "u0", None, "a")])
    text = words(report_of(cli, db.path))
    assert "50% of tagged photos repeat" in text
    assert "under the latest protocol" in text
    assert "The store had no contacts." in text
    assert "The store had no groups." in text
    assert "The store has changed since the figures" in text
    assert re.search(r"Evaluation 1 \(.*?\) is of older data", text)
    assert re.search(r"Best MAP, \S+.*? \(older data\)", text)
    assert "The store has no places, no dates taken, no licences" in text

    cli("build", db.path, "--only", "tags", "--min-tags", 9)
    assert "No photo meets the minimums" in words(report_of(cli, db.path))

    shutil.rmtree(db.index_folder)
    assert "cannot be read. tagfield build" in words(report_of(cli, db.path))


def test_a_slip_in_the_output_name_loses_nothing(cli, db, tmp_path):
    data, link = tmp_path / "photos.csv", tmp_path / "link.html"
    data.write_text("photo_id\n")
    link.symlink_to(db.path)
    for target, cause in ((db.path, "store"), (link, "store"), (data, "page"), (tmp_path, "file")):
        assert cause in cli("report", db.path, "-o", target, code=2).stderr
    assert data.read_text() == "photo_id\n"
    assert "no evaluation 9" in cli("report", db.path, "--evaluation", 9, code=1).stderr


def test_history_joins_only_comparable_runs(evaluated):
    with tagfield.open(evaluated) as store:
        original = json.dumps(evaluation_outlines(store.db)[-1])
    runs = [json.loads(original) | {"id": number} for number in range(7)]
    runs[1]["settings"]["split"]["given"] += 1
    runs[2]["settings"]["build"]["min_users"] += 1
    for run in runs[4:]:
        run["settings"]["methods"]["hu-sc"]["community_size"] += 1  # a part of a part of `hu`
    runs[6]["lacks"]["hu"] = "no contacts"

    def ids(groups):
        return [[run["id"] for run in group] for group in groups]

    series = comparable_series(runs)
    assert ids(series) == [[0, 3, 4, 5, 6], [2], [1]]
    assert ids(stretches(series[0], "hu")) == [[0, 3], [4, 5], [6]]
    assert ids(stretches(series[0], "popular")) == [[0, 3, 4, 5, 6]]


def test_labels_are_cut_by_their_width():
    assert shortened("a" * 14) == "a" * 14
    assert shortened("a" * 15) == "a" * 13 + "…"
    assert shortened("写" * 14) == "写" * 8 + "…"


@pytest.fixture
def small(tmp_path):
    with tagfield.open(awkward_store(tmp_path / "store.db")) as store:
        with store.db.writing():
            store.db.execute("UPDATE photos SET latitude = NULL, taken = NULL, license = NULL")
        store.build(only="influence")
    return tmp_path / "store.db"


def test_a_report_replaces_an_earlier_ones_figures_and_nothing_else(cli, small, tmp_path):
    folder = tmp_path / "figures"
    report_of(cli, small, "--figures", folder)
    (folder / "map.svg").write_text("<svg>mine</svg>")
    shutil.copy(folder / "influence-network.svg", folder / "final.svg")
    flags = ["--figures", folder, "--pseudonymous", "--figure-format", "pdf"]
    assert "final.svg" in cli("report", small, "-o", tmp_path / "r.html", *flags, code=1).stderr

    (folder / "final.svg").unlink()
    report_of(cli, small, *flags)
    assert [file.name for file in folder.glob("*.svg")] == ["map.svg"]
    assert (folder / "influence-network.pdf").exists()
    assert "pseudonymous" in cli("report", small, "-o", folder / "r.html", code=1).stderr

    (folder / "hu-figure-2.svg").write_text("<svg>mine</svg>")
    refusal = cli("report", small, "-o", tmp_path / "r.html", "--figures", folder, code=1).stderr
    assert "no report wrote it" in refusal
    assert (folder / "hu-figure-2.svg").read_text() == "<svg>mine</svg>"


def test_only_a_pseudonymous_report_is_more_readable_than_its_store(cli, small, tmp_path):
    def modes(name, *flags):
        cli("report", small, "-o", tmp_path / name / "r.html", "--figures", tmp_path / name, *flags)
        return {file.stat().st_mode for file in (tmp_path / name).iterdir()}

    (usual := tmp_path / "usual").touch()
    small.chmod(0o600)
    assert modes("real") == {small.stat().st_mode}
    assert modes("shared", "--pseudonymous") == {usual.stat().st_mode}


def charts_of(section):
    return {chart.name: chart for chart in section.charts}


def test_places_dates_and_licences_are_counted(page):
    figures = {name: words(html) for name, html in re.findall(FIGURE, page, re.S)}
    assert "100 photos with a place" in figures["map"]
    assert "50 photos with a place" in figures["map-detail"]
    assert "100 photos with a date taken" in figures["taken-by-year"]
    assert "The most, 100%, were taken in March" in figures["taken-by-month"]
    assert (
        "All rights reserved CC BY 2.0 United States government work 34 33 33"
        in figures["licences"]
    )


def test_a_pseudonymous_map_depends_on_no_exact_place(db):
    fill(db, [(f"p{n}", "ann", n, "sea") for n in range(5)])

    def drawn(latitude, pseudonymous):
        with db.writing():
            db.execute("UPDATE photos SET latitude = ? + id / 1e3, longitude = 7", (latitude,))
        section = photos_section(Source(db, ReportSettings(pseudonymous=pseudonymous)))
        return [(chart.caption, inline_svgs(chart)) for chart in section.charts]

    assert drawn(44.31, True) == drawn(44.33, True) != drawn(45.33, True)
    assert drawn(44.31, False) != drawn(44.33, False)


@pytest.mark.parametrize(
    "places", [[(7, 44)], [(180, 90), (-180, -90)], [(179.9, -17), (-179.9, -17)], [(0, 90)] * 2]
)
def test_a_map_holds_places_at_the_ends_of_the_world(places):
    places = np.array(places, float)
    assert cells(Frame.around(places, 0.002), places)[1].sum() == len(places)


def test_a_stray_place_does_not_shrink_the_map():
    places = np.vstack([np.random.default_rng(0).uniform(44, 45, (999, 2)), [(-170, -60)]])
    assert cells(Frame.around(places, 0.002), places)[1].sum() == 999


@pytest.fixture(scope="module")
def ablated(tmp_path_factory):
    """Each user turns to new tags after the cut, which only their history can tell."""
    with tagfield.open(tmp_path_factory.mktemp("ablated") / "store.db", create=True) as store:
        tags = [
            f"a b c t{n}" if n < 160 else f"x{n % 4} y{n % 4} z{n % 4} t{n}" for n in range(200)
        ]
        fill(store.db, [(f"p{n}", f"u{n % 4}", 10**9 + n, tags[n]) for n in range(200)])
        for without in ((), "history"):
            store.evaluate(protocol="replay", method=("rae", "hu-pc"), without=without)
        yield store


def test_charts_carry_the_tables_qualifiers(ablated):
    def texts(**settings):
        section = evaluation_section(Source(ablated.db, ReportSettings(**settings)))
        return [words(inline_svgs(charts_of(section)[name])) for name in ("methods", "differences")]

    assert all("rae, no groups" in text and "without" not in text for text in texts())
    assert all("rae, no groups, without history" in text for text in texts(evaluation=2))


def test_the_chart_of_methods_says_which_had_further_inputs(ablated):
    section = evaluation_section(Source(ablated.db, ReportSettings()))
    assert "had history" in charts_of(section)["methods"].caption


def test_what_a_source_adds_is_what_withholding_it_loses(ablated):
    whole, without = (result.summary["methods"] for result in ablated.results())
    best = max(whole, key=lambda name: whole[name]["map"])
    gain = whole[best]["map"] - without[best]["map"]
    assert gain > 0.1
    chart = sources_chart(Source(ablated.db, ReportSettings()))
    assert f"history {gain:+.3f}" in words(inline_svgs(chart))
    assert "replay" in chart.title
    assert isinstance(sources_chart(Source(ablated.db, ReportSettings(evaluation=1))), Gap)


def test_calibration_is_drawn_from_the_stored_bins(ablated):
    source = Source(ablated.db, ReportSettings())
    assert isinstance(calibration_chart(source), Gap)
    bins = [{"score": 0.1, "used": 0.2, "count": 50}, {"score": 0.9, "used": 0, "count": 1}]
    source.shown["calibration"] = {"rae": {"error": 0.0123, "bins": bins}}
    calibration_chart(source).draw(axes := Figure().add_subplot())
    assert axes.lines[-1].get_xydata().tolist() == [[0.1, 0.2]]
    assert axes.lines[-1].get_label() == "rae, no groups (error 0.012)"


def test_buckets_that_divide_equal_users_are_not_shown(ablated):
    def gaps(labels):
        source = Source(ablated.db, ReportSettings())
        part = source.shown["breakdowns"]["photos"][0]
        source.shown["breakdowns"]["photos"] = [part | {"label": label} for label in labels]
        blocks = [block for row in evaluation_section(source).rows for block in row.blocks]
        return [b.title for b in blocks if isinstance(b, Gap) and "equal counts" in b.text]

    assert gaps(["1: 0 to 0", "2: 1 to 9"]) == []
    assert gaps(["1: 0 to 0", "2: 0 to 9"]) == ["By the user's training photos"]


@pytest.mark.parametrize("metric", ["ndcg@7", "coverage@5"])
def test_any_metric_can_lead(ablated, metric):
    section = evaluation_section(Source(ablated.db, ReportSettings(metric=metric)))
    best = max(one[metric] for one in ablated.results(metric=metric)[0].summary["methods"].values())
    assert list(section.headlines.values()) == [f"{best:.3f}"]
