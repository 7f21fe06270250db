"""Finds the report columns by their names, whatever the case, spacing or order."""

import re
from collections.abc import Sequence

from wakecast.core.errors import InputError
from wakecast.core.schema import REQUIRED

# Where a table has several of a column's names, the earliest here wins.
_NAMES = {
    "mmsi": ("mmsi",),
    "time": ("basedatetime", "timestamp", "datetime", "time"),
    "lat": ("lat", "latitude"),
    "lon": ("lon", "longitude", "long", "lng"),
    "sog": ("sog", "speedoverground", "speed"),
    "cog": ("cog", "courseoverground", "course"),
    "heading": ("heading", "trueheading"),
    "vessel_type": ("vesseltype", "shiptype"),
    "length": ("length",),
    "width": ("width",),
    "status": ("status", "navstatus"),
    "name": ("vesselname", "shipname", "name"),
}


def find_columns(header: Sequence[str]) -> dict[str, int]:
    """The position in the header of each report column that it has."""
    plain = [re.sub(r"[\W_]", "", name).lower() for name in header]
    found = {
        column: [plain.index(name) for name in names if name in plain] for column, names in _NAMES.items()
    }
    return {column: positions[0] for column, positions in found.items() if positions}


def require_columns(header: Sequence[str]) -> dict[str, int]:
    found = find_columns(header)
    if missing := [column for column in REQUIRED if column not in found]:
        shown = ", ".join(repr(name[:30]) for name in header[:12]) + (", ..." if len(header) > 12 else "")
        raise InputError(f"no column for {' or '.join(missing)} among {shown or 'none'}")
    return found
