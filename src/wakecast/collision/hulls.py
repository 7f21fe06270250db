"""The size of a ship, and where it lies around the antenna whose position the ship reports."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Floats, Ints, Rows
from wakecast.core.schema import SHIP_TYPES, numbers, ship_type

_USUAL_LENGTH_M = {
    "unknown": 50.0,
    "other": 40.0,
    "cargo": 180.0,
    "tanker": 180.0,
    "passenger": 40.0,
    "tug or tow": 30.0,
    "fishing": 20.0,
    "pleasure": 14.0,
    "service": 20.0,
}
USUAL_LENGTH_M = np.array([_USUAL_LENGTH_M[name] for name in SHIP_TYPES])
# The beam grows more slowly than the length: 5 m for a yacht of 14 m, and 29 m for a tanker of 180 m.
_BEAM_FACTOR = 0.9
_BEAM_EXPONENT = 2 / 3

LARGE_M = 100.0

_COLUMNS = ("vessel_type", "length", "width", "to_bow", "to_port")


@dataclass(frozen=True)
class Hulls(Rows):
    """A hull is its centre line, widened by half the beam on all sides. So both of its ends are round."""

    length_m: Floats
    beam_m: Floats
    # From the antenna to the middle of the hull.
    ahead_m: Floats
    starboard_m: Floats
    ship_type: Ints
    is_assumed: Bools  # the ship gives no length, so it has the usual one of its type

    @classmethod
    def of(cls, reports: pl.DataFrame, rows: Ints) -> Hulls:
        """In the shape of `rows`. An antenna whose place is not known is taken to be in the middle."""
        chosen = reports[[name for name in ("lat", *_COLUMNS) if name in reports.columns]][rows.ravel()]
        code, given_length_m, given_beam_m, to_bow_m, to_port_m = (
            numbers(chosen, name).reshape(rows.shape) for name in _COLUMNS
        )
        kind = ship_type(code)
        has_length = given_length_m > 0
        length_m = np.where(has_length, given_length_m, USUAL_LENGTH_M[kind])
        beam_m = np.where(given_beam_m > 0, given_beam_m, _BEAM_FACTOR * length_m**_BEAM_EXPONENT)
        return cls(
            length_m=length_m,
            beam_m=np.minimum(beam_m, length_m),
            ahead_m=np.where(to_bow_m <= given_length_m, to_bow_m - length_m / 2, 0.0),
            starboard_m=np.where(to_port_m <= given_beam_m, beam_m / 2 - to_port_m, 0.0),
            ship_type=kind,
            is_assumed=~has_length,
        )

    @property
    def is_large(self) -> Bools:
        return self.length_m >= LARGE_M
