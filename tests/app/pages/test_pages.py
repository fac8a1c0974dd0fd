"""The report and the suggestions page, in headless Chromium."""

import re
import shutil

import pytest
from pages import NAMES, awkward_store, serving
from playwright.sync_api import expect, sync_playwright
from stores import fill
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
A4_PIXELS = 717  # between a browser's usual margins
SMALLEST_CHART_TEXT = """Math.min(...[...document.querySelectorAll("svg text")]
    .filter((text) => text.closest("svg").checkVisibility())
    .map((text) => parseFloat(text.style.fontSize) * text.closest("svg").getScreenCTM().a))"""
EVERYTHING_HELD = """[document.body.innerText, location.hash, JSON.stringify(sessionStorage),
    ...[...document.querySelectorAll("input")].map((input) => input.value)].join()"""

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


def fitted_widths(page):
    for width in (1280, 760, 340):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        yield width


def test_the_report_opens_offline_and_can_be_read_anywhere(page, tmp_path):
    with tagfield.open(awkward_store(tmp_path / "<b>s.db")) as store:
        store.build(only=("cooccurrence", "influence"))
        metrics = [f"ndcg@{k}" for k in range(1, 9)]
        store.evaluate(method=("hu", "popular"), metric=metrics, preset="rae-figure-5a")
        address, requests = store.report(tmp_path / "report.html").as_uri(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert page.locator(f"{INJECTED}, script").count() == 0
    assert page.locator("h1").inner_text() == "<b>s.db"
    cells = page.locator("#influence td").all_text_contents()
    assert set(list(NAMES.values())[:5]) <= set(cells)
    expect(page.locator("#influence-network text:visible", has_text="東京の写真家")).to_have_count(
        1
    )
    expect(page.locator("#map svg:visible")).to_have_count(1)

    for _ in fitted_widths(page):
        assert page.evaluate(SMALLEST_CHART_TEXT) >= 11

    page.set_viewport_size({"width": A4_PIXELS, "height": 800})
    page.emulate_media(media="print")
    tables = page.locator(".scrolls").evaluate_all(
        "all => all.map((one) => [one.checkVisibility(), one.scrollWidth <= one.clientWidth])"
    )
    assert tables == [[True, True]] * len(tables) != []


def chips(page):
    return expect(page.locator(".chip bdi"))


def column(page, number=0):
    return page.locator(".method").nth(number)


def settled(page):
    expect(page.locator(".method").first).to_have_attribute("aria-busy", "false")


def test_tagging_a_photo(page, store, client):
    def expect_suggestions(*tags):
        chips(page).to_have_text(list(tags))
        for number, method in ((1, "hu"), (2, "rae")):
            found = store.recommend(tags, user="chi@N03", method=method)
            shown = column(page, number).locator(".accept bdi")
            expect(shown).to_have_text([suggestion.label for suggestion in found])

    page.goto(f"{client.url}#method=hu-pc&method=hu&method=rae")
    page.get_by_label("User", exact=True).fill("写真")
    page.get_by_role("option", name="東京の写真家").click()
    page.keyboard.type("Su")
    completions = ["sun", "surf"]
    expect(page.locator("#tag-choices bdi")).to_have_text(completions)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect_suggestions(completions[0])
    page.keyboard.press("Backspace")
    page.keyboard.type("sun,")
    expect_suggestions("sun")

    column(page, 1).get_by_role("button", name="صحراء").click()
    expect_suggestions("sun", "صحراء")
    page.get_by_label("Remove sun").click()
    page.get_by_label("Tags", exact=True).fill("Sea!, <b>No where, SEA, !,")
    expect_suggestions("صحراء", "Sea!", "<b>No where")
    expect(page.locator(".unknown bdi")).to_have_text("<b>No where")
    page.reload()
    expect_suggestions("صحراء", "Sea!", "<b>No where")
    assert list(fitted_widths(page))


def test_earlier_photos_shape_the_next_and_can_be_imported(page, client, tmp_path):
    page.goto(f"{client.url}#user=chi@N03&method=hu-pt")
    page.get_by_label("Title").fill("<i>Fog</i>")
    page.get_by_label("Item").fill("b1")
    page.get_by_label("Place").fill("somewhere")
    page.get_by_label("Tags", exact=True).press_sequentially("new york،São Paulo、<b>x\uff0cdawn")
    page.get_by_role("button", name="Next photo").click()
    expect(page.locator("#about-place")).to_contain_text("latitude, longitude")
    page.get_by_label("Place").fill("44.35 N, 68.21 W")
    page.keyboard.press("Control+Enter")

    tags = ["new york", "São Paulo", "<b>x", "dawn"]
    expect(page.locator("#run bdi")).to_have_text(tags)
    expect(page.get_by_label("Tags", exact=True)).to_be_focused()
    expect(page.get_by_label("Title")).to_have_value("")
    page.keyboard.type("new y")
    expect(page.locator("#tag-choices bdi")).to_have_text(["new york"])
    page.reload()
    expect(page.locator("#photo-number")).to_have_text("Photo 2")
    column(page).get_by_role("button", name="São Paulo").click()
    chips(page).to_have_text(["São Paulo"])
    assert page.locator(INJECTED).count() == 0

    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    download.value.save_as(file := tmp_path / download.value.suggested_filename)
    with tagfield.open(tmp_path / "mine.db", create=True) as mine:
        mine.import_files(file)
        row = mine.db.execute("SELECT user_id, title, tags, item_id, longitude FROM photos")
        assert row.fetchall() == [("chi@N03", "<i>Fog</i>", "\t".join(tags), "b1", -68.21)]

    page.get_by_label("Remove photo 1").click()
    expect(column(page).get_by_role("button", name="new york")).to_have_count(0)


def test_a_double_click_acts_once(page, client):
    def double_click(target):
        target.hover()
        for count in (1, 2):
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)
            settled(page)  # the list has moved by the second click

    page.goto(f"{client.url}#tag=sea&tag=sea1&tag=sea2&method=popular")
    double_click(page.locator(".accept").first)
    chips(page).to_have_count(4)
    double_click(page.get_by_label("Remove sea1"))
    chips(page).to_have_count(3)


