"""The water that maps draw."""

import numpy as np
import pytest
import shapely

from wakecast.report import coastline
from wakecast.report.coastline import outline


def is_filled(rings, lon, lat):
    """By the non-zero rule, as the page fills them: the edges that cross a line to the east do not cancel."""
    starts = rings.sizes.cumsum() - rings.sizes
    following = np.arange(len(rings.points)) + 1
    following[starts + rings.sizes - 1] = starts
    x, y = (rings.points - [lon, lat]).T
    next_x, next_y = x[following], y[following]
    crosses = (y > 0) != (next_y > 0)
    is_east = (x * next_y - next_x * y) * (next_y - y) > 0
    return np.sign(next_y - y)[crosses & is_east].sum() != 0


@pytest.mark.parametrize(
    ("lon", "lat", "is_water"),
    [
        pytest.param(-73.5, 40.2, True, id="off New York"),
        pytest.param(-74.6, 40.7, False, id="New Jersey"),
        pytest.param(-87.0, 43.5, True, id="Lake Michigan"),
        pytest.param(-88.9, 47.98, False, id="Isle Royale, in Lake Superior"),
        pytest.param(-90.282, 29.967, True, id="the Mississippi at Kenner"),
        pytest.param(180.5, 0.0, True, id="past 180 degrees"),
        pytest.param(181.0, 67.5, False, id="Chukotka"),
    ],
)
def test_the_bundled_waters(lon, lat, is_water):
    ship = np.array([lon, lat])
    assert is_filled(outline(ship - 2, ship + 2, ship[None]), lon, lat) == is_water


def test_a_wide_map_has_no_wall_at_180_degrees_and_keeps_the_harbour_of_its_ships():
    harbour = np.array([[-122.35, 47.6]])
    wide = outline(np.array([120.0, -50.0]), np.array([260.0, 70.0]), harbour + np.array([360, 0]))
    assert len(wide.points) < 60_000
    for lat in (-40, 0, 30, 58):
        assert all(is_filled(wide, lon, lat) for lon in (179.5, 179.999, 180.001, 180.5))

    close = outline(harbour[0] - 1, harbour[0] + 1, harbour)
    spots = harbour + np.random.default_rng(0).uniform(-0.15, 0.15, (100, 2))
    expected = [is_filled(close, lon, lat) for lon, lat in spots]
    assert 20 < sum(expected) < 80
    assert [is_filled(wide, lon + 360, lat) for lon, lat in spots] == expected


def test_detailed_land_is_thinned_near_ships_too_and_keeps_its_shape(monkeypatch):
    monkeypatch.setattr(coastline, "_MAX_POINTS_NEAR_SHIPS", 200)
    island = shapely.Point(4, 50).buffer(0.1, quad_segs=2000).reverse()
    ship = np.array([4.0, 50.0])
    rings = outline(ship - 1, ship + 1, ship[None], [shapely.get_coordinates(island)])
    assert len(rings.points) <= 200
    assert shapely.Polygon(rings.points).area == pytest.approx(island.area, rel=0.03)


def test_land_that_is_far_away_leaves_an_empty_outline():
    ship = np.array([4.0, 50.0])
    far = shapely.get_coordinates(shapely.box(100, 0, 101, 1))
    assert outline(ship - 1, ship + 1, ship[None], [far]).points.size == 0
