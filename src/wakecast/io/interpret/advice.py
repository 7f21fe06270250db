"""Errors for values in the wrong scale or order. Each names the option that mends the input."""

import shlex
from collections.abc import Mapping

import numpy as np
import polars as pl

from wakecast.core.errors import InputError
from wakecast.core.schema import numbers
from wakecast.io.interpret import codes
from wakecast.io.interpret.plausibility import (
    HIGHEST,
    TOO_FAST_KN,
    are_whole,
    out_of_range,
    too_fast_for_a_fleet,
)
from wakecast.io.layout import Hints

# The scales that sources use, as the user types them and as numbers.
_POSITION_SCALES = {"1/600000": 1 / 600_000, "1e-6": 1e-6, "1e-7": 1e-7}
_ANGLE_SCALES = {"0.1": 0.1, "0.01": 0.01}
_SPEED_SCALES = {"0.1": 0.1, "0.01": 0.01, "1/514.4": 1 / 514.4}
_SHARE_IN_RANGE = 0.9
_ROUNDING_MARGIN = 1.001
_WRONG_VALUES = {
    "lat": "scaled coordinates, not degrees",
    "lon": "scaled coordinates, not degrees",
    "sog": "speeds that no fleet sails in knots",
}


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
    if name in ("lat", "lon") and name not in given and not are_whole(numbers(table, name)):
        return InputError(f"{name} holds values such as {example:.10g}, which are not degrees in WGS 84")
    needed = _needed_scales(table, name, given)
    replaced = ("lat", "lon") if "position" in needed else ()
    kept = {column: f"{factor:.10g}" for column, factor in given.items() if column not in replaced}
    option = ",".join(f"{column}={factor}" for column, factor in (kept | needed).items())
    values = _WRONG_VALUES.get(name, "scaled values")
    message = f"{name} holds {values}, such as {example:.10g}: give their factors, as in --scale {option}"
    if "sog" in needed:
        message += "; other speeds may be sog=1/1.852 (km/h), sog=1/514.4 (mm/s) or sog=1 (knots)"
    return InputError(message)


def _needed_scales(table: pl.DataFrame, refused: str, given: Mapping[str, float]) -> dict[str, str]:
    needed = {}
    if out_of_range(table, "lat") or out_of_range(table, "lon"):
        needed["position"] = _fitting_scale(_POSITION_SCALES, table, ("lat", "lon"), given)
    for angle in ("cog", "heading"):
        if out_of_range(table, angle):
            needed[angle] = _fitting_scale(_ANGLE_SCALES, table, (angle,), given)
    if refused == "sog" or too_fast_for_a_fleet(table) or out_of_range(table, "sog"):
        needed["sog"] = _fitting_scale(_SPEED_SCALES, table, ("sog",), given)
    return needed


def _fitting_scale(
    scales: Mapping[str, float], table: pl.DataFrame, names: tuple[str, ...], given: Mapping[str, float]
) -> str:
    """The first scale that brings nearly all values into range, or else the last."""
    largest_factor = np.inf
    for name in names:
        values = np.abs(numbers(table, name)) / abs(given.get(name, 1))
        values = values[(values > 0) & (values != codes.NO_SPEED_TENTHS)]
        highest = TOO_FAST_KN if name == "sog" else HIGHEST[name]
        if len(values):
            largest_factor = min(
                largest_factor, highest / np.quantile(values, _SHARE_IN_RANGE, method="lower")
            )
    fitting = (text for text, factor in scales.items() if factor <= largest_factor * _ROUNDING_MARGIN)
    return next(fitting, list(scales)[-1])
