"""The one sampler, for models that have only ellipses."""

import numpy as np
import pytest
from traffic import minute

from wakecast.core.forecast import Branches, Forecast
from wakecast.core.timing import Timing
from wakecast.pipeline.ellipse_paths import EllipsePaths

TIMING = Timing()
LEADS_S = TIMING.leads_s
SEEDS = np.array([7])
STRAIGHT_M = np.stack([5 * LEADS_S, np.zeros_like(LEADS_S)], axis=-1)[None]


def growing(matrix_m_s):
    return (LEADS_S[:, None, None] * np.array(matrix_m_s))[None]


def draw(forecast, count=4000, leads_s=LEADS_S, moving=True):
    return EllipsePaths(forecast, TIMING, np.array([moving])).draw(count, leads_s, SEEDS)[0]


@pytest.mark.parametrize("moving", [True, False])
@pytest.mark.parametrize("matrix_m_s", [[[2, 0], [0, 1]], [[2, 0], [1.5, 0.3]]], ids=["upright", "skewed"])
def test_nine_paths_in_ten_are_inside_the_ellipse(matrix_m_s, moving):
    forecast = Forecast(STRAIGHT_M, growing(matrix_m_s))
    inside = forecast.reach(draw(forecast, moving=moving)) <= 1
    assert inside.mean(axis=0) == pytest.approx(0.9, abs=0.02)


def test_a_late_ship_is_behind_on_its_route_and_not_beside_the_bend():
    radius_m = 4000
    angle_rad = 5 * LEADS_S / radius_m
    bend_m = radius_m * np.stack([np.sin(angle_rad), 1 - np.cos(angle_rad)], axis=-1)
    along = np.stack([np.cos(angle_rad), np.sin(angle_rad)], axis=-1)
    across = along[:, ::-1] * [-1, 1]
    spread_m = np.stack([along * LEADS_S[:, None], across * 10], axis=-1)
    halfway_m = draw(Forecast(bend_m[None], spread_m[None]))[:, 14]
    assert np.ptp(halfway_m[:, 1]) > 2000
    assert np.hypot(halfway_m[:, 0], halfway_m[:, 1] - radius_m) == pytest.approx(radius_m, abs=100)


def test_paths_take_each_route_by_its_probability():
    to_starboard_m = STRAIGHT_M[..., ::-1]
    branches = Branches(np.array([[0.3, 0.0]]), np.stack([to_starboard_m, 0 * STRAIGHT_M], axis=1))
    ends_m = draw(Forecast(STRAIGHT_M, growing(0.1 * np.eye(2)), branches))[:, -1]
    assert np.mean(ends_m[:, 1] > 8000) == pytest.approx(0.3, abs=0.02)
    assert np.mean(ends_m[:, 0] > 8000) == pytest.approx(0.7, abs=0.02)


def test_paths_do_not_depend_on_the_leads_or_the_count():
    forecast = Forecast(STRAIGHT_M, growing([[4, 0], [0, 1]]))
    some_m = draw(forecast, count=5, leads_s=np.array([600.0, 1800.0]))
    np.testing.assert_array_equal(some_m, draw(forecast, count=50)[:5, [9, 29]])


@pytest.mark.parametrize("name", ["wake", "kalman"])
def test_a_ships_paths_depend_on_the_seed_and_not_on_the_other_ships(name, trained, later):
    def paths_m(seed, **options):
        prediction = trained(name).forecast(later, at=minute(1080), **options)
        drawn_m = prediction.predictor.draw(prediction.cases, 8, prediction.timing.leads_s, seed)
        return drawn_m[(prediction.ships["mmsi"] == 306).to_numpy()]

    np.testing.assert_allclose(paths_m(1), paths_m(1, mmsi=306), atol=0.1)
    assert np.abs(paths_m(1) - paths_m(2)).max() > 1
