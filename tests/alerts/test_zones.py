"""Alerts for ships that enter and leave zones."""

import numpy as np
import polars as pl
import pytest
import shapely
from traffic import DEGREE_M, minute, reports, straight, zone

import wakecast
from wakecast.alerts.rules.zones import zone_rules
from wakecast.core.errors import SettingError
from wakecast.core.zones import parse_zone
from wakecast.places.place import Place

BOTH = ("entered", "left")


def alerts(traffic, *places):
    rules = zone_rules(places, "30m", 0.75)
    found = wakecast.anomalies(traffic, "dead-reckoning", rules=rules)
    return found.filter(pl.col("kind").is_in([rule.kind for rule in rules]))


def reasons(traffic, *places):
    return alerts(traffic, *places)["reason"].to_list()


@pytest.mark.parametrize("origin", [(50.0, 4.0), (-60.0, 180.0)])
def test_a_ship_enters_and_leaves_at_the_edges(origin):
    # At 10 kn, 3,000 m take 9 min 43 s, and 6,000 m take 19 min 26 s.
    found = alerts(straight(30, origin=origin), zone(3000, 6000, alerts=BOTH, origin=origin))
    assert found.select("kind", "place", "place_time", "reason").rows() == [
        ("entered", "Basin", "2024-03-01T00:09:43Z", "It entered Basin at 00:09 UTC."),
        ("left", "Basin", "2024-03-01T00:19:26Z", "It left Basin at 00:19 UTC."),
    ]
    assert found["opened"].to_list() == [minute(11), minute(21)]


def test_a_zone_gets_only_the_alerts_that_it_asks_for():
    places = [zone(3000, 6000, name="Quiet"), zone(3000, 6000, name="Exit", alerts=("left",))]
    assert reasons(straight(30), *places) == ["It left Exit at 00:19 UTC."]


def test_a_reason_is_in_local_time():
    rules = zone_rules([zone(3000, 6000, alerts=("left",))], "30m", 0.75, parse_zone("America/Chicago"))
    found = wakecast.anomalies(straight(30), "dead-reckoning", rules=rules)
    assert found.select("reason", "place_time").row(0) == (
        "It left Basin at 18:19 UTC-6.",
        "2024-03-01T00:19:26Z",
    )


def test_a_fast_ship_that_passes_between_two_reports_counts():
    found = alerts(straight(10, knots=35.0), zone(3400, 3600, alerts=BOTH))
    assert found["place_time"].sort().to_list() == ["2024-03-01T00:03:08Z", "2024-03-01T00:03:19Z"]


def test_a_ship_that_is_first_heard_inside_only_leaves():
    assert reasons(straight(30), zone(-1000, 6000, alerts=BOTH)) == ["It left Basin at 00:19 UTC."]


def test_a_ship_that_is_heard_again_inside_has_entered():
    traffic = straight(90).filter(~pl.col("time").is_between(minute(10), minute(60), closed="none"))
    assert reasons(traffic, zone(10_000, 40_000, alerts=BOTH)) == ["It entered Basin at 01:00 UTC."]


def test_swinging_across_the_edge_is_one_visit():
    seconds = np.arange(11, 180) * 60
    swinging = reports(seconds, 3000 + 120 * np.cos((seconds - 660) / 300), sog=0.3, cog=0.0)
    found = reasons(pl.concat([straight(10), swinging]), zone(3000, 6000, alerts=BOTH))
    assert found == ["It entered Basin at 00:09 UTC."]


def test_noise_at_the_edge_is_no_visit():
    noise_m = np.tile([-8.0, 8.0], 30)
    traffic = reports(np.arange(60) * 60, 3000 + noise_m, sog=0.0, cog=0.0)
    assert reasons(traffic, zone(3000, 6000, alerts=BOTH)) == []


def test_a_ferry_that_soon_comes_back_enters_again():
    north_m = 300 * np.array([0, 1, 2, 3, 2, 1, 2, 3, 4, 5])
    found = alerts(reports(np.arange(10) * 60, north_m), zone(750, 6000, alerts=BOTH))
    assert found["kind"].to_list() == ["entered", "left", "entered"]


def test_two_ships_with_one_mmsi_are_not_one_that_comes_and_goes():
    seconds = np.arange(60) * 60
    twins = [reports(seconds + offset_s, north_m, sog=0.0) for offset_s, north_m in [(0, 0), (30, 40_000)]]
    assert reasons(pl.concat(twins), zone(-500, 500, alerts=BOTH), zone(39e3, 41e3, alerts=BOTH)) == []


def test_a_berth_is_entered_by_stopping_and_a_line_by_crossing():
    stays = pl.concat([straight(10), reports(np.arange(11, 30) * 60, 3200, sog=0.0, cog=0.0)])
    berth = zone(3000, 3400, name="Quay", kind="berth", alerts=BOTH)
    lat = 50 + 1000 / DEGREE_M
    line = Place("Bridge", "line", shapely.LineString([(3.9, lat), (4.1, lat)]), BOTH)
    found = alerts(pl.concat([stays, straight(30, mmsi=2)]), berth, line)
    assert sorted(found.select("mmsi", "reason").rows()) == [
        (1, "It crossed Bridge at 00:03 UTC."),
        (1, "It stopped at Quay at 00:11 UTC."),
        (2, "It crossed Bridge at 00:03 UTC."),
    ]


@pytest.mark.parametrize(
    ("notice", "probability", "message"),
    [("13h", 0.5, "notice must be"), ("30", 0.5, "notice must be"), ("30m", 75, "probability of entering")],
)
def test_wrong_options_are_refused(notice, probability, message):
    with pytest.raises(SettingError, match=message):
        zone_rules([], notice, probability)
