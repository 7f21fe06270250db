"""Regions and samples."""

import datetime as dt

import clouds
import numpy as np
import polars as pl
import pytest
import shapely
from polars.testing import assert_frame_equal
from traffic import DEGREE_M, fairway, straight

import wakecast
from wakecast.core.errors import SettingError
from wakecast.core.geodesy import Frames
from wakecast.core.polygons import to_degrees
from wakecast.pipeline.fleet_paths import FleetPaths
from wakecast.pipeline.regions import levels
from wakecast.pipeline.regions.outline import Cloud


@pytest.fixture(scope="module")
def prediction():
    return wakecast.forecast(pl.concat([straight(9), straight(9, mmsi=2, knots=0.0)]), "dead-reckoning")


@pytest.mark.parametrize("name", ["open sea", "channel", "thread", "port", "unsure", "may leave", "outlier"])
def test_an_outline_is_nearly_the_smallest_and_has_few_pieces(name):
    random = np.random.default_rng(1)
    region = Cloud.of(clouds.draw(name, 2000, random)).outline(0.905)
    coverage = shapely.contains_xy(region, *clouds.draw(name, 8000, random).T).mean()
    assert coverage == pytest.approx(0.9, abs=0.025)
    assert region.area < 1.2 * clouds.best_area_m2(name, coverage)
    assert region.is_valid
    assert len(shapely.get_parts(region)) <= 4


@pytest.mark.parametrize(
    "positions_m",
    [
        np.zeros((2000, 2)),
        np.linspace([0, 0], [90_000, 50_000], 2000),
        np.repeat([[0, 0], [40_000, 0], [0, 40_000], [25_000, 25_000]], 500, axis=0),
        20_000 * np.c_[np.cos(np.arange(2000)), np.sin(np.arange(2000))],
    ],
    ids=["one point", "a line", "four points", "a circle"],
)
def test_positions_without_any_spread_have_an_outline(positions_m):
    region = Cloud.of(positions_m).outline(0.9)
    assert region.is_valid
    assert shapely.contains_xy(region, *positions_m.T).mean() > 0.85


@pytest.mark.parametrize(
    ("lat", "lon"), [(50, 4), (-10, 179.99), (70, -180), (89.99, 30), (89.95, 179), (-89.97, -100), (90, 0)]
)
def test_a_region_holds_the_same_points_in_degrees(lat, lon):
    ring_m = shapely.Point(500, 0).buffer(5000) - shapely.Point(0, 2000).buffer(1000)
    frames = Frames.at(np.array([lat], float), np.array([lon], float), np.array([40.0]))
    [region] = to_degrees(np.array([ring_m]), frames)
    points_m = np.random.default_rng(0).uniform(-6000, 6000, (2000, 2))
    [point_lat], [point_lon] = frames.locate(points_m[None])
    agrees = shapely.contains_xy(region, point_lon, point_lat) == shapely.contains_xy(ring_m, *points_m.T)
    assert agrees.mean() > 0.998
    assert region.is_valid
    assert shapely.box(-180, -90, 180, 90).covers(region)


def test_the_region_of_a_model_with_only_ellipses_is_its_ellipse(prediction):
    regions = prediction.regions(["30m", dt.timedelta(minutes=10), "10m"])
    assert regions.columns == ["mmsi", "issued", "time", "geometry", "area_km2", "twin"]
    assert regions["mmsi"].to_list() == [1, 1, 2, 2]
    rows = regions.join(prediction.table, on=["mmsi", "time"]).filter(mmsi=1)
    expected_km2 = (np.pi * rows["major_m"] * rows["minor_m"] / 1e6).to_numpy()
    assert rows["area_km2"].to_numpy() == pytest.approx(expected_km2, rel=1e-4)
    shapes = shapely.from_wkb(rows["geometry"])
    km2_per_square_degree = (DEGREE_M / 1000) ** 2 * np.cos(np.radians(rows["lat"].to_numpy()))
    assert shapely.area(shapes) * km2_per_square_degree == pytest.approx(expected_km2, rel=1e-3)
    assert_frame_equal(prediction.regions(), regions.gather_every(2, offset=1))


