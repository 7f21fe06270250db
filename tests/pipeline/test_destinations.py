"""Forecasts of ships whose destination is known, and the routes that they take."""

import json

import numpy as np
import polars as pl
import pytest
import shapely
from traffic import KNOT, apart_m, error_m, minute, reports, round_the_bend, straight

import wakecast
from wakecast.core.arrays import length
from wakecast.core.errors import InputError
from wakecast.core.geodesy import to_xyz
from wakecast.memory.passages import Passages
from wakecast.memory.routing import Waterways
from wakecast.pipeline.bound.destination import read_destination
from wakecast.tracks.cleaning import Cleaning
from wakecast.tracks.loading import load_tracks

NOW = minute(310)


def point(north_m, east_m, origin=(50.0, 4.0)):
    return reports([0], north_m, east_m, origin=origin).select("lat", "lon").row(0)


def fork(origin=(50.0, 4.0)):
    """Two ships in three turn east. Ship 1 is ten minutes up the fairway at `NOW`."""
    past = [
        round_the_bend(mmsi=200 + ship, begin=20 * ship, side=1 if ship % 3 else -1, origin=origin)
        for ship in range(12)
    ]
    return pl.concat([*past, round_the_bend(mmsi=1, begin=300, side=-1, origin=origin)])


def from_m(table, position):
    return apart_m(table, table.select(lat=pl.lit(position[0]), lon=pl.lit(position[1])))


@pytest.mark.parametrize("model", ["wake", "kalman"])
def test_a_ship_takes_the_rarer_branch_and_goes_on_past_a_line(model):
    traffic = fork()
    gate = shapely.LineString([point(6500, -2500)[::-1], point(7500, -2500)[::-1]])
    prediction = wakecast.forecast(traffic, model, at=NOW, mmsi=1, to={"Gate": gate})

    assert error_m(prediction.table, traffic).max() < 900
    assert prediction.table["lon"][-1] < gate.bounds[0]
    assert (prediction.samples(100).filter(time=minute(340))["lon"] < 4).mean() > 0.9
    crossing = minute(300 + (6000 + 500 * np.pi + 1500) / (600 * KNOT))
    ship = prediction.ships.row(0, named=True)
    assert ship["arrival_earliest"] < crossing < ship["arrival_latest"]
    [region] = shapely.from_wkb(prediction.regions()["geometry"])
    assert region.contains(shapely.Point(prediction.table.select("lon", "lat").row(-1)))


@pytest.mark.parametrize("origin", [(50.0, 4.0), (-17.0, -179.99)])
def test_a_ship_stops_at_a_point(origin):
    pier = point(7000, -2000, origin)
    table = wakecast.predict(fork(origin), at=NOW, mmsi=1, to=pier, horizon="1h")
    assert from_m(table, pier)[-1] < 30
    assert table["sog"][-1] < 0.1


def test_a_stopped_ship_leaves_by_the_fairway():
    lying = reports(np.arange(250, 311) * 60, 0.0, 400.0, mmsi=2, sog=0.0, cog=0.0, vessel_type=70)
    pier = point(7000, 6000)
    traffic = pl.concat([fork(), lying], how="vertical_relaxed")
    prediction = wakecast.forecast(traffic, at=NOW, mmsi=2, to=pier, horizon="2h")
    assert prediction.ships["leave_probability"][0] == 1
    assert from_m(prediction.table, point(5000, 0)).min() < 400
    assert from_m(prediction.table, pier)[-1] < 100


@pytest.mark.parametrize("origin", [(50.0, 4.0), (89.9, 0.0)])
def test_with_no_history_a_ship_goes_straight_there_with_a_wide_spread(origin):
    pier = point(3000, 6000, origin)
    table = wakecast.predict(straight(10, origin=origin), to=pier, horizon="1h")
    assert (np.diff(from_m(table, pier))[2:15] < -200).all()
    assert from_m(table, pier)[-1] < 30
    assert table["minor_m"][10] > 500


def test_a_place_across_the_ocean_takes_weeks():
    prediction = wakecast.forecast(straight(10, course=270), to="New York=40.5,-73.9")
    assert 11 <= (prediction.ships["arrival_time"][0] - minute(10)).days <= 14
    assert prediction.table["sog"].to_numpy() == pytest.approx(10, abs=1)


def test_a_ship_that_is_there_keeps_its_plain_forecast():
    lying = reports(np.arange(30) * 60, 0.0, sog=0.0, cog=0.0)
    prediction = wakecast.forecast(lying, to=(50.0, 4.0))
    assert prediction.ships["arrival_time"].to_list() == [None]
    assert prediction.table.equals(wakecast.predict(lying))


def test_a_ship_gets_the_same_forecast_alone_and_among_others():
    traffic = pl.concat([fork(), round_the_bend(mmsi=3, begin=295)])
    pier = point(7000, -4000)
    together = wakecast.predict(traffic, at=NOW, to=pier, every="10m").filter(mmsi=1, cutoff=NOW)
    alone = wakecast.predict(traffic, at=NOW, to=pier, mmsi=1)
    assert apart_m(together, alone).max() < 1


def test_a_route_keeps_to_the_water_that_was_known_as_used():
    waterways = Waterways.of([Passages.from_tracks(load_tracks(fork(), Cleaning()), 1800)])
    start_xyz, end_xyz = to_xyz(*np.array([point(500, 0), point(7000, -6000)]).T)[:, None]

    [route] = waterways.known_at(NOW.timestamp()).routes(start_xyz, end_xyz)
    assert route.run_m[-1] == pytest.approx(5500 + 500 * np.pi + 5000, rel=0.02)
    assert np.nanmedian(route.speed_m_s) == pytest.approx(10 * KNOT, rel=0.02)
    assert length(route.at(route.run_m[-1:]) - end_xyz) < 1

    [route] = waterways.known_at(minute(-1).timestamp()).routes(start_xyz, end_xyz)
    assert route.run_m[-1] == pytest.approx(np.hypot(6500, 6000), rel=0.01)


def test_a_destination_is_one_place_in_any_form(tmp_path):
    features = [
        {"properties": {"name": name}, "geometry": {"type": "Point", "coordinates": [4.0, 50.0]}}
        for name in ("Pier", "Lock")
    ]
    one = tmp_path / "one.geojson"
    one.write_text(json.dumps({"features": features[:1]}))
    both = tmp_path / "both.geojson"
    both.write_text(json.dumps({"features": features}))

    for to in ("50,4", "50.0 N, 4.0E", "Pier=50,4", (50, 4), [50.0, 4.0, 500], one, str(one)):
        assert read_destination(to).geometry.equals(read_destination("lock", both).geometry)
    for to, among, reason in [
        (both, None, "not 2"),
        ("Pier", None, "--places"),
        ("Quay", both, "'Pier', 'Lock'"),
    ]:
        with pytest.raises(InputError, match=reason):
            read_destination(to, among)
