"""The page of events, in a real browser."""

import json

import numpy as np
import polars as pl
import pytest
import shapely
from browsing import collect_problems
from traffic import fairway, minute, round_the_bend, straight

import wakecast
from wakecast.pipeline.one_call import ready_model
from wakecast.report.alert_events import alert_events
from wakecast.report.events import Event, Events, Shape, Ship, events_data

HOSTILE = "</script><img src=x onerror=alert(1)>"
JUMPED = straight(30, name="ANNA").with_columns(pl.col("lon") + 0.1 * (pl.col("time") > minute(20)))


@pytest.fixture
def visit(browser, tmp_path):
    page = browser.new_page(offline=True)
    problems = collect_problems(page, allowed=("file:", "data:"))

    def visit(result, **options):
        wakecast.write(result, tmp_path / "page.html", **options)
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield visit
    page.close()
    assert problems == []


def event(*ships, lon=4.0, **more):
    start_s, time_s, end_s = (minute(count).timestamp() for count in (4.5, 10, 12))
    return Event("Close pass", HOSTILE, time_s, 50.03, lon, ships, start_s, end_s, **more)


def test_picking_an_event_shows_its_ships_shapes_and_text(visit):
    tracks = wakecast.clean(pl.concat([straight(20), straight(20, mmsi=2, course=10.0)]))
    hull = Shape("hull", shapely.box(4.0, 50.03, 4.001, 50.032), "its hull", ship=1)
    events = [event(Ship(1)), event(Ship(1), Ship(2, HOSTILE), shapes=[hull])]
    page = visit(Events("Passes", "Two passes.", events, tracks), local_time="+02:00")
    page.click("#search")
    page.keyboard.type("script")
    page.keyboard.press("Enter")
    assert page.inner_text("#details dd") == HOSTILE
    assert page.locator(".legend div").all_inner_texts()[:3] == ["1", f"2 {HOSTILE}", "its hull"]
    assert page.locator(".lead").all_inner_texts() == ["02:05", "02:12"] * 2
    page.click("#all")
    page.locator(".lead").first.wait_for(state="detached")


def test_a_track_across_180_degrees_stays_whole():
    tracks = wakecast.clean(straight(20, course=90.0, origin=(50.0, 179.96)))
    data = events_data(Events("", "", [event(Ship(1), lon=-179.99)], tracks), None, minute(0).tzinfo)
    [ship] = data["events"][0]["ships"]
    lon_steps_deg = np.array(ship["line"][2::2]) / data["basemap"]["unitsPerDegree"]
    assert lon_steps_deg == pytest.approx([0.0043] * 7, abs=1e-4)


def test_a_map_of_alerts_shows_both_sides_of_a_jump(visit):
    page = visit(wakecast.anomalies(JUMPED), reports=JUMPED)
    page.get_by_role("button", name="Position jump").click()
    assert "jumped 7.1 km" in page.inner_text("#details")
    [ship] = json.loads(page.text_content("#map-data"))["events"][0]["ships"]
    assert [ship["clocks"][index] for index in ship["breaks"]] == ["00:21:00"]


def test_a_departure_is_drawn_outside_its_region_and_a_silent_ship_with_where_it_should_be():
    ship = round_the_bend(mmsi=5, begin=100).head(32)
    aside = ship.with_columns(pl.col("lon") - 0.003 * (pl.int_range(32) - 12).clip(0, 10))
    traffic = wakecast.clean(pl.concat([fairway(20), aside, round_the_bend(mmsi=6, begin=125).head(13)]))
    alerts = wakecast.anomalies(traffic, false_alarms=10)
    events = {event.title: event for event in alert_events(alerts, traffic, ready_model("wake")).events}

    departed = events["Off its route"]
    region = departed.shapes[0].geometry
    assert region.contains(shapely.Point(ship["lon"][18], ship["lat"][18]))
    assert region.distance(shapely.Point(departed.lon, departed.lat)) > 0.005
    silent = events["Gone silent"]
    assert silent.shapes[0].geometry.centroid.y > silent.lat + 0.005


def test_a_map_of_no_alerts_says_so(visit):
    page = visit(wakecast.anomalies(straight(9)), reports=straight(9))
    assert "Alerts: 0." in page.inner_text("header")


def test_a_map_of_alerts_needs_their_reports_and_columns(tmp_path):
    alerts = wakecast.anomalies(JUMPED)
    with pytest.raises(wakecast.OutputError, match="reports="):
        wakecast.write(alerts, tmp_path / "map.html")
    with pytest.raises(wakecast.OutputError, match="all of its columns"):
        wakecast.write(alerts.drop("reason"), tmp_path / "map.html", reports=JUMPED)
