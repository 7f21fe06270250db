"""A user's land bounds paths, samples and regions."""

import json

import numpy as np
import polars as pl
import pytest
import shapely
from polars.testing import assert_frame_equal
from traffic import DEGREE_M, straight, write_land

import wakecast
from wakecast.core.errors import InputError


def box(west_m, south_m, east_m, north_m, origin=(50.0, 4.0)):
    """Measured from the origin."""
    lat = origin[0] + np.array([south_m, north_m]) / DEGREE_M
    lon = origin[1] + np.array([west_m, east_m]) / (DEGREE_M * np.cos(np.radians(origin[0])))
    return shapely.box(lon[0], lat[0], lon[1], lat[1])


def northbound(**options):
    """A ship at the origin, that would sail 9,260 m to the north."""
    return wakecast.forecast(straight(0, **options), "dead-reckoning")


def lines(table):
    return shapely.linestrings(table.select("lon", "lat").to_numpy().reshape(-1, 30, 2))


def last_region(prediction, **options):
    return shapely.from_wkb(prediction.regions(**options)["geometry"][0])


def test_a_ship_in_a_channel_stays_between_its_banks(tmp_path):
    banks = [box(-9000, -2000, -200, 30_000), box(200, -2000, 9000, 30_000)]
    land = write_land(tmp_path, *banks)
    prediction = northbound()
    samples = prediction.samples(200, land=land)
    assert not shapely.intersects(lines(samples), shapely.union_all(banks)).any()
    assert samples.filter(pl.col("time") == pl.col("time").max())["lat"].median() > 50 + 7000 / DEGREE_M

    region = last_region(prediction, land=land)
    assert (region & shapely.union_all(banks)).area < 1e-9 * region.area
    assert 1 < prediction.regions(land=land)["area_km2"][0] < 5
    assert_frame_equal(prediction.bounded_by(land).table, prediction.table)


def test_paths_do_not_jump_a_thin_wall(tmp_path):
    wall = box(-50_000, 3000, 50_000, 3020)
    bounded = northbound().bounded_by(write_land(tmp_path, wall))
    assert bounded.table["lat"][-1] == pytest.approx(wall.bounds[1], abs=5 / DEGREE_M)
    assert bounded.samples(100)["lat"].max() < wall.bounds[1]
    assert last_region(bounded).bounds[3] <= wall.bounds[1] + 1e-9


def test_a_path_is_redrawn_round_an_island(tmp_path):
    island = box(-300, 4000, 300, 5000)
    land = write_land(tmp_path, island)
    wakecast.write(northbound(), tmp_path / "forecast.parquet", land=land)
    table = pl.read_parquet(tmp_path / "forecast.parquet")
    assert not lines(table)[0].intersects(island)
    assert table["lat"][-1] > 50 + 7000 / DEGREE_M


@pytest.mark.parametrize("knots", [0.0, 10.0])
@pytest.mark.parametrize("inland_m", [0, 50, 5000])
def test_a_ship_inside_a_polygon_is_answered(tmp_path, knots, inland_m):
    prediction = northbound(knots=knots)
    bounded = prediction.bounded_by(write_land(tmp_path, box(-9000, -9000, 9000, inland_m)))
    assert_frame_equal(bounded.table, prediction.table)
    assert shapely.contains_xy(last_region(bounded), bounded.table["lon"][-1], bounded.table["lat"][-1])


def test_overlapping_and_invalid_polygons_are_land(tmp_path):
    (east, south), (_, north), (west, _), *_ = box(-4000, 3000, 4000, 8000).exterior.coords
    bow_tie = shapely.Polygon([(west, south), (east, north), (west, north), (east, south)])
    polygons = [bow_tie, box(-500, 2000, 6000, 4000), box(0, 2500, 7000, 4500)]
    bounded = northbound().bounded_by(write_land(tmp_path, *polygons))
    land = shapely.union_all(shapely.make_valid(polygons))
    assert not shapely.intersects(lines(bounded.samples(200)), land).any()
    region = last_region(bounded)
    assert region.is_valid
    assert (region & land).area < 1e-9 * region.area


def test_a_detailed_coast_bounds_like_a_plain_one(tmp_path):
    island = shapely.Point(4.0, 50.06).buffer(0.02, quad_segs=2000)
    bounded = northbound().bounded_by(write_land(tmp_path, island))
    assert not shapely.intersects(lines(bounded.samples(100)), island).any()
    region = last_region(bounded)
    assert (region & island).area < 1e-9 * region.area


def test_land_beyond_180_degrees_counts(tmp_path):
    origin = (10.0, 179.98)
    land = write_land(tmp_path, box(4000, -50_000, 9000, 50_000, origin))
    bounded = northbound(course=90.0, origin=origin).bounded_by(land)
    shore_lon = box(4000, 0, 9000, 1, origin).bounds[0]
    assert (bounded.samples(50)["lon"] % 360).max() < shore_lon
    assert bounded.table["lon"][-1] == pytest.approx(shore_lon - 360, abs=1e-4)


@pytest.mark.parametrize(
    "coordinates",
    [[], [[[0, 0], [1, 1]]], [[[0, 0], [5e5, 0], [0, 5e6]]], [[[0], [1], [2]]], [["a", "b", "c"]], 7],
)
def test_what_is_no_land_gets_one_line(tmp_path, coordinates):
    (tmp_path / "land.json").write_text(json.dumps({"type": "Polygon", "coordinates": coordinates}))
    with pytest.raises(InputError, match="as GeoJSON"):
        northbound().regions(land=tmp_path / "land.json")