def test_the_keyboard_keeps_its_place(page, client):
    page.goto(f"{client.url}#tag=sea&method=popular&method=hu")
    for accepted in (2, 3):
        settled(page)
        if accepted == 2:
            page.locator(".accept").nth(1).focus()
        page.keyboard.press("Enter")
        chips(page).to_have_count(accepted)
    settled(page)
    expect(page.locator(".accept").nth(1)).to_be_focused()

    page.get_by_label("Remove sea").focus()
    for left in (2, 1, 0):
        page.keyboard.press("Enter")
        chips(page).to_have_count(left)
    expect(page.get_by_label("Tags", exact=True)).to_be_focused()
    page.get_by_label("Remove this method").first.press("Enter")
    expect(page.get_by_role("button", name="Add a method")).to_be_focused()


def test_a_typed_user_stays_when_the_field_is_left(page, client):
    page.goto(f"{client.url}#method=popular")
    for typed, about in (
        ("bob@N02", "20 photos"),
        ("東京の写真家", "chi@N03"),
        ("bo", "A new user"),
    ):
        page.get_by_label("User", exact=True).fill(typed)
        page.get_by_label("Title").focus()
        expect(page.locator("#about-user")).to_contain_text(about)
    expect(page.get_by_label("User", exact=True)).to_have_value("bo")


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


def test_the_page_follows_a_crawl_its_builds_and_forget(page, tmp_path, monkeypatch):
    use_a_key(monkeypatch)
    crawl, warning = expect(page.locator("#crawl")), expect(page.locator("#build"))
    with tagfield.open(tmp_path / "crawled.db", create=True) as store:
        with Simulator(small_world(tmp_path / "world.db")) as flickr:
            store.crawl(**crawl_settings(flickr, max_calls=12))
        fill(store.db, [("s1", "zed", 0, "secret private")])
        with serving(store.db.path) as client:
            with marked_running(store.db):
                page.goto(f"{client.url}#method=hu-pt&method=popular&user=zed&title=Diary")
                crawl.to_contain_text("Crawling")
            assert 0 < page.locator("progress").evaluate("bar => bar.value") < 1
            warning.to_contain_text("no usable build")
            expect(page.locator("#simulated")).to_be_visible()
            page.get_by_label("Tags", exact=True).fill("hidden,")
            page.get_by_role("button", name="Next photo").click()
            page.keyboard.type("personal,")
            chips(page).to_have_text(["personal"])

            store.build(only="cooccurrence")
            expect(column(page)).to_contain_text("secret")
            chips(page).to_have_text(["personal"])
            crawl.to_contain_text("Crawl stopped, unfinished")
            crawl.not_to_contain_text("hop 0")
            warning.to_be_hidden()
            fill(store.db, [("s2", "zed", 1, "fresh")])
            warning.to_contain_text("changed since the last build")
            expect(column(page)).to_contain_text("fresh")

            store.forget("zed")
            expect(page.locator("#forgotten")).to_be_visible()
            expect(column(page, 1).locator(".accept")).to_have_count(10)
            held = page.evaluate(EVERYTHING_HELD)
            assert not re.findall(r"zed\b|secret|hidden|personal|Diary|fresh", held)
