import numpy as np
import polars as pl
import pytest
from traffic import apart_m, minute, reports, straight

import wakecast

METHODS = ["linear", "quadratic", "cubic"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("origin", [(10.0, 179.98), (84.0, 179.9)])
def test_a_line_across_180_degrees_stays_a_line(method, origin):
    track = straight(12, course=90.0, origin=origin)
    found = wakecast.resample(wakecast.clean(track[[0, 3, 4, 8, 12]]), "1m", method)
    assert found["time"].equals(track["time"])
    assert apart_m(found, track).max() < 1.5


def test_curves_follow_a_turn_better_than_chords():
    seconds = np.arange(0, 1201, 60)
    circle = reports(seconds, 1500 * np.sin(seconds / 300), 1500 * np.cos(seconds / 300))
    tracks = wakecast.clean(circle[::2])
    worst = {
        method: apart_m(wakecast.resample(tracks, "1m", method), circle)[4:-4].max() for method in METHODS
    }
    assert worst["linear"] > 25
    assert max(worst["quadratic"], worst["cubic"]) < 1.5


def test_angles_go_the_short_way_round():
    track = reports([0, 120], [0, 500], sog=[8.0, 10.0], cog=[350.0, 10.0], heading=[20.0, 350.0])
    assert wakecast.resample(wakecast.clean(track)).select("sog", "cog", "heading").row(1) == (9, 0, 5)


@pytest.mark.parametrize("method", METHODS)
def test_nothing_is_made_up_in_a_gap_or_between_ships(method):
    parts = [straight(2), straight(1, begin=50.5), straight(0, begin=7, mmsi=2)]
    found = wakecast.resample(wakecast.clean(pl.concat(parts)), "1m", method)
    assert found["time"].to_list() == [minute(count) for count in (0, 1, 2, 51, 7)]