def test_regions_hold_nine_samples_in_ten(trained, later):
    prediction = trained("wake").forecast(later, every="30m")
    samples = prediction.samples(400, seed=3)
    rows = prediction.regions("10m").join(samples, on=["mmsi", "cutoff", "time"]).filter(pl.col("mmsi") != 9)
    inside = shapely.contains_xy(shapely.from_wkb(rows["geometry"]), *rows["lon", "lat"].to_numpy().T)
    assert 0.7 < inside.mean() < 0.995


def test_samples_are_whole_paths_that_follow_their_seed(prediction):
    samples = prediction.samples(3, seed=5)
    assert samples.columns == ["mmsi", "sample", "issued", "time", "lat", "lon", "twin"]
    assert_frame_equal(samples.filter(sample=2).select("mmsi", "time"), prediction.table["mmsi", "time"])
    assert_frame_equal(samples.filter(mmsi=2), prediction.of([1]).samples(3, seed=5))
    assert not samples.equals(prediction.samples(3, seed=6))


def test_no_ships_give_empty_tables(prediction):
    assert prediction.of([]).regions().is_empty()
    assert prediction.of([]).samples(2).is_empty()


@pytest.mark.parametrize("leads", ["31m", "90s", "0m", "soon", 30, [], [None], ""])
def test_a_wrong_lead_gets_one_line(prediction, leads):
    with pytest.raises(SettingError, match="lead"):
        prediction.regions(leads)


@pytest.mark.parametrize(("count", "seed"), [(0, 0), (10_001, 0), (2.5, 0), ("3", 0), (1, -1), (1, None)])
def test_a_wrong_count_or_seed_gets_one_line(prediction, count, seed):
    with pytest.raises(SettingError, match="must be a whole number"):
        prediction.samples(count, seed)


def test_levels_make_up_for_a_distribution_that_is_too_narrow(monkeypatch):
    """True errors have a deviation of 100 m. Nine in ten lie within 215 m, as do 97% of draws with 80 m."""
    predictor = wakecast.forecast(fairway(), "dead-reckoning").predictor
    tracks = predictor.builder.tracks
    random = np.random.default_rng(0)

    def draw(fleet, count, leads_s, seed):
        return random.normal(0, 80, (len(fleet.history), count, len(leads_s), 2))

    monkeypatch.setattr(levels, "_MAX_CASES", 150)
    monkeypatch.setattr(FleetPaths, "draw", draw)
    monkeypatch.setattr(FleetPaths, "is_elliptic", lambda fleet, _: np.zeros((len(fleet.history), 3), bool))
    monkeypatch.setattr(levels, "build_truth", lambda _, rows, *__: random.normal(0, 100, (len(rows), 3, 2)))
    fitted = levels.fit_levels(predictor, np.flatnonzero(tracks.moving)[::3])
    assert fitted[:, 0].tolist() == [180, 600, 1800]
    assert fitted[:, 1] == pytest.approx(0.963, abs=0.025)
    assert levels.levels_at(fitted, np.array([60, 390, 7200])) == pytest.approx(
        [fitted[0, 1], fitted[:2, 1].mean(), fitted[2, 1]]
    )


def test_levels_take_a_case_from_every_five_minutes_of_a_voyage(monkeypatch):
    predictor = wakecast.forecast(straight(59)).predictor
    taken = []

    def note(_, cases, leads_s):
        taken.extend(cases.row)
        return np.zeros((len(cases), len(leads_s)))

    monkeypatch.setattr(levels, "_needed_levels", note)
    levels.fit_levels(predictor, np.arange(60))
    assert taken == list(range(0, 60, 5))


def test_ellipses_need_no_levels(prediction):
    assert levels.fit_levels(prediction.predictor, np.arange(len(prediction.tracks.time_s))) is None
