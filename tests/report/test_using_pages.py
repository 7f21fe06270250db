"""The saved pages as a reader uses them: with keys and clicks, on a desk, on a phone and on paper."""

import dataclasses
import itertools
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import polars as pl
import pytest
from accessibility import A4, DESK, PHONE, accessibility_problems
from browsing import collect_problems
from playwright.sync_api import expect
from traffic import straight

import wakecast
from wakecast.report import pages
from wakecast.report.events import Event, Events, Ship
from wakecast.report.tables import Table

# Far from any coast, where a map has least to draw.
ATLANTIC = (40.0, -30.0)
WIDE_TABLE = Table("Wide", ["model", *"abcdefghijk"], [["wake", *["12,345 (11,000-13,000)"] * 11]])
TILE = b'<svg xmlns="http://www.w3.org/2000/svg" width="256" height="256"/>'

SCREENS = pytest.mark.parametrize("screen", [DESK, PHONE], ids=["desk", "phone"])


@pytest.fixture(scope="module")
def files(tmp_path_factory, later):
    """Each kind of page, written once."""
    folder = tmp_path_factory.mktemp("pages")
    ships = [
        straight(9, mmsi=1, name="HANNA", origin=ATLANTIC),
        straight(9, mmsi=2, name="ANNA MARIA", origin=(40.0, -30.1), knots=0.7),
        straight(9, mmsi=3, name="ANNA", origin=(40.0, -29.9), course=90.0),
    ]
    reports = folder / "harbour.csv"
    wakecast.write(pl.concat(ships), reports)
    tracks = wakecast.clean(reports)
    end_s = tracks.period.end_s
    event = Event("Gone silent", "For 9 min.", end_s, *ATLANTIC, [Ship(1, "HANNA")], end_s - 600, end_s)
    results = {
        "forecast": wakecast.forecast(reports, "dead-reckoning"),
        "traffic": wakecast.inspect(reports),
        "events": Events("Abnormal ships", "Alerts: 1.", [event], tracks),
        "evaluation": wakecast.compare(later, ["dead-reckoning"], horizon="10m"),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pages, "breakdown_tables", lambda _: [WIDE_TABLE])
        for name, result in results.items():
            wakecast.write(result, folder / f"{name}.html", local_time="+02:00")
    return {name: folder / f"{name}.html" for name in results}


@pytest.fixture(scope="module")
def tab(browser):
    page = browser.new_page(offline=True)
    return page, collect_problems(page, allowed=("file:", "data:"))


@pytest.fixture
def visit(tab, files):
    page, problems = tab

    def visit(name, screen=DESK):
        page.emulate_media(media="screen")
        page.set_viewport_size(screen)
        page.goto(files[name].as_uri())
        return page

    problems.clear()
    yield visit
    assert problems == []


def boxes(page, selector):
    measure = "(all) => all.map((one) => one.getBoundingClientRect().toJSON())"
    return page.locator(selector).filter(visible=True).evaluate_all(measure)


def overlap(a, b):
    return (
        a["left"] < b["right"]
        and b["left"] < a["right"]
        and a["top"] < b["bottom"]
        and b["top"] < a["bottom"]
    )


def search(page, text):
    page.click("#search")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(text)


