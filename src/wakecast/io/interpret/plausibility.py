"""Checks units, axes, speeds and courses against the positions, before any value is taken for a code."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Floats
from wakecast.core.errors import InputError
from wakecast.core.geodesy import KNOT_M_S, wrap_180
from wakecast.core.schema import numbers
from wakecast.io.interpret import codes
from wakecast.io.interpret.straight_runs import Runs, ship_keys
from wakecast.io.layout import Hints


@dataclass(frozen=True)
class SpeedUnit:
    name: str
    knots: float
    tolerance: float = 0.1


KNOTS = SpeedUnit("knots", 1)
TENTHS = SpeedUnit("tenths of a knot", 0.1)
_SPEED_UNITS = (
    KNOTS,
    TENTHS,
    SpeedUnit("hundredths of a knot", 0.01),
    SpeedUnit("m/s", 1 / KNOT_M_S),
    SpeedUnit("km/h", 1 / 1.852),
    SpeedUnit("cm/s", 0.01 / KNOT_M_S),
    SpeedUnit("mm/s", 0.001 / KNOT_M_S),
    SpeedUnit("mph", 1609.344 / 1852, tolerance=0.02),  # a current could pass for it otherwise
)
FEWEST_RUNS = 8
_FEWEST_RUNS_TO_DISCARD = 15
# In real traffic, under a tenth of straight runs disagree with their reports by these margins.
_OVERWHELMING = 0.6
_SAME_COURSE_DEG = 15
_OTHER_COURSE_DEG = 30
_OTHER_SPEED_RATIO = 1.5

# Slower ships are left out of the question whether a fleet is too fast: most lie still in any unit.
_CRUISING = 10
_TOO_FAST_KN = 45
_FEWEST_TOO_FAST = 3
_SPEED_CODES = (codes.LONG_RANGE_NO_SPEED, 102.2, codes.NO_SPEED_KN, codes.NO_SPEED_TENTHS)

# Each column's highest value or code, and the scales that are met with.
_HIGHEST = {"lat": 91, "lon": 181, "sog": 102.4, "cog": 511, "heading": 511}
_POSITION_SCALES = {"1/600000": 1 / 600_000, "1e-6": 1e-6, "1e-7": 1e-7}
_ANGLE_SCALES = {"0.1": 0.1, "0.01": 0.01}
_SPEED_SCALES = {"0.1": 0.1, "0.01": 0.01, "1/514.4": 1 / 514.4}


def speed_unit(runs: Runs, sog: Floats) -> SpeedUnit | None:
    """The unit in which the speeds reported on these runs fit them."""
    stated = (sog > 0) & ~_is_speed_code(sog)
    needed = runs.speed_kn / np.where(stated, sog, np.nan)
    for unit in _SPEED_UNITS:
        fits = np.abs(needed / unit.knots - 1) < unit.tolerance
        if runs.support(fits, stated, share=_OVERWHELMING, fewest=FEWEST_RUNS):
            return unit
    return None


def speeds_contradicted(runs: Runs, sog: Floats, cog: Floats) -> bool:
    stated = (sog >= 0) & ~_is_speed_code(sog) & ~_is_placeholder(sog, cog)
    wrong = (sog > runs.speed_kn * _OTHER_SPEED_RATIO) | (sog < runs.speed_kn / _OTHER_SPEED_RATIO)
    return runs.support(wrong, stated, share=_OVERWHELMING, fewest=_FEWEST_RUNS_TO_DISCARD)


def courses_fit(runs: Runs, cog: Floats) -> bool:
    fits = _off_deg(cog, runs.course_deg) < _SAME_COURSE_DEG
    return runs.support(fits, (cog != 0) & (cog < 360), share=_OVERWHELMING, fewest=FEWEST_RUNS)


def courses_are_signed(runs: Runs, cog: Floats) -> bool:
    """Whether courses run from -180 to 180. The negative ones in NOAA's files mean something else."""
    return courses_fit(runs, np.where(cog < 0, cog, np.nan))


def courses_contradicted(runs: Runs, sog: Floats, cog: Floats) -> bool:
    cog = _unwrapped(cog)
    stated = (cog <= codes.VALID["cog"][1]) & ~_is_placeholder(sog, cog)
    wrong = _off_deg(cog, runs.course_deg) > _OTHER_COURSE_DEG
    return runs.support(wrong, stated, share=_OVERWHELMING, fewest=_FEWEST_RUNS_TO_DISCARD)


