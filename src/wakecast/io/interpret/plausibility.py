"""Checks units, axes, speeds and courses against the positions, before any value is taken for a code."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Floats
from wakecast.core.geodesy import wrap_180
from wakecast.core.schema import numbers
from wakecast.io.interpret import codes
from wakecast.io.interpret.sampling import ship_keys
from wakecast.io.interpret.straight_runs import Runs
from wakecast.io.interpret.unit_factors import KM_H_KN, M_S_KN, MPH_KN


@dataclass(frozen=True)
class SpeedUnit:
    name: str
    knots: float  # in one of this unit
    tolerance: float = 0.1  # the share by which a speed may differ from the positions' and still fit


KNOTS = SpeedUnit("knots", 1)
TENTHS = SpeedUnit("tenths of a knot", 0.1)
_SPEED_UNITS = (
    KNOTS,
    TENTHS,
    SpeedUnit("hundredths of a knot", 0.01),
    SpeedUnit("m/s", M_S_KN),
    SpeedUnit("km/h", KM_H_KN),
    SpeedUnit("cm/s", M_S_KN / 100),
    SpeedUnit("mm/s", M_S_KN / 1000),
    SpeedUnit("mph", MPH_KN, tolerance=0.02),  # a current could pass for it otherwise
)
FEWEST_RUNS = 8
_FEWEST_RUNS_TO_DISCARD = 15
# In real traffic, under a tenth of straight runs disagree with their reports by these margins.
_CONVINCING_SHARE = 0.6
_SAME_COURSE_DEG = 15
_OTHER_COURSE_DEG = 30
_OTHER_SPEED_RATIO = 1.5

# Slower ships are left out of the question whether a fleet is too fast: most lie still in any unit.
_LOWEST_CRUISING_SPEED = 10
TOO_FAST_KN = 45
_FEWEST_FAST_SHIPS = 3
_SPEED_CODES = (codes.LONG_RANGE_NO_SPEED, codes.TOP_SPEED_KN, codes.NO_SPEED_KN, codes.NO_SPEED_TENTHS)

# Each column's highest value or code.
HIGHEST = {"lat": 91, "lon": 181, "sog": 102.4, "cog": 511, "heading": 511}
_ROUNDING_MARGIN = 1e-3


def speed_unit(runs: Runs, sog: Floats) -> SpeedUnit | None:
    """The unit in which the speeds reported on these runs fit them."""
    stated = (sog > 0) & ~_is_speed_code(sog)
    needed = runs.speed_kn / np.where(stated, sog, np.nan)
    for unit in _SPEED_UNITS:
        fits = np.abs(needed / unit.knots - 1) < unit.tolerance
        if runs.support(fits, stated, share=_CONVINCING_SHARE, fewest=FEWEST_RUNS):
            return unit
    return None


def speeds_contradicted(runs: Runs, sog: Floats, cog: Floats) -> bool:
    stated = (sog >= 0) & ~_is_speed_code(sog) & ~_is_placeholder(sog, cog)
    wrong = (sog > runs.speed_kn * _OTHER_SPEED_RATIO) | (sog < runs.speed_kn / _OTHER_SPEED_RATIO)
    return runs.support(wrong, stated, share=_CONVINCING_SHARE, fewest=_FEWEST_RUNS_TO_DISCARD)


def courses_fit(runs: Runs, cog: Floats) -> bool:
    fits = _off_deg(cog, runs.course_deg) < _SAME_COURSE_DEG
    return runs.support(fits, (cog != 0) & (cog < 360), share=_CONVINCING_SHARE, fewest=FEWEST_RUNS)


def courses_are_signed(runs: Runs, cog: Floats) -> bool:
    """Whether courses run from -180 to 180. The negative ones in NOAA's files mean something else."""
    return courses_fit(runs, np.where(cog < 0, cog, np.nan))


def courses_contradicted(runs: Runs, sog: Floats, cog: Floats) -> bool:
    cog = _unwrapped(cog)
    stated = (cog <= codes.VALID["cog"][1]) & ~_is_placeholder(sog, cog)
    wrong = _off_deg(cog, runs.course_deg) > _OTHER_COURSE_DEG
    return runs.support(wrong, stated, share=_CONVINCING_SHARE, fewest=_FEWEST_RUNS_TO_DISCARD)


def axes_swapped(runs: Runs, cog: Floats) -> bool:
    """Whether the positions fit the courses only with latitude and longitude exchanged."""
    cog = _unwrapped(cog)
    stated = (cog > 0) & (cog <= codes.VALID["cog"][1])
    fits_swapped = _off_deg(cog, runs.swapped_course_deg) < _SAME_COURSE_DEG
    fits_as_given = _off_deg(cog, runs.course_deg) < _SAME_COURSE_DEG
    return runs.support(
        fits_swapped & ~fits_as_given, stated, share=_CONVINCING_SHARE, fewest=_FEWEST_RUNS_TO_DISCARD
    )


def too_fast_for_a_fleet(table: pl.DataFrame, fewest_ships: int = _FEWEST_FAST_SHIPS) -> float | None:
    """A typical speed, if most cruising ships report more than ships can sail. One report a ship will do."""
    sog = numbers(table, "sog")
    cruising = (sog >= _LOWEST_CRUISING_SPEED) & ~_is_speed_code(sog)
    too_fast = sog[cruising] > TOO_FAST_KN
    if not too_fast.any():
        return None
    _, ship = np.unique(ship_keys(table["mmsi"])[cruising], return_inverse=True)
    ship_too_fast = np.bincount(ship, too_fast) > np.bincount(ship) / 2
    if ship_too_fast.sum() < max(fewest_ships, len(ship_too_fast) / 2):
        return None
    return float(np.quantile(sog[cruising][too_fast], 0.5, method="lower"))


def are_whole(values: Floats) -> bool:
    return not (values[np.isfinite(values)] % 1).any()


def out_of_range(table: pl.DataFrame, name: str) -> float | None:
    """An example, if most of a column's values are out of range. Zeros fit any scale, and do not count."""
    values = numbers(table, name)
    beyond = values[np.abs(values) > HIGHEST[name] + _ROUNDING_MARGIN]
    if name == "sog":
        beyond = beyond[beyond != codes.NO_SPEED_TENTHS]
    if not len(beyond) or len(beyond) <= np.count_nonzero(np.abs(values) > 0) / 2:
        return None
    return float(beyond[0])


def _is_speed_code(sog: Floats) -> Bools:
    return np.isin(sog.round(codes.CODE_DECIMALS), _SPEED_CODES)


def _is_placeholder(sog: Floats, cog: Floats) -> Bools:
    """Some encoders send 0 for both when they have neither."""
    return (sog == 0) & (cog == 0)


def _unwrapped(cog: Floats) -> Floats:
    return np.where(cog < 0, cog + codes.SIGNED_WRAP["cog"], cog)


def _off_deg(cog: Floats, course_deg: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.abs(wrap_180(cog - course_deg))
