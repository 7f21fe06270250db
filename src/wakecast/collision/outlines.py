"""Where two hulls lie at one moment, and their outlines on a map."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
import shapely

from wakecast.collision.meetings import Meetings
from wakecast.core.arrays import Points
from wakecast.core.geodesy import Frames, wrap_180

_DEGREE_DECIMALS = 7


def placed_hulls(meetings: Meetings, position_m: Points, bow: Points) -> pl.DataFrame:
    """Two rows for each pair, from antennas and bows [pair, ship]. `lat` and `lon` are a hull's middle."""
    hulls = meetings.hulls
    middle_m = position_m + bow * (hulls.ahead_m + 1j * hulls.starboard_m)
    lat, lon = meetings.plane.locate(np.stack([middle_m.real, middle_m.imag], axis=-1))
    heading_deg = np.where(bow == 0, np.nan, np.degrees(np.angle(bow)).round(1) % 360)
    return pl.DataFrame(
        {
            "lat": lat.ravel().round(_DEGREE_DECIMALS),
            "lon": lon.ravel().round(_DEGREE_DECIMALS),
            "heading": pl.Series(heading_deg.ravel(), nan_to_null=True),
            "length_m": hulls.length_m.ravel().round(1),
            "beam_m": hulls.beam_m.ravel().round(1),
        }
    )


def hull_outline(hull: Mapping[str, Any]) -> shapely.Polygon:
    """A row of `placed_hulls` as it is measured: its centre line, widened by half the beam.

    Without a heading, that is a circle. Longitudes have no seam at 180 degrees.
    """
    half_line_m = 0 if hull["heading"] is None else (hull["length_m"] - hull["beam_m"]) / 2
    centre_line = shapely.LineString([(-half_line_m, 0), (half_line_m, 0)])
    outline_m = shapely.get_coordinates(centre_line.buffer(hull["beam_m"] / 2, quad_segs=4))
    frame = Frames.at(*np.array([[hull["lat"]], [hull["lon"]], [hull["heading"] or 0.0]]))
    lat, lon = frame.locate(outline_m[None])
    return shapely.Polygon(np.column_stack([hull["lon"] + wrap_180(lon[0] - hull["lon"]), lat[0]]))
