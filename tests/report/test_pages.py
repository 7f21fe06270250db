"""The pages, in a real browser."""

import json

import polars as pl
import pytest
import shapely
from browsing import collect_problems
from traffic import straight, write_land

import wakecast
from wakecast.report import map_data

HOSTILE = "</script><img src=x onerror=alert(1)>"

FORECAST_COLOUR = "d55e00"
TRUTH_COLOUR = "007a59"
LAND_COLOUR = "f1eee4"
SEA_COLOUR = "d3e5f0"
USED_WATER_COLOUR = "bdd8ea"


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a result as a page, and fails on any error, dialog or request to the outside."""
    page = browser.new_page(offline=True)
    problems = collect_problems(page, allowed=("file:", "data:"))

    def visit(result, **options):
        wakecast.write(result, tmp_path / "page.html", **options)
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield visit
    page.close()
    assert problems == []


def pixels(page, selector, colour):
    """How many pixels of the canvases have exactly this colour."""
    count = """(canvases, colour) => canvases.reduce((sum, canvas) => {
        const all = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
        for (let at = 0; at < all.length; at += 4)
            sum += colour.every((part, index) => all[at + index] === part);
        return sum;
    }, 0)"""
    page.evaluate("new Promise(requestAnimationFrame)")
    return page.eval_on_selector_all(selector, count, list(bytes.fromhex(colour)))


def test_a_forecast_map_draws_finds_and_keeps_names_as_text(visit):
    ships = [straight(9, name=HOSTILE), straight(9, mmsi=2, name="ANNA", course=90.0)]
    page = visit(wakecast.forecast(pl.concat(ships), "dead-reckoning"))
    assert page.locator("#ships li").count() == 2
    page.click("#search")
    page.keyboard.type("script")
    assert page.locator("#ships li").inner_text().startswith(HOSTILE)
    page.click("#ships button")
    assert page.locator(".lead").all_inner_texts() == [
        "00:19 (+10 min)",
        "00:29 (+20 min)",
        "00:39 (+30 min)",
    ]
    assert pixels(page, ".leaflet-overlay-pane canvas", FORECAST_COLOUR) > 300
    assert pixels(page, ".leaflet-tile", USED_WATER_COLOUR) > 50


def test_enter_selects_the_first_match_and_show_all_clears_it(visit):
    ships = [straight(9, name="BERTA"), straight(9, mmsi=2, name="ANNA", course=90.0)]
    page = visit(wakecast.forecast(pl.concat(ships), "dead-reckoning"))
    page.click("#search")
    page.keyboard.type("ann")
    page.keyboard.press("Enter")
    assert page.locator('#ships [aria-current="true"]').inner_text().startswith("ANNA")
    page.click("#all")
    assert page.locator('#ships [aria-current="true"]').count() == 0
    page.locator(".lead").first.wait_for(state="detached")


def test_a_map_works_in_a_notebooks_sandbox(browser, tmp_path):
    prediction = wakecast.forecast(straight(9, name="ANNA"), "dead-reckoning")
    notebook = tmp_path / "notebook.html"
    notebook.write_text(f'<meta charset="utf-8">{prediction._repr_html_()}', encoding="utf-8")
    page = browser.new_page(offline=True)
    problems = collect_problems(page, allowed=("file:", "data:"))
    page.goto(notebook.as_uri())
    cell = page.frame_locator("iframe")
    cell.get_by_role("button", name="ANNA").click()
    cell.locator(".lead", has_text="+30 min").wait_for()
    assert cell.get_by_text("Layers").count() == 0
    assert problems == []


def test_a_users_land_replaces_the_coastline(visit, tmp_path):
    island = {
        "type": "Polygon",
        "coordinates": [[[-30, 40], [-29.9, 40], [-29.9, 40.1], [-30, 40.1], [-30, 40]]],
    }
    (tmp_path / "land.json").write_text(json.dumps({"type": "Feature", "geometry": island}))
    prediction = wakecast.forecast(straight(9, origin=(40.0, -30.01)), "dead-reckoning")
    assert pixels(visit(prediction), ".leaflet-tile", LAND_COLOUR) == 0
    assert pixels(visit(prediction, land=tmp_path / "land.json"), ".leaflet-tile", LAND_COLOUR) > 1000


def test_overlapping_land_is_drawn_as_land(visit, tmp_path):
    island = shapely.box(-30, 40, -29.9, 40.1)
    prediction = wakecast.forecast(straight(9, origin=(40.0, -30.01)), "dead-reckoning")
    once = visit(prediction, land=write_land(tmp_path, island))
    land_pixels = pixels(once, ".leaflet-tile", LAND_COLOUR)
    twice = visit(prediction, land=write_land(tmp_path, island, island.reverse()))
    assert pixels(twice, ".leaflet-tile", LAND_COLOUR) == pytest.approx(land_pixels, rel=0.02)


def test_a_large_map_has_regions_for_its_first_ships_and_says_so(visit, monkeypatch):
    monkeypatch.setattr(map_data, "MAX_SHIPS_WITH_REGIONS", 1)
    ships = [straight(9, knots=0.0), straight(9, mmsi=2), straight(9, mmsi=3, name="ANNA", course=90.0)]
    page = visit(wakecast.forecast(pl.concat(ships, how="diagonal"), "dead-reckoning"), regions="5m,30m")
    data = json.loads(page.text_content("#map-data"))
    has_regions = [["region" in lead for lead in ship["leads"]] for ship in data["ships"]]
    assert has_regions == [[False], [True, True], [False, False]]
    assert "only the first 1 forecasts have regions" in page.inner_text("aside")
    page.get_by_role("button", name="ANNA").click()
    assert page.locator(".lead").all_inner_texts() == ["00:14 (+5 min)", "00:39 (+30 min)"]


def test_a_traffic_map_shows_even_a_single_report(visit):
    page = visit(wakecast.inspect(straight(0, origin=(40.0, -30.0))))
    assert 0 < pixels(page, ".leaflet-tile", SEA_COLOUR) < page.locator(".leaflet-tile").count() * 256**2
    assert "would drop" in page.inner_text("table")


def test_an_evaluation_shows_what_happened_and_the_scores(visit, trained, later):
    evaluation = wakecast.evaluate(later, trained("routes"))
    page = visit(evaluation)
    assert page.locator("#ships li").count() == 40
    assert page.locator("figure svg").count() == 2
    assert f"{evaluation.summary['gain'][0]:.2f}" in page.locator("table").first.inner_text()
    page.click("#all")
    assert pixels(page, "canvas.overview", TRUTH_COLOUR) > 10


def test_the_headline_names_the_best_model_and_the_table_has_the_summarys_area(visit, trained, later):
    evaluation = wakecast.compare(later, ["dead-reckoning", trained("routes")])
    best = evaluation.summary.row(1, named=True)
    assert best["gain"] > 1
    page = visit(evaluation)
    assert f"routes is off by {best['error_m']:,.0f} m" in page.inner_text("body")
    assert page.locator("tbody td").nth(3).inner_text() == f"{best['area_km2']:,.2f}"
    page = visit(wakecast.evaluate(later, trained("dead-reckoning")))
    assert "no model here beats dead reckoning" in page.inner_text("body")