def test_search_ranks_matches_and_a_pick_is_said_in_words(visit):
    page = visit("forecast")
    assert page.inner_text("header b") == "3 ships: 3 under way, 0 stopped."
    search(page, "nobody")
    assert page.inner_text("#more") == "Nothing matches “nobody”."
    search(page, "anna")
    names = [text.split(" · ")[0] for text in page.locator("#ships button").all_inner_texts()]
    assert names == ["ANNA", "ANNA MARIA", "HANNA"]

    page.keyboard.press("Enter")
    assert page.inner_text("#details h2") == "ANNA · 3"
    assert page.inner_text(".ship-name") == "ANNA, 02:09"
    headings = page.locator("#details dt").all_inner_texts()
    assert headings == ["Reported", "02:19 (+10 min)", "02:29 (+20 min)", "02:39 (+30 min)"]
    # At 10 kn it sails 9.26 km in half an hour, and 12.04 km from where it began.
    last = page.locator("#details dd").last.inner_text().replace("\N{NO-BREAK SPACE}", " ")
    assert re.fullmatch(r"9\.3 km east, at \d\d\.\d{4}° N, 29\.75\d\d° W\. 90% within [\d.]+ km²", last)

    for key in ("ArrowDown", "End", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text("#details h2") == "HANNA · 1"
    expect(page.locator('#ships [aria-current="true"]')).to_be_focused()
    for key in ("Shift+Tab", "Enter"):
        page.keyboard.press(key)
    assert "Pick a ship" in page.inner_text("#details")
    expect(page.locator("#all")).to_be_focused()


def test_a_click_on_the_map_picks_the_ship_under_the_pointer(visit):
    page = visit("forecast")
    frame = boxes(page, "#map")[0]

    def lon_at(x):
        page.mouse.move(x, frame["top"] + 200)
        return -float(re.search(r"([\d.]+)°\sW", page.inner_text(".position"))[1])

    # The readout and the grid lead to ANNA MARIA, which lies at 40.0017 N, 30.1 W.
    first_x, second_x = frame["left"] + 400, frame["left"] + 600
    first_lon, second_lon = lon_at(first_x), lon_at(second_x)
    x = first_x + (second_x - first_x) * (-30.1 - first_lon) / (second_lon - first_lon)
    parallel = page.locator(".grid-label", has_text=re.compile(r"^40\.0+°\sN"))
    page.mouse.click(x, parallel.evaluate("(label) => label.getBoundingClientRect().top") - 4)
    assert page.inner_text("#details h2") == "ANNA MARIA · 2"


@SCREENS
def test_labels_keep_apart_and_the_legend_keeps_off_the_selection(visit, screen):
    page = visit("forecast", screen)
    search(page, "anna maria")
    page.keyboard.press("Enter")
    legend = page.locator(".legend")
    assert legend.is_visible() == (screen == DESK)
    for _ in range(2):
        was_open = legend.is_visible()
        page.get_by_text("Legend").press("Enter")
        assert legend.is_visible() != was_open
        expect(page.locator(".ship-name")).to_be_visible()
        shown = boxes(page, ".leaflet-tooltip, .grid-label, .panel")
        assert not any(itertools.starmap(overlap, itertools.combinations(shown, 2)))
    expect(page.get_by_text("Legend")).to_be_focused()


def test_the_wheel_scrolls_the_page_and_zooms_only_with_ctrl(visit):
    page = visit("traffic")
    scale = page.locator(".leaflet-control-scale-line")
    before = scale.inner_text()
    page.mouse.move(600, 400)
    page.mouse.wheel(0, 100)
    page.wait_for_function("() => scrollY === 100")
    assert scale.inner_text() == before
    page.keyboard.down("Control")
    page.mouse.wheel(0, -240)
    page.keyboard.up("Control")
    expect(scale).not_to_have_text(before)


@pytest.mark.parametrize("name", ["forecast", "traffic", "events", "evaluation"])
def test_a_page_can_be_read_on_a_phone_and_on_paper(visit, name):
    page = visit(name, PHONE)
    source = "given as a table" if name == "evaluation" else "Input: harbour.csv."
    assert source in page.inner_text("header")
    assert "MMSI" in page.inner_text(".terms")
    if name != "traffic":
        page.locator("#ships button").first.click()
        expect(page.locator("#map")).to_be_in_viewport(ratio=0.9)
    assert boxes(page, "#map")[0]["height"] >= 300
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert accessibility_problems(page) == []

    page.set_viewport_size(A4)
    page.emulate_media(media="print")
    assert boxes(page, "#map")[0]["height"] > 400
    assert max(box["right"] for box in boxes(page, "th, td, #map, dd")) <= A4["width"] + 0.5


def test_a_wide_table_keeps_its_row_names_on_a_phone_and_its_columns_on_paper(visit):
    page = visit("evaluation", PHONE)
    table = page.get_by_role("group", name="Wide")
    table.press("ArrowRight")
    page.wait_for_function("(table) => table.scrollLeft > 20", arg=table.element_handle())
    assert table.get_by_role("rowheader").bounding_box()["x"] == pytest.approx(
        table.bounding_box()["x"], abs=1
    )
    page.emulate_media(media="print")
    assert page.get_by_role("cell", name=WIDE_TABLE.rows[0][1]).count() == 11


def test_a_few_reports_are_drawn_large(visit):
    page = visit("traffic")
    assert page.inner_text("header b") == "30 of 30 reports can be used, from 3 ships."
    count_dark = """(tiles) => tiles.reduce((sum, tile) => {
        const all = tile.getContext("2d").getImageData(0, 0, tile.width, tile.height).data;
        return sum + all.filter((value, at) => at % 4 === 0 && value === 0x0b).length;
    }, 0)"""
    assert page.eval_on_selector_all(".leaflet-tile", count_dark) > 500


def test_tracks_keep_the_names_of_their_files(files):
    tracks = wakecast.clean(files["traffic"].with_name("harbour.csv"))
    assert wakecast.inspect(tracks, mmsi=1).tracks.sources == ("harbour.csv",)
    many = dataclasses.replace(tracks, sources=tuple(f"{day}.csv" for day in range(1, 8)))
    assert "Input: 7 files, from 1.csv to 7.csv." in pages.page_of(many)


@pytest.fixture
def stand_in(files):
    """A server of the forecast page and of tiles, and the Referer that came with each request for a tile."""
    referers = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            is_tile = self.path.endswith(".png")
            if is_tile:
                referers.append(self.headers["Referer"])
            self.send_response(200)
            self.send_header("Content-Type", "image/svg+xml" if is_tile else "text/html")
            self.send_header("Referrer-Policy", "no-referrer")
            self.end_headers()
            self.wfile.write(TILE if is_tile else files["forecast"].read_bytes())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}", referers
        server.shutdown()


def test_online_tiles_are_offered_only_where_a_referer_is_sent(visit, browser, stand_in):
    saved = visit("forecast")
    assert saved.get_by_text("Layers").count() == 0
    expect(saved.get_by_role("link", name="ODbL")).to_be_visible()
    credit = saved.get_by_role("link", name="OpenStreetMap")
    assert credit.get_attribute("href") == "https://www.openstreetmap.org/copyright"

    address, referers = stand_in

    def send_to_stand_in(route):
        path = route.request.url.split("/", 3)[3]
        route.fulfill(response=route.fetch(url=f"{address}/{path}", headers=route.request.all_headers()))

    page = browser.new_page(viewport=PHONE)
    page.route(re.compile("^https:"), send_to_stand_in)
    page.goto(f"{address}/private/map?token=secret")
    page.get_by_text("Layers").press("Enter")
    assert referers == []
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    page.locator("img.leaflet-tile-loaded").first.wait_for()
    expect(page.locator("img.leaflet-tile:not(.leaflet-tile-loaded)")).to_have_count(0)
    assert set(referers) == {f"{address}/"}
    page.close()
