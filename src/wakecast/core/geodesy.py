"""Positions on a spherical Earth.

Arithmetic is done on Earth-centred vectors (`xyz`, metres), which have no seam at 180 degrees and no
trouble at the poles. A *frame* is the plane that touches the Earth at a ship, with one axis ahead and one
to starboard. Lengths in it are short by 4 parts in 100,000 at 100 km.
"""

from dataclasses import dataclass

import numpy as np

from wakecast.core.arrays import Floats, Rows, length

EARTH_RADIUS_M = 6_371_008.8
NAUTICAL_MILE_M = 1852
KNOT_M_S = NAUTICAL_MILE_M / 3600

# Keeps a ship at a pole from dividing by zero.
_MIN_COS_LAT = 1e-9


def to_xyz(lat: Floats, lon: Floats) -> Floats:
    lat_rad = np.radians(lat)
    lon_rad = np.radians(lon)
    parallel_radius_m = EARTH_RADIUS_M * np.cos(lat_rad)
    x = parallel_radius_m * np.cos(lon_rad)
    y = parallel_radius_m * np.sin(lon_rad)
    z = EARTH_RADIUS_M * np.sin(lat_rad)
    return np.stack([x, y, z], axis=-1)


def to_lat_lon(xyz: Floats) -> tuple[Floats, Floats]:
    x, y, z = np.moveaxis(xyz, -1, 0)
    lat = np.degrees(np.arctan2(z, np.sqrt(x * x + y * y)))
    lon = np.degrees(np.arctan2(y, x))
    return lat, lon


def wrap_180(degrees: Floats) -> Floats:
    return degrees - 360 * np.floor(degrees / 360 + 0.5)


def wrap_360(degrees: Floats) -> Floats:
    wrapped = degrees - 360 * np.floor(degrees / 360)
    # A tiny negative angle rounds up to 360 itself.
    return np.where(wrapped >= 360, 0.0, wrapped)


def unit_vector(bearing_deg: Floats) -> Floats:
    """North and east parts of a bearing."""
    angle = np.radians(bearing_deg)
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1)


def angle_deg(vectors: Floats) -> Floats:
    """The bearing of a (north, east) vector, or the angle of an (ahead, starboard) one off the bow."""
    return wrap_360(np.degrees(np.arctan2(vectors[..., 1], vectors[..., 0])))


def rotation(course_deg: Floats) -> Floats:
    """Matrices that turn (north, east) into (ahead, starboard)."""
    return np.stack([unit_vector(course_deg), unit_vector(course_deg + 90)], axis=-2)


def compass_axes(lat: Floats, lon: Floats) -> Floats:
    """The Earth-centred directions of north and east: [..., 2, 3]."""
    lat_rad = np.radians(lat)
    lon_rad = np.radians(lon)
    sin_lat = np.sin(lat_rad)
    sin_lon = np.sin(lon_rad)
    cos_lon = np.cos(lon_rad)
    north = [-sin_lat * cos_lon, -sin_lat * sin_lon, np.cos(lat_rad)]
    east = [-sin_lon, cos_lon, np.zeros_like(lon_rad)]
    return np.stack([*north, *east], axis=-1).reshape(*lon_rad.shape, 2, 3)


def sail_rhumb_line(lat: Floats, lon: Floats, north_m: Floats, east_m: Floats) -> tuple[Floats, Floats]:
    """Where a constant course leads, by mid-latitude sailing. A rhumb line ends at the pole."""
    end_lat = np.clip(lat + np.degrees(north_m / EARTH_RADIUS_M), -90, 90)
    middle_lat = (lat + end_lat) / 2
    parallel_radius_m = EARTH_RADIUS_M * np.maximum(np.cos(np.radians(middle_lat)), _MIN_COS_LAT)
    return end_lat, lon + np.degrees(east_m / parallel_radius_m)


def distance_m(lat: Floats, lon: Floats, other_lat: Floats, other_lon: Floats) -> Floats:
    """Along the great circle."""
    chord_m = length(to_xyz(lat, lon) - to_xyz(other_lat, other_lon))
    return 2 * EARTH_RADIUS_M * np.arcsin(np.minimum(chord_m / (2 * EARTH_RADIUS_M), 1))


@dataclass(frozen=True)
class Frames(Rows):
    """One frame per case."""

    lat: Floats
    lon: Floats
    course_deg: Floats
    origin_xyz: Floats  # [case, 3]
    axes: Floats  # [case, 2, 3]: the Earth-centred directions of ahead and starboard

    @classmethod
    def at(cls, lat: Floats, lon: Floats, course_deg: Floats) -> Frames:
        axes = rotation(course_deg) @ compass_axes(lat, lon)
        return cls(lat=lat, lon=lon, course_deg=course_deg, origin_xyz=to_xyz(lat, lon), axes=axes)

    def project(self, xyz: Floats) -> Floats:
        """[case, point, 3] to metres ahead and to starboard."""
        return (xyz - self.origin_xyz[:, None]) @ self.axes.transpose(0, 2, 1)

    def reckon(self, speed_m_s: Floats, leads_s: Floats) -> Floats:
        """[case, lead, 2]: where each course leads at a steady speed."""
        velocity_m_s = unit_vector(self.course_deg) * speed_m_s[:, None]
        north_m, east_m = velocity_m_s.T[..., None] * leads_s
        lat, lon = sail_rhumb_line(self.lat[:, None], self.lon[:, None], north_m, east_m)
        return self.project(to_xyz(lat, lon))

    def unproject(self, offset_m: Floats) -> Floats:
        """The inverse of `project`."""
        offset_m = offset_m.astype(np.float64)
        height = np.sqrt(np.maximum(1 - (length(offset_m) / EARTH_RADIUS_M) ** 2, 0))
        return self.origin_xyz[:, None] * height[..., None] + offset_m @ self.axes

    def locate(self, offset_m: Floats) -> tuple[Floats, Floats]:
        """`unproject`, as latitude and longitude."""
        return to_lat_lon(self.unproject(offset_m))
