"""The manual against the product."""

import re
import runpy
import shlex
import tomllib
from pathlib import Path

import click
import pytest

import tagfield
from tagfield.cli import COMMANDS, main
from tagfield.recommender.registry import Methods
from tagfield.simulator.server import Simulator
from tagfield.simulator.world import write_world
from tagfield.simulator.world_settings import WorldSettings

ROOT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}
MANUAL = "\n".join(PAGES.values())


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def flags_of(name):
    parameters = main.get_command(None, name).params
    return [[*p.opts, *p.secondary_opts] for p in parameters if isinstance(p, click.Option)]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_flag_is_documented(name, cli):
    assert f"`{name}`" in PAGES[ROOT / "docs/settings.md"]
    assert main.get_command(None, name).help and name in cli(name, "--help").stdout
    assert [names for names in flags_of(name) if not any(flag in MANUAL for flag in names)] == []


def test_examples_use_real_commands_and_flags():
    shell = "".join(blocks(MANUAL, "(?:sh|console|bash)")).replace("\\\n", " ")
    examples = re.findall(r"^(?:\$ )?tagfield (\w.*)", shell, re.MULTILINE)
    assert len(examples) > 30
    for name, *words in (shlex.split(example, comments=True) for example in examples):
        known = {"--help"}.union(*flags_of(name))
        assert {word.split("=")[0] for word in words if word.startswith("--")} <= known, name


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            path = (page.parent / target).resolve() if target else page
            assert path.exists(), (page.name, target)
            headings = re.findall(r"^#+ (.*)", PAGES.get(path, ""), re.MULTILINE)
            anchors = {
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            }
            assert not anchor or anchor in anchors, (page.name, target, anchor)


def test_the_references_follow_the_code():
    for path, text in runpy.run_path(ROOT / "docs/reference/generate.py")["pages"]().items():
        assert path.read_text(encoding="utf-8") == text, "run `make generate`"


def test_every_page_is_listed():
    listed = re.findall(r"\]\((docs/[^)#]*md)", PAGES[ROOT / "README.md"])
    assert {ROOT / page for page in listed} == {*ROOT.glob("docs/**/*.md")}


def test_example_methods_are_valid():
    methods = Methods()
    for block in blocks(PAGES[ROOT / "docs/own-methods.md"], "toml"):
        for name, table in tomllib.loads(block)["methods"].items():
            methods.define(name, table)
    assert set(methods.tree("mine")) == {"mine", "hu-cc", "bll", "close-friends"}


def test_python_examples_run(db, tmp_path, monkeypatch):
    write_world(db, WorldSettings.of(users=60, contacts=300, photos=1500, groups=0, max_photos=100))
    tagfield.Store(db).export(tmp_path / "start")
    monkeypatch.chdir(tmp_path / "start")
    monkeypatch.setenv("FLICKR_API_KEY", "simulated")
    monkeypatch.setenv("FLICKR_API_SECRET", "simulated")
    with Simulator(db.path) as flickr:
        names = {"api_url": flickr.url, "seed": flickr.suggested_seed()}
        for block in blocks(PAGES[ROOT / "docs/python.md"], "python"):
            exec(block, names)
    assert all(names["answers"]) and names["summary"].photos > 0
