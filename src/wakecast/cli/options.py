"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from wakecast.core.errors import SettingError


def _filter(text: str, metavar: str) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Filters")


def _training(text: str, metavar: str, *names: str, default: str | bool = True) -> Any:
    return Option(*names, help=text, metavar=metavar, rich_help_panel="Training", show_default=default)


Files = Annotated[
    list[Path], Argument(metavar="FILE...", help="AIS reports: CSV (plain or compressed) or Parquet.")
]
Name = Annotated[str, Option("--model", "-m", metavar="NAME", help="One of `wakecast models`.")]
ModelOut = Annotated[
    Path, Option("--out", "-o", metavar="FILE", help="The model file to write, such as harbour.wake.")
]
Land = Annotated[Path | None, Option(metavar="FILE", help="GeoJSON polygons of land, for a map's coastline.")]

Mpc = Annotated[int, Option(metavar="N", help="Correct paths by MPC, with N changes of course per step.")]

Bbox = Annotated[str | None, _filter("Only reports in this box, in degrees.", "WEST,SOUTH,EAST,NORTH")]
Start = Annotated[
    str | None, _filter("Only reports from this time on, such as 2024-01-31T12:00 (UTC).", "TIME")
]
End = Annotated[str | None, _filter("Only reports before this time.", "TIME")]
Mmsi = Annotated[list[str] | None, _filter("Only these ships.", "MMSI,...")]

Horizon = Annotated[str | None, _training("How far ahead to forecast.", "DURATION", default="30m")]
Step = Annotated[str | None, _training("The time between forecast positions.", "DURATION", default="1m")]
History = Annotated[
    str | None, _training("How much of a ship's past the model sees.", "DURATION", default="30m")
]
MaxGap = Annotated[str | None, _training("A longer silence ends a track.", "DURATION", default="15m")]
Epochs = Annotated[int | None, _training("The most passes over the data.", "N", default="the model's own")]
Seed = Annotated[int, _training("The same seed gives the same result.", "N")]
Device = Annotated[str, _training("auto, cpu or cuda.", "NAME")]
Settings = Annotated[
    list[str] | None, _training("A setting of the model. Can be repeated.", "NAME=VALUE", "--set")
]

Split = Annotated[str, Option(metavar="time|ship", help="Score on a later period, or on unseen ships in it.")]
Folds = Annotated[int, Option(metavar="K", help="Train and score this many times, on different parts.")]
Scores = Annotated[
    Path | None, Option("--out", "-o", metavar="FILE", help="Also write .html, .csv or .parquet.")
]


def keywords(pairs: list[str] | None, **options: object) -> dict[str, Any]:
    """The options that were given, and each `--set NAME=VALUE`, as keywords for the Python call."""
    given = {name: value for name, value in options.items() if value is not None}
    for name, equals, value in (pair.partition("=") for pair in pairs or []):
        name = name.strip().replace("-", "_")
        if not equals:
            raise SettingError(f"--set takes NAME=VALUE, not {name!r}")
        if name in options or name in ("reports", "model", "models", "progress"):
            raise SettingError(f"{name} is not a setting of the model: see --help for its own option")
        given[name] = value
    return given
