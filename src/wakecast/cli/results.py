"""The options that every command with a table of ships shares."""

import datetime as dt
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import wakecast
from wakecast.cli.options import in_panel, output
from wakecast.cli.output import wrote
from wakecast.core.zones import parse_zone

log = logging.getLogger(__name__)

TABLE_FORMATS = ".xlsx, .csv, .parquet, .geojson, .geoparquet"
TableOut = Annotated[Path | None, output(f"Write the table to a file ({TABLE_FORMATS}).")]
TableOrMapOut = Annotated[Path | None, output(f"Write the table ({TABLE_FORMATS}), or a map (.html).")]
TracksOut = Annotated[
    Path, output("The .parquet file to write. For Excel or a GIS: .xlsx, .csv, .geojson, .geoparquet.")
]

_SUFFIXES_FOR_PEOPLE = (".xlsx", ".html")


@dataclass(frozen=True)
class Results:
    """Which ships a result lists, and in which zone it shows times."""

    ship_type: Annotated[
        list[str] | None,
        in_panel(
            "Results",
            "Only results for these types: cargo, tanker, passenger, tug, fishing, pleasure, service, "
            "other, unknown, or AIS codes.",
            "TYPE,...",
            "--type",
        ),
    ] = None
    min_length: Annotated[
        float | None, in_panel("Results", "Only results for ships at least this long.", "METRES")
    ] = None
    local_time: Annotated[
        str | None,
        in_panel(
            "Results",
            "Show times in this zone, such as Asia/Shanghai or +08:00, in the terminal, .xlsx and .html.",
            "ZONE",
        ),
    ] = None

    def __post_init__(self) -> None:
        # A typing slip should not wait for the work to end.
        parse_zone(self.local_time)

    @property
    def zone(self) -> dt.tzinfo:
        return parse_zone(self.local_time)

    def picks(self) -> dict[str, Any]:
        """Keywords for the Python function."""
        return {"ship_type": self.ship_type or None, "min_length": self.min_length}

    def write(self, result: object, out: Path, **keywords: Any) -> None:
        wakecast.write(result, out, local_time=self.local_time, **keywords)
        self.wrote(out)

    def wrote(self, out: Path, more: str = "") -> None:
        wrote(out, more)
        if self.local_time and out.suffix.lower() not in _SUFFIXES_FOR_PEOPLE:
            log.info("Its times are UTC, since programs read it. For local times, write .xlsx.")