def axes_swapped(runs: Runs, cog: Floats) -> bool:
    """Whether the positions fit the courses only with latitude and longitude exchanged."""
    cog = _unwrapped(cog)
    stated = (cog > 0) & (cog <= codes.VALID["cog"][1])
    fits_swapped = _off_deg(cog, runs.swapped_course_deg) < _SAME_COURSE_DEG
    fits_as_given = _off_deg(cog, runs.course_deg) < _SAME_COURSE_DEG
    return runs.support(
        fits_swapped & ~fits_as_given, stated, share=_OVERWHELMING, fewest=_FEWEST_RUNS_TO_DISCARD
    )


def too_fast_for_a_fleet(table: pl.DataFrame, fewest_ships: int = _FEWEST_TOO_FAST) -> float | None:
    """A typical speed, if most cruising ships report more than ships can sail. One report a ship will do."""
    sog = numbers(table, "sog")
    cruising = (sog >= _CRUISING) & ~_is_speed_code(sog)
    too_fast = sog[cruising] > _TOO_FAST_KN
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
    beyond = values[np.abs(values) > _HIGHEST[name] + 1e-3]
    if name == "sog":
        beyond = beyond[beyond != codes.NO_SPEED_TENTHS]
    if not len(beyond) or len(beyond) <= np.count_nonzero(np.abs(values) > 0) / 2:
        return None
    return float(beyond[0])


def swapped_error(evidence: str, own_names: Mapping[str, str], hints: Hints) -> InputError:
    if "geometry" in own_names:
        fix = "a point must have its longitude first"
    elif hints.in_order:
        exchanged = ({"lat": "lon", "lon": "lat"}.get(name, name) for name in hints.in_order)
        fix = f"give --columns {','.join(exchanged)}"
    else:
        named = {**hints.named, "lat": own_names["lon"], "lon": own_names["lat"]}
        fix = "give --columns " + shlex.quote(",".join(f"{name}={own}" for name, own in named.items()))
    return InputError(f"{evidence}: latitude and longitude seem to be swapped; {fix}")


def scale_error(table: pl.DataFrame, name: str, example: float, given: Mapping[str, float]) -> InputError:
    """Names a scale for every column that needs one, so that one more try is enough."""
    is_position = name in ("lat", "lon")
    if is_position and not are_whole(numbers(table, name)) and name not in given:
        return InputError(f"{name} holds values such as {example:.10g}, which are not degrees in WGS 84")
    wanted = {}
    if out_of_range(table, "lat") or out_of_range(table, "lon"):
        wanted["position"] = _fitting(_POSITION_SCALES, table, ("lat", "lon"), given)
    for angle in ("cog", "heading"):
        if out_of_range(table, angle):
            wanted[angle] = _fitting(_ANGLE_SCALES, table, (angle,), given)
    if name == "sog" or too_fast_for_a_fleet(table) or out_of_range(table, "sog"):
        wanted["sog"] = _fitting(_SPEED_SCALES, table, ("sog",), given)
    kept = {column: f"{factor:.10g}" for column, factor in given.items()}
    if "position" in wanted:
        kept = {column: factor for column, factor in kept.items() if column not in ("lat", "lon")}
    option = ",".join(f"{column}={factor}" for column, factor in (kept | wanted).items())
    kinds = {"lat": "scaled coordinates, not degrees", "sog": "speeds that no fleet sails in knots"}
    kind = kinds.get("lat" if is_position else name, "scaled values")
    others = "; other speeds may be sog=1/1.852 (km/h), sog=1/514.4 (mm/s) or sog=1 (knots)"
    return InputError(
        f"{name} holds {kind}, such as {example:.10g}: give their factors, as in --scale {option}"
        + (others if "sog" in wanted else "")
    )


def _fitting(
    scales: Mapping[str, float], table: pl.DataFrame, names: tuple[str, ...], given: Mapping[str, float]
) -> str:
    """The first scale that brings nine values in ten into range."""
    needed = np.inf
    for name in names:
        values = np.abs(numbers(table, name)) / abs(given.get(name, 1))
        values = values[(values > 0) & (values != codes.NO_SPEED_TENTHS)]
        highest = _TOO_FAST_KN if name == "sog" else _HIGHEST[name]
        if len(values):
            needed = min(needed, highest / np.quantile(values, 0.9, method="lower"))
    return next((text for text, factor in scales.items() if factor <= needed * 1.001), list(scales)[-1])


def _is_speed_code(sog: Floats) -> Bools:
    return np.isin(sog.round(3), _SPEED_CODES)


def _is_placeholder(sog: Floats, cog: Floats) -> Bools:
    """Some encoders send 0 for both when they have neither."""
    return (sog == 0) & (cog == 0)


def _unwrapped(cog: Floats) -> Floats:
    return np.where(cog < 0, cog + codes.SIGNED_WRAP["cog"], cog)


def _off_deg(cog: Floats, course_deg: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.abs(wrap_180(cog - course_deg))
