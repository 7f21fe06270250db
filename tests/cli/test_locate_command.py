import json

import polars as pl
import pytest
import shapely
from browsing import collect_problems
from traffic import apart_m, minute, straight

import wakecast

OPEN_SEA = (45.0, -20.0)
VOYAGE = straight(180, origin=OPEN_SEA, name="<b>DARK</b>")
HEARD = straight(180, mmsi=2, origin=(46.0, -21.0), name="HEARD")
REPORTS = pl.concat([HEARD, VOYAGE.filter(pl.col("time") <= minute(60))])


@pytest.fixture
def locate(run):
    REPORTS.write_parquet("sea.parquet")
    return lambda options="": run(f"locate sea.parquet {options}")


def test_the_table_lists_a_dark_ship_first_with_its_silence(locate):
    out = locate("--local-time +01:00").out
    assert "at 2024-03-01 04:00:00" in out
    assert out.index("2 h 00 min") < out.index("HEARD")


def test_json_has_each_ship_at_the_moment_with_its_region(locate):
    [ship] = json.loads(locate("--mmsi 1 --at 2024-03-01T03:00 --regions --json").out)
    assert (ship["time"], ship["unheard_s"]) == ("2024-03-01T03:00:00Z", 7200)
    truth = VOYAGE.tail(1)
    assert apart_m(pl.DataFrame([ship]), truth)[0] < 10_000
    assert shapely.geometry.shape(ship["geometry"]).contains(shapely.Point(truth["lon"][0], truth["lat"][0]))


def test_its_output_is_never_read_as_reports_and_nothing_to_list_is_an_error(locate, run):
    assert locate("-o where.csv").exit == 0
    assert "locations that wakecast made" in run("predict where.csv").exit
    assert "change --at or --max-age" in locate("--at 2024-03-02 --max-age 1h").exit


def test_a_searcher_uses_the_map(locate, browser, tmp_path):
    assert locate("-o map.html").exit == 0
    page = browser.new_page()
    problems = collect_problems(page, allowed=("file:", "data:"))
    page.goto((tmp_path / "map.html").as_uri())
    page.get_by_role("searchbox").click()
    page.keyboard.type("dark")
    page.keyboard.press("Enter")
    chosen = page.locator("#details").inner_text()
    assert all(text in chosen for text in ("Not heard for 2 h 00 min", "<b>DARK</b>", "km²", "01:00:00 UTC"))
    assert "90% region" in page.locator(".legend").inner_text()
    assert problems == []


def test_a_table_without_regions_is_mapped_with_its_ellipses(tmp_path):
    wakecast.write(wakecast.locate(REPORTS), tmp_path / "map.html", reports=REPORTS)
    assert (tmp_path / "map.html").read_text().count('"kind":"region"') == 2
