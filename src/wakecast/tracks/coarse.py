"""Long-range reports (message 27), whose position is cut to a tenth of a minute of arc: about 185 m.

They are known by their values, since most tables do not give the type of a message.
"""

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Floats, length
from wakecast.core.geodesy import KNOT_M_S, compass_axes, to_xyz, unit_vector
from wakecast.core.schema import numbers, ship_numbers, unix_seconds

ERROR_M = 260.0  # the diagonal of a cell of the grid

_STEPS_PER_DEGREE = 600
# Tables round degrees to five decimals or more.
_ROUNDING_DEG = 6e-6
# A table that is rounded to three decimals has no precise position at all.
_ROUNDED_STEPS_PER_DEGREE = 1000
# For this long, dead reckoning from a precise report is the better guess. A ship sends one each 3 minutes.
_FRESH_S = 200.0
# A position this close to dead reckoning is on the grid by chance. One this far away is another ship.
_AGREES_M = 20.0
_OTHER_SHIP_M = 2000.0
# How far back to look for a precise report. Several receivers may each give the same coarse one.
_NEIGHBOURS = (1, -1, -2, -3, -4, -5, -6)


def find_coarse(reports: pl.DataFrame) -> Bools:
    """Reports with a position on the grid of message 27, and with speed and course in whole numbers."""
    coarse = _on_grid(numbers(reports, "lat"), _STEPS_PER_DEGREE)
    rows = np.flatnonzero(coarse)
    candidates = reports[rows]
    coarse[rows] = _on_grid(numbers(candidates, "lon"), _STEPS_PER_DEGREE)
    for name in ("sog", "cog"):
        coarse[rows] &= np.nan_to_num(numbers(candidates, name)) % 1 == 0
    return coarse


def find_superseded(reports: pl.DataFrame, coarse: Bools) -> Bools:
    """The coarse reports that would displace a fresh, precise one. `reports` are sorted by ship and time."""
    superseded = np.zeros(len(reports), bool)
    rows = np.flatnonzero(coarse)
    if not len(rows):
        return superseded
    for shift in _NEIGHBOURS:
        # The next row counts only if it has the same time.
        others = np.clip(rows + shift, 0, len(reports) - 1)
        superseded[rows] |= ~coarse[others] & _is_better(reports[others], reports[rows])
    return superseded


def _is_better(precise: pl.DataFrame, coarse: pl.DataFrame) -> Bools:
    lat = numbers(precise, "lat")
    lon = numbers(precise, "lon")
    age_s = unix_seconds(coarse["time"]) - unix_seconds(precise["time"])
    is_same_ship = ship_numbers(precise["mmsi"]) == ship_numbers(coarse["mmsi"])
    is_fresh = (age_s >= 0) & (age_s <= _FRESH_S)
    is_rounded = _on_grid(lat, _ROUNDED_STEPS_PER_DEGREE) & _on_grid(lon, _ROUNDED_STEPS_PER_DEGREE)

    speed_m_s = numbers(precise, "sog") * KNOT_M_S
    sailed_m = unit_vector(numbers(precise, "cog")) * (speed_m_s * age_s)[:, None]
    reckoned_xyz = to_xyz(lat, lon) + np.einsum("ci,cij->cj", np.nan_to_num(sailed_m), compass_axes(lat, lon))
    off_m = length(to_xyz(numbers(coarse, "lat"), numbers(coarse, "lon")) - reckoned_xyz)
    # With no speed and course there is no dead reckoning, and nothing to tell a coarse position by.
    has_motion = np.isfinite(sailed_m[:, 0])
    has_tenths = (numbers(precise, "sog") % 1 > 0) | (numbers(precise, "cog") % 1 > 0)
    has_changed_speed = np.abs(numbers(precise, "sog") - numbers(coarse, "sog")) > 0
    disagrees = has_tenths | ((off_m > _AGREES_M) & ~has_changed_speed)
    return is_same_ship & is_fresh & ~is_rounded & has_motion & disagrees & (off_m < _OTHER_SHIP_M)


def _on_grid(degrees: Floats, steps_per_degree: int) -> Bools:
    steps = degrees * steps_per_degree
    return np.abs(steps - np.rint(steps)) < _ROUNDING_DEG * steps_per_degree
