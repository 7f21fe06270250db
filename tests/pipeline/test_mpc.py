import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from traffic import minute, round_the_bend, straight

import wakecast
from wakecast.core.arrays import length
from wakecast.pipeline.mpc import steer


def legs(path_m):
    steps_m = np.diff(path_m, axis=1, prepend=0)
    return length(steps_m) / 60, np.degrees(np.unwrap(np.arctan2(steps_m[..., 1], steps_m[..., 0])))


def arc(turn_deg, speed_m_s=6.0):
    course = np.radians(turn_deg * np.arange(1, 21))
    return np.cumsum(60 * speed_m_s * np.stack([np.cos(course), np.sin(course)], -1), axis=0)[None]


@given(st.integers(0, 1000), st.floats(1, 20), st.integers(1, 6))
def test_limits_hold_whatever_the_points(seed, speed_m_s, updates):
    points_m = np.random.default_rng(seed).normal(0, 3000, (3, 6, 2))
    speed, course = legs(steer(points_m, np.full(3, speed_m_s), 60, updates))
    before = np.c_[np.full(3, speed_m_s), speed[:, :-1]]
    assert (np.abs(speed - before) <= updates * np.maximum(0.01 * before, 0.02) + 1e-9).all()
    assert np.abs(np.diff(course, prepend=0)).max() <= 5.4 * updates + 1e-6


@pytest.mark.parametrize("course", [0.0, 0.1, 90.0, 180.0, 359.9])
def test_a_ship_turns_at_the_same_limit_on_every_course(course):
    # It reports one course and has been making good another, 40 degrees to port, which ARIMA carries on.
    ship = straight(9, course=course - 40).with_columns(cog=course)
    forecast = wakecast.predict(ship, "arima", mpc=1, horizon="5m")
    off_course = (forecast["cog"].to_numpy() - course + 180) % 360 - 180
    assert np.diff(off_course[:-1]) == pytest.approx(-5.4, abs=0.05)


def test_a_path_within_the_limits_is_kept():
    assert length(steer(arc(3.0), np.array([6.0]), 60) - arc(3.0)).max() < 5


def test_scattered_points_are_smoothed_towards_the_truth():
    points_m = arc(2.0) + np.random.default_rng(0).normal(0, 150, (200, 20, 2))
    assert (
        length(steer(points_m, np.full(200, 6.0), 60) - arc(2.0)).mean()
        < 0.5 * length(points_m - arc(2.0)).mean()
    )


def test_a_stopped_ship_can_start_but_need_not():
    path_m = steer(np.concatenate([arc(0.0), 0 * arc(0.0)]), np.zeros(2), 60)
    assert path_m[0, -1, 0] == pytest.approx(60 * 0.02 * 210)
    assert not path_m[1].any()


def test_it_follows_any_model_and_its_ellipses_still_hold(trained, later):
    ship, model = round_the_bend(mmsi=5, begin=2000), trained("routes")
    turns = {mpc: model.predict(ship, at=minute(2018), mpc=mpc)["cog"].diff().abs().max() for mpc in (0, 1)}
    assert turns[1] < 5.5 < turns[0]
    coverage = dict(wakecast.evaluate(later, model, mpc=1).summary.select("model", "coverage").rows())
    assert coverage["routes+mpc"] >= coverage["routes"]
