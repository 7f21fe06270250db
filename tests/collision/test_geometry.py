"""Hulls, their closest approach, and the search for pairs."""

import numpy as np
import polars as pl
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from wakecast.collision.clearance import Motion, closest_approaches
from wakecast.collision.colregs import KINDS, gives_way, meeting_kinds
from wakecast.collision.hulls import Hulls
from wakecast.collision.pairs import closest, find_pairs

BOTH = np.array([[0, 1]])


def hulls(**columns):
    return Hulls.of(pl.DataFrame({"lat": [0.0, 0.0], **columns}, strict=False), BOTH)


def test_a_ship_without_a_size_has_the_usual_one_of_its_type():
    found = hulls(vessel_type=[80, 37], length=[None, 9.0], to_bow=[150.0, 2.0])
    assert found.length_m.tolist() == [[180, 9]]
    assert found.is_assumed.tolist() == [[True, False]]
    assert found.ahead_m.tolist() == [[0, -2.5]]


def test_a_boat_that_crosses_far_ahead_of_the_antenna_hits_the_bow():
    tanker_and_boat = hulls(length=[400.0, 12.0], width=[60.0, 4.0], to_bow=[340.0, 8.0])
    position_m = np.array([[[0, 0], [250 - 500j, 250 + 500j]]])
    bow = np.array([[[1], [1j]]])
    found = closest_approaches(Motion(np.array([0.0, 100.0]), position_m, bow), tanker_and_boat)
    assert found.antennas_m[0] == pytest.approx(250)
    assert found.clearance_m[0] == pytest.approx(-32)
    assert found.time_s[0] == pytest.approx(49.4)


@given(st.integers(0, 10_000))
def test_the_clearance_is_that_of_the_outlines(seed):
    random = np.random.default_rng(seed)
    length_m = random.uniform(50, 300, 2)
    ships = hulls(length=length_m, width=length_m / 6, to_bow=random.uniform(0, 50, 2), to_port=[2.0, 5.0])
    position_m = random.uniform(-400, 400, (1, 2, 2)) + 1j * random.uniform(-400, 400, (1, 2, 2))
    bow = np.exp(1j * random.uniform(0, 7, (1, 2, 1)))
    found = closest_approaches(Motion(np.array([0.0, 1.0]), position_m, bow), ships)

    antenna_m = position_m[0, :, :1] + np.diff(position_m[0]) * np.linspace(0, 1, 1000)
    middle_m = antenna_m + bow[0] * (ships.ahead_m + 1j * ships.starboard_m).T
    ends_m = middle_m[..., None] + (bow[0] * (ships.length_m - ships.beam_m).T / 2)[..., None] * [-1, 1]
    lines = shapely.linestrings(np.stack([ends_m.real, ends_m.imag], axis=-1))
    assert found.clearance_m[0] == pytest.approx(shapely.distance(*lines).min() - ships.beam_m.mean(), abs=1)


@given(st.integers(0, 10_000))
def test_the_index_finds_what_comparing_every_pair_does(seed):
    random = np.random.default_rng(seed)
    xyz = random.uniform(0, 3000, (25, 1, 3)) + random.normal(0, 400, (25, 5, 3)).cumsum(axis=1)
    xyz = xyz.astype(np.float32)
    moment = random.integers(2, size=25).astype(float)
    moves = random.random(25) < 0.7
    expected = [
        [a, b]
        for a in range(25)
        for b in range(a + 1, 25)
        if moment[a] == moment[b] and (moves[a] or moves[b]) and closest(xyz[a], xyz[b])[0] < 600
    ]
    assert find_pairs(xyz, np.full((25, 5), 300), moment, moves).tolist() == expected


@pytest.mark.parametrize(
    ("course_deg", "speeds", "status", "kind", "keeps_clear"),
    [
        (270, (6, 6), (0, 0), "crossing", [True, False]),
        (30, (6, 6), (0, 0), "crossing", [False, True]),
        (155, (6, 6), (0, 0), "crossing", [False, True]),
        (270, (6, 6), (7, 0), "crossing", [False, True]),
        (55, (2, 10), (0, 0), "overtaking", [False, True]),
        (0, (6, 3), (3, 0), "overtaking", [True, False]),
        (177, (6, 3), (0, 0), "head-on", [True, True]),
        (180, (6, 3), (0, 2), "head-on", [True, False]),
        (90, (6, 0), (0, 1), "stopped", [True, False]),
    ],
)
def test_the_kind_and_who_gives_way(course_deg, speeds, status, kind, keeps_clear):
    velocity_m_s = np.array([speeds]) * np.exp(1j * np.radians([0, course_deg]))
    found = meeting_kinds(velocity_m_s, np.array([False]))
    assert KINDS[found[0]] == kind
    assert gives_way(found, velocity_m_s, np.array([status], float)).tolist() == [keeps_clear]
