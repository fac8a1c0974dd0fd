"""The report and the suggestions page, in headless Chromium."""

import shutil

import pytest
from pages import NAMES, awkward_store, serving
from playwright.sync_api import expect, sync_playwright
from upkeep import crawl_settings, small_world, use_a_key

import tagfield
from tagfield.db.crawl.state import marked_running
from tagfield.simulator.server import Simulator

QUIET = (
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
)  # fmt: skip
PATIENCE = 90_000  # milliseconds: a first suggestion may have to compile its kernels
INJECTED = "body img, body b, body i"

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def page(browser):
    errors = []
    with browser.new_page() as opened:
        opened.set_default_timeout(PATIENCE)
        opened.on("pageerror", lambda error: errors.append(error))
        yield opened
    assert errors == []


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with tagfield.open(awkward_store(tmp_path_factory.mktemp("pages") / "<b>s.db")) as opened:
        opened.build(only=("cooccurrence", "influence"))
        yield opened


@pytest.fixture(scope="module")
def client(store):
    with serving(store.db.path) as running:
        yield running


def assert_it_fits(page):
    for width in (1280, 760, 340):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_report_opens_offline_and_keeps_text_as_text(page, store, tmp_path):
    store.evaluate(method=("hu", "popular"))
    address, requests = store.report(tmp_path / "report.html").as_uri(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    assert requests == [address]
    assert page.locator(f"{INJECTED}, script").count() == 0
    assert page.locator("h1").inner_text() == "<b>s.db"
    cells = page.locator("#influence td").all_text_contents()
    assert set(list(NAMES.values())[:5]) <= set(cells)
    assert page.locator("#influence-network text", has_text="東京の写真家").is_visible()
    assert_it_fits(page)


def test_tagging_a_photo(page, store, client):
    def expect_suggestions(*tags):
        for column, method in ((1, "hu"), (2, "rae")):
            found = store.recommend(tags, user="chi@N03", method=method)
            shown = page.locator(".method").nth(column).locator(".accept bdi")
            expect(shown).to_have_text([suggestion.tag for suggestion in found])
        expect(page.locator(".chip bdi")).to_have_text(list(tags))

    page.goto(client.url)
    page.get_by_label("User", exact=True).fill("写真")
    page.get_by_role("option", name="東京の写真家").click()
    page.keyboard.type("Su")
    expect(page.locator("#tag-choices bdi")).to_have_text(["sun", "surf"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect_suggestions("sun")

    page.locator(".method").nth(1).get_by_role("button", name="صحراء").click()
    expect_suggestions("sun", "صحراء")
    page.get_by_label("Remove sun").click()
    page.get_by_label("Tags", exact=True).fill("Sea!, <b>Nowhere ")
    expect_suggestions("صحراء", "sea", "bnowhere")
    expect(page.locator(".unknown bdi")).to_have_text("bnowhere")
    page.reload()
    expect_suggestions("صحراء", "sea", "bnowhere")
    assert_it_fits(page)


def test_the_page_keeps_names_as_text(page, client):
    page.goto(f"{client.url}#user=chi@N03&tag=sea&title=<img+src=x>&method=hu&method=rae")
    expect(page.locator("#community bdi").first).to_have_text(NAMES["ann@N01"])
    expect(page.locator(".reason.community").first).to_contain_text(NAMES["bob@N02"])
    expect(page.locator(".reason.groups").first).to_contain_text("<i>club</i>")
    page.locator("#community button").first.click()
    expect(page.locator("#user")).to_have_value(NAMES["ann@N01"])
    page.locator("#user").click()
    expect(page.locator("#user-choices li")).to_have_count(len(NAMES))
    assert page.locator(INJECTED).count() == 0
    assert page.title() == "<b>s.db · tagfield"


def test_the_page_follows_a_crawl_and_its_first_build(page, tmp_path, monkeypatch):
    use_a_key(monkeypatch)
    with tagfield.open(tmp_path / "crawled.db", create=True) as store:
        with Simulator(small_world(tmp_path / "world.db")) as flickr:
            store.crawl(**crawl_settings(flickr, max_calls=12))
        with serving(store.db.path) as client:
            with marked_running(store.db):
                page.goto(f"{client.url}#method=popular")
                expect(page.locator("#crawl")).to_contain_text("Crawling")
                assert 0 < page.locator("progress").evaluate("bar => bar.value") < 1
                expect(page.get_by_role("alert")).to_contain_text("tagfield build")
            store.build(only="cooccurrence")
            expect(page.locator(".accept")).to_have_count(10)
            expect(page.locator("#crawl")).to_contain_text("Crawl stopped")
            expect(page.get_by_role("alert")).to_be_hidden()
