"""Tests whether a column's values can be ships' ids, speeds or courses."""

import numpy as np

from wakecast.io.interpret import plausibility
from wakecast.io.interpret.column_sample import NEARLY_ALL, SAMPLE_ROWS, ColumnSample
from wakecast.io.interpret.stations import is_ship_mmsi
from wakecast.io.interpret.straight_runs import Legs, Runs

# A wide sea has more ships than the usual sample has rows.
_WIDE_SAMPLE_ROWS = 100_000
_AT_REST_M_S = 0.25
_UNDER_WAY_KN = 2.0


def holds_mmsis(sample: ColumnSample, place: int) -> bool:
    ids = sample.numbers(place, "mmsi").drop_nulls().unique().to_numpy()
    return plausibility.are_whole(ids) and bool(is_ship_mmsi(ids).sum() > len(ids) / 2)


def repeats(sample: ColumnSample, place: int) -> bool:
    """Ships' ids repeat, and row numbers do not."""
    ids = sample.raw(place, "mmsi")
    if len(ids) == SAMPLE_ROWS and ids.is_unique().all() and place == sample.found.get("mmsi"):
        ids = sample.head(_WIDE_SAMPLE_ROWS).to_series(place)
    return len(ids) <= 1 or ids.n_unique() < len(ids)


def tells_ships_apart(sample: ColumnSample, place: int) -> bool:
    """Whether the rows that share a value make tracks that a ship could sail."""
    ids = sample.raw(place, "mmsi")
    if ids.count() < NEARLY_ALL * len(ids) or ids.n_unique() > len(ids) / 2:
        return False
    # Read as speeds, so that a point is a decimal point and does not group digits.
    if not plausibility.are_whole(sample.numbers(place, "sog").to_numpy()):
        return False
    legs = Legs(sample.tracks(sample.found["time"], id_place=place))
    possible = ~legs.too_fast[legs.real]
    return bool(len(possible) and possible.mean() > NEARLY_ALL)


def holds_speeds(sample: ColumnSample, place: int, runs: Runs) -> bool:
    speeds = sample.numbers(place, "sog").to_numpy()
    unit = plausibility.speed_unit(runs, speeds[runs.row])
    if unit is None:
        return False
    # A ship's size may match its speed by chance, but does not fall when it stops.
    legs = Legs(sample.tracks(sample.found["time"]))
    is_at_rest = legs.real & (legs.length_m < _AT_REST_M_S * legs.span_s)
    at_rest_kn = speeds[legs.rows[1:][is_at_rest]] * unit.knots
    return bool(np.count_nonzero(at_rest_kn > _UNDER_WAY_KN) <= len(at_rest_kn) / 2)


def holds_courses(sample: ColumnSample, place: int, runs: Runs) -> bool:
    return plausibility.courses_fit(runs, sample.numbers(place, "cog").to_numpy()[runs.row])
