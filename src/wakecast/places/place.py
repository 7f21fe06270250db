"""A named line or area at which ships arrive."""

from dataclasses import dataclass

import shapely

from wakecast.core.errors import SettingError, require_choice

KINDS = ("line", "zone", "berth", "anchorage")
ALERTS = ("will enter", "entered", "left")


@dataclass(frozen=True)
class Place:
    """A ship arrives at a line by crossing it, at a zone by entering it, and elsewhere by stopping there.

    Attributes:
        name: What results call it.
        kind: "line", "zone", "berth" or "anchorage".
        geometry: Valid lines or polygons in degrees of longitude and latitude, cut at 180 degrees.
        alerts: The alerts that it asks for: any of "will enter", "entered" and "left".
        exempt: As an exempt zone, the kinds of alert that are not raised in it. None means the usual ones.
    """

    name: str
    kind: str
    geometry: shapely.Geometry
    alerts: tuple[str, ...] = ()
    exempt: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        require_choice("kind", self.kind, KINDS)
        for alert in self.alerts:
            require_choice("alert", alert, ALERTS)
        if shapely.get_dimensions(self.geometry) != (2 if self.is_area else 1):
            shape = "a polygon or a point" if self.is_area else "a line"
            raise SettingError(f"the kind {self.kind!r} must be drawn as {shape}")

    @property
    def is_area(self) -> bool:
        """Whether it has an inside."""
        return self.kind != "line"

    @property
    def needs_stop(self) -> bool:
        """Whether a ship that only passes through does not arrive."""
        return self.kind in ("berth", "anchorage")
