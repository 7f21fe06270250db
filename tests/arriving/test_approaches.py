"""When a trip reaches a place, on lines that can be checked by eye."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from traffic import DEGREE_M

from wakecast.arriving.approaches import Pairs, find_approaches
from wakecast.arriving.outlines import Outlines
from wakecast.core.geodesy import to_xyz
from wakecast.memory.trips import Trips
from wakecast.places.place import Place
from wakecast.places.reading import read_places

ROOM = 60


def degrees(*metres):
    """At the equator."""
    return np.array(metres, float) / DEGREE_M


def approach(east_north_m, place, *, inside=False, lon=0.0):
    """Of a trip with one of these points at each tick, which then stays at its last."""
    east_deg, north_deg = degrees(*east_north_m).T
    xyz = to_xyz(north_deg, east_deg + lon)
    trips = Trips.starting_at(xyz[:1], ROOM)
    trips.ticks[:] = len(xyz)
    trips.xyz[0, : len(xyz)] = xyz
    trips.run_m[0, 1 : len(xyz)] = np.linalg.norm(np.diff(trips.xyz[0, : len(xyz)], axis=0), axis=1).cumsum()
    zero = np.zeros(1, np.int64)
    pairs = Pairs(zero, zero, np.zeros(1), np.array([inside]), np.array([inside]))
    found = find_approaches(trips, zero[None], pairs, Outlines.of([place]), np.array([1500.0]))
    return found._make(part.item() for part in found)


def eastwards(ticks, north_m=0):
    return [(300 * tick, north_m) for tick in range(ticks)]


GATE = Place("gate", "line", shapely.LineString(degrees((3150, -500), (3150, 500))))
BASIN = shapely.box(*degrees(3150, -500, 4350, 500))


def test_a_line_is_crossed_between_two_ticks():
    found = approach(eastwards(20), GATE)
    assert found.arrives
    assert found.tick == pytest.approx(10.5, abs=0.01)
    assert found.run_m == pytest.approx(3150, abs=2)


def test_a_trip_that_passes_the_end_of_a_line_says_by_how_much():
    found = approach(eastwards(20, north_m=1100), GATE)
    assert not found.arrives
    assert found.miss_m == pytest.approx(600, rel=0.05)
    assert approach(eastwards(20, north_m=2100), GATE).miss_m == np.inf


def test_a_zone_is_entered_and_left():
    found = approach(eastwards(20), Place("basin", "zone", BASIN))
    assert (found.tick, found.leave_tick) == pytest.approx((10.5, 14.5), abs=0.01)


def test_a_zone_shorter_than_a_tick_is_not_jumped():
    found = approach(eastwards(20), Place("buoy", "zone", shapely.box(*degrees(3030, -30, 3090, 30))))
    assert (found.tick, found.leave_tick) == pytest.approx((10.1, 10.3), abs=0.01)


def test_for_a_ship_inside_the_event_is_leaving():
    found = approach(eastwards(20)[12:], Place("basin", "zone", BASIN), inside=True)
    assert found.tick == pytest.approx(2.5, abs=0.01)


def test_a_berth_is_reached_only_by_stopping_there():
    berth = Place("quay", "berth", BASIN)
    assert not approach(eastwards(20), berth).arrives
    calling = approach(eastwards(13) + [(3600, 0)] * 9 + eastwards(20)[13:], berth)
    assert calling.arrives
    assert (calling.tick, calling.leave_tick) == pytest.approx((12, 23.5), abs=0.01)
    assert approach(eastwards(13), berth).leave_tick == np.inf


def test_the_cut_at_180_degrees_is_no_edge():
    [zone] = read_places("date line=0,180,1000")
    found = approach(np.subtract(eastwards(20), (3000, 0)), zone, lon=180)
    assert (found.tick, found.leave_tick) == pytest.approx((6.67, 13.33), abs=0.05)


@given(st.integers(0, 10**6))
def test_the_first_entry_is_the_one_that_shapely_finds(seed):
    random = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    star_m = random.uniform(300, 1500, (40, 1)) * np.c_[np.cos(angles), np.sin(angles)] + (4000, 0)
    path_m = np.cumsum(random.normal((150, 0), 150, (ROOM, 2)), axis=0)
    line = shapely.LineString(path_m)
    crossings = shapely.get_parts(line.intersection(shapely.LinearRing(star_m)))
    runs_m = [line.project(point) for point in crossings if not point.is_empty]

    found = approach(path_m, Place("star", "zone", shapely.Polygon(degrees(*star_m))))
    assert found.arrives == bool(runs_m)
    if runs_m:
        assert found.run_m == pytest.approx(min(runs_m), abs=15)
