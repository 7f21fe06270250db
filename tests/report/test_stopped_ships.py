"""Every output shows when stopped ships leave."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from traffic import minute, straight

import wakecast
from wakecast.live import page_views, views
from wakecast.report.tables import forecast_table, leaving_table


@pytest.fixture(scope="module")
def prediction():
    """Ship 1 is under way, 2 stays, and 3 probably leaves 10 minutes after its last report."""
    ships = [straight(5), straight(5, mmsi=2, knots=0.0), straight(5, mmsi=3, knots=0.0, origin=(50.1, 4.0))]
    prediction = wakecast.forecast(pl.concat(ships), "dead-reckoning")
    [(history, forecast)] = prediction.batches
    path_m = forecast.path_m.copy()
    path_m[2, :, 0] = 3 * np.maximum(history.timing.leads_s - 600, 0)
    leaving = replace(
        forecast, path_m=path_m, leave_probability=np.array([0, 0.02, 0.8]), leave_s=np.array([0, 900, 600.0])
    )
    return replace(prediction, batches=[(history, leaving)])


def test_only_stopped_ships_have_a_probability_and_a_time(prediction):
    rows = prediction.ships.select("leave_probability", "leave_time").rows()
    assert rows == [(None, None), (0.02, minute(20)), (0.8, minute(15))]


def test_the_terminal_lists_likely_leavers_first(prediction):
    assert [row[0] for row in forecast_table(prediction, max_rows=9).rows] == ["1", "3", "2"]
    leaving = leaving_table(prediction, max_rows=9)
    assert leaving.rows == [["3", "80%", "03-01 00:15"], ["2", "2%", "03-01 00:20"]]


def test_geojson_has_a_line_for_a_ship_that_leaves(prediction, tmp_path):
    wakecast.write(prediction, tmp_path / "a.geojson")
    _, stays, leaves = json.loads((tmp_path / "a.geojson").read_text())["features"]
    assert stays["geometry"]["type"] == "Point"
    assert leaves["geometry"]["type"] == "LineString"
    assert leaves["properties"]["leave_probability"] == 0.8
    assert leaves["properties"]["leave_time"].startswith("2024-03-01T00:15:00")


def test_the_live_watch_serves_and_draws_leaving(prediction):
    vessels = json.loads(views.vessels_json(prediction))
    assert [ship["leave_time"] for ship in vessels] == [None, "2024-03-01T00:20:00Z", "2024-03-01T00:15:00Z"]
    snapshot = SimpleNamespace(
        ships=prediction.ships,
        mmsi=np.array([1, 2, 3]),
        moving=np.array([True, False, False]),
        cutoff_s=prediction.cutoff_s,
        prediction_of=lambda ships: prediction.of(ships - 1),
    )
    scene = page_views.scene(snapshot, bbox=None, selected=["3"], middle_lon=4.0)
    assert len(scene["forecastLines"]) == 2
    assert scene["selected"][0]["leaving"] == "80%, about 00:15"


def test_a_map_draws_a_ship_that_leaves(prediction, browser, tmp_path):
    wakecast.write(prediction, tmp_path / "map.html")
    page = browser.new_page(offline=True)
    page.goto((tmp_path / "map.html").as_uri())
    assert "leaves: 80%, about 00:15" in page.locator("#ships button").nth(1).inner_text()
    page.locator("#ships button").nth(1).click()
    assert page.locator(".lead").all_inner_texts() == [
        "00:15 (+10 min)",
        "00:25 (+20 min)",
        "00:35 (+30 min)",
    ]
    page.close()
