"""The one place that ships are bound for, from whatever form a user has it in."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path

import numpy as np
import shapely

from wakecast.arriving.outlines import Outlines
from wakecast.core.arrays import Floats, length
from wakecast.core.errors import InputError
from wakecast.core.geodesy import EARTH_RADIUS_M, to_xyz
from wakecast.places.place import Place
from wakecast.places.reading import PlacesLike, read_places

type DestinationLike = PlacesLike | Sequence[float]

_UNNAMED = "Destination"
_LEAST_EDGES_OF_CIRCLE = 12
_ROUNDNESS = 0.97
_ENDS_ON_LINE = 41


@dataclass(frozen=True)
class Destination:
    place: Place
    outlines: Outlines
    is_point: bool
    ends_xyz: Floats  # where a route may end: the middle of an area, or anywhere along a line

    @classmethod
    def at(cls, place: Place) -> Destination:
        """A point is read as a circle. A ship that is bound for one stops there."""
        outlines = Outlines.of([place])
        is_point = place.is_area and _is_circle(outlines)
        if is_point:
            place = place if place.needs_stop else replace(place, kind="berth")
            centre_xyz = outlines.places.centre_xyz
            return cls(place, Outlines.of([place]), True, centre_xyz * EARTH_RADIUS_M / length(centre_xyz))
        if place.is_area:
            ends = shapely.point_on_surface([place.geometry])
        else:
            shares = np.linspace(0.05, 0.95, _ENDS_ON_LINE)
            ends = shapely.line_interpolate_point(place.geometry, shares, normalized=True)
        lon, lat = shapely.get_coordinates(ends).T
        return cls(place, outlines, False, to_xyz(lat, lon))

    @property
    def radius_m(self) -> float:
        return float(self.outlines.places.radius_m[0])


def read_destination(to: DestinationLike, among: PlacesLike | None = None) -> Place:
    """One place in any form that `read_places` takes, or a bare position, or a name `among` other places."""
    if among is not None:
        return _named(str(to), read_places(among))
    if isinstance(to, str) and "=" not in to and not os.path.exists(to):  # noqa: PTH110 - any length
        if not Path(to).suffix[1:].isalpha() or "," in to:
            return _position(to)
    elif isinstance(to, list | tuple | np.ndarray) and len(to) and isinstance(to[0], Real):
        return read_places({_UNNAMED: to})[0]
    places = read_places(to)  # type: ignore[arg-type]
    if len(places) > 1:
        raise InputError(
            f"a destination is one place, not {len(places):,}: pick one, as in --places FILE --to NAME"
        )
    return places[0]


def _position(text: str) -> Place:
    if not any(character.isdigit() for character in text) or not {",", "\N{FULLWIDTH COMMA}"} & set(text):
        raise InputError(
            f"cannot use the destination {text[:80]!r}: give LAT,LON, a GeoJSON file, "
            "or a name with --places FILE"
        )
    return read_places({_UNNAMED: text})[0]


def _named(name: str, places: Sequence[Place]) -> Place:
    exact = [place for place in places if place.name == name.strip()]
    matching = exact or [place for place in places if place.name.casefold() == name.strip().casefold()]
    if not matching:
        examples = ", ".join(repr(place.name) for place in places[:5])
        raise InputError(f"no place has the name {name[:80]!r}: the first are {examples}")
    return matching[0]


def _is_circle(outlines: Outlines) -> bool:
    from_centre_m = length(outlines.start_xyz - outlines.places.centre_xyz)
    is_round = from_centre_m.min() > _ROUNDNESS * from_centre_m.max()
    return len(from_centre_m) >= _LEAST_EDGES_OF_CIRCLE and bool(is_round)
