"""The base weights check themselves on the earlier reports that they are given."""

import numpy as np
import polars as pl
import pytest
from traffic import apart_m, error_m, fairway, minute, straight

import wakecast
from wakecast.training.correction import Trials, fit_correction, shrunk_m

NODES_S = np.array([600.0])


def correction(needed_m, departure_m=(100.0, 0.0), known_s=0.0):
    """From one trial of each voyage, with circles of 100 m."""
    needed_m = np.array(needed_m, float)[:, None]
    count = len(needed_m)
    trials = Trials(
        voyage=np.arange(count),
        issued_s=np.full(count, -3600.0),
        known_s=np.full((count, 1), known_s),
        departure_m=np.broadcast_to(departure_m, needed_m.shape),
        needed_m=needed_m,
        spread_m=np.broadcast_to(100 * np.eye(2), (count, 1, 2, 2)),
    )
    return fit_correction(trials, NODES_S, moment_s=0.0)


def test_a_departure_is_kept_as_far_as_the_ships_bore_it_out():
    assert correction([[100, 0]] * 50).share.item() == 1
    assert correction([[40, 0]] * 2000).share.item() == pytest.approx(0.4, abs=0.01)
    assert correction([[0, 0]] * 2000).share.item() == pytest.approx(0, abs=0.01)


def test_a_departure_far_larger_than_those_tried_is_kept():
    found = correction([[0, 0]] * 50, departure_m=(5.0, 0.0))
    assert shrunk_m(np.array([[[0.0, 3000.0]]]), found.share, found.usual_m)[0, 0, 1] > 2990


def test_ellipses_follow_many_trials_and_hardly_one():
    assert correction([[100, 200]] * 1000).scale.item() == pytest.approx(2, abs=0.03)
    assert correction([[100, 200]]).scale.item() == pytest.approx(1, abs=0.05)


def test_truth_that_came_after_the_check_changes_nothing():
    found = correction([[0, 900]] * 50, known_s=1.0)
    assert (found.share.item(), found.scale.item()) == (1, 1)


def test_ships_that_hold_their_course_exactly_are_left_to_dead_reckoning():
    ships = pl.concat(straight(180, mmsi=ship, course=70.0 * ship, origin=(50, ship)) for ship in range(1, 5))
    assert error_m(wakecast.predict(ships, at=minute(150)), ships).max() < 10


def test_repeated_cut_offs_and_picked_ships_get_the_same_checks_as_one_call():
    traffic = fairway(20)
    repeated = wakecast.predict(traffic, at=minute(165), every="15m")
    for cutoff in map(minute, (75, 165)):
        alone = wakecast.predict(traffic.filter(pl.col("time") <= cutoff), at=cutoff)
        assert apart_m(repeated.filter(cutoff=cutoff), alone).max() < 0.1
        assert repeated.filter(cutoff=cutoff)["major_m"].to_numpy() == pytest.approx(
            alone["major_m"], rel=1e-3
        )
    picked = wakecast.predict(traffic, at=minute(165), mmsi=215)
    assert apart_m(picked, alone.filter(mmsi=215)).max() < 0.1
    assert picked["major_m"].to_numpy() == pytest.approx(alone.filter(mmsi=215)["major_m"], rel=1e-3)
