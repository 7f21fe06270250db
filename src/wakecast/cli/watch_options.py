"""Options that `serve`, `encounters` and `anomalies` share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from wakecast.alerts.defaults import FALSE_ALARMS, PROBABILITY
from wakecast.cli.options import in_panel

Model = Annotated[str, Option("--model", "-m", metavar="FILE|NAME", help="A model file, or a name.")]

Own = Annotated[
    str,
    in_panel(
        "Alerts",
        "Keep only this ship's collision risks. auto: the ship that sends !AIVDO, if one does.",
        "MMSI|auto|none",
    ),
]


@dataclass(frozen=True)
class QuietOptions:
    ignore_type: Annotated[
        list[str] | None,
        in_panel("Alerts", "Raise no alert that involves a ship of these types, such as tug.", "TYPE,..."),
    ] = None
    exempt: Annotated[
        list[str] | None,
        in_panel(
            "Alerts",
            "Raise no collision or anomaly alert in these zones: GeoJSON, or a circle. Can be repeated.",
            "FILE|NAME=LAT,LON,RADIUS",
        ),
    ] = None

    def keywords(self) -> dict[str, Any]:
        return {"ignore_type": self.ignore_type or None, "exempt": self.exempt or None}


@dataclass(frozen=True)
class EncounterOptions:
    within_m: Annotated[
        float | None,
        in_panel("Alerts", "Also warn of every likely pass nearer than this.", "METRES", "--within-m"),
    ] = None
    probability: Annotated[
        float | None,
        in_panel("Alerts", "How likely such a pass must be.", "P", show_default=str(PROBABILITY)),
    ] = None
    ahead: Annotated[
        str | None,
        in_panel("Alerts", "How far ahead to look for close passes.", "DURATION", show_default="10m"),
    ] = None


@dataclass(frozen=True)
class RateOptions:
    false_alarms: Annotated[
        float,
        in_panel("Alerts", "False alarms allowed for each kind of alert, per 1,000 ship-hours.", "RATE"),
    ] = FALSE_ALARMS
    normal: Annotated[
        list[Path] | None, in_panel("Alerts", "Measure that rate on this traffic of your own.", "FILE")
    ] = None

    def keywords(self) -> dict[str, Any]:
        return {"false_alarms": self.false_alarms, "normal": self.normal or None}
