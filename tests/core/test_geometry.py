import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline

from wakecast.core.forecast import Forecast
from wakecast.core.geodesy import Frames, to_xyz, wrap_360
from wakecast.core.interpolation import interpolate, weights

metres = st.floats(-100_000, 100_000)


@given(st.floats(-90, 90), st.floats(-180, 180), st.floats(0, 360), metres, metres)
def test_a_frame_finds_again_what_it_located(lat, lon, course, ahead, starboard):
    frames = Frames.at(np.array([lat]), np.array([lon]), np.array([course]))
    offset = np.array([[[ahead, starboard]]])
    assert frames.project(to_xyz(*frames.locate(offset))) == pytest.approx(offset, abs=1e-3)


def test_heading_east_starboard_is_south():
    lat, lon = Frames.at(*np.array([[0.0], [179.999], [90.0]])).locate(np.array([[[1112.0, 2224.0]]]))
    assert (lat.item(), lon.item()) == pytest.approx((-0.02, -179.991), abs=1e-5)


def test_no_angle_wraps_to_360():
    assert wrap_360(np.array([-1e-20, 360, -90])).tolist() == [0, 0, 270]


def test_cubic_is_the_natural_spline_of_each_series_alone():
    times = np.array([0.0, 1, 4, 5, 9, 0, 2, 3])
    bounds = np.array([0, 5, 8])
    values = np.random.default_rng(0).normal(size=(8, 2))
    found = interpolate(times, values, bounds, np.array([1, 3, 5]), np.array([2.5, 8, 1]), "cubic")
    first = CubicSpline(times[:5], values[:5], bc_type="natural")
    second = CubicSpline(times[5:], values[5:], bc_type="natural")
    assert found == pytest.approx(np.vstack([first([2.5, 8]), second([1])]))


def test_quadratic_reproduces_a_parabola():
    nodes = np.array([0.0, 1, 4, 6])
    at = np.linspace(0, 6, 13)
    assert weights(nodes, at, "quadratic") @ nodes**2 == pytest.approx(at**2)


def test_ellipse_axes_and_reach():
    turn = np.array([[np.cos(0.5), -np.sin(0.5)], [np.sin(0.5), np.cos(0.5)]])
    forecast = Forecast(np.zeros((1, 1, 2)), (turn @ np.diag([30.0, 10.0]))[None, None])
    assert [part.item() for part in forecast.ellipses()] == pytest.approx([30, 10, 0.5])
    assert forecast.reach((turn @ [0, 20.0])[None, None]).item() == pytest.approx(2)
