"""Arguments and options that several commands share."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from wakecast.core.errors import SettingError
from wakecast.io.files.paths import expand

if TYPE_CHECKING:
    from wakecast.io.reading import Reader
    from wakecast.places.place import Place

_FILTERS = "Filters"
_AMBIGUOUS = "Options for ambiguous files"
_TRAINING = "Training"

# Parameters of the Python functions that the commands fill in themselves, so `--set` must not.
_RESERVED = frozenset(
    {
        "reports",
        "model",
        "models",
        "progress",
        "checkpoint",
        "study",
        "trials",
        "budget",
        "split",
        "folds",
        "seeds",
        "best_of",
        "mpc",
        "places",
        "within",
        "ship_type",
        "min_length",
    }
)


def output(text: str, metavar: str = "FILE", default: str | bool = True) -> Any:
    """The option `--out`. `default` is what the help shows as its default."""
    return Option("--out", "-o", help=text, metavar=metavar, show_default=default)


def in_panel(panel: str, text: str, metavar: str, *names: str, **more: Any) -> Any:
    """An option that the help lists under the heading `panel`."""
    return Option(*names, help=text, metavar=metavar, rich_help_panel=panel, **more)


def given_places(file: Path | None, texts: list[str] | None) -> tuple[Place, ...] | None:
    """The places of `--places` and `--place` together. None if there is neither."""
    from wakecast.places.reading import place_from_text, read_places

    sources: list[Path | Place] = [file] if file else []
    sources += map(place_from_text, texts or [])
    return read_places(sources) if sources else None


def _expand(files: list[Path] | None) -> list[Path] | None:
    # While parsing, so that no output can be written over a file that a folder or pattern stands for.
    return expand(files) if files else files


Files = Annotated[
    list[Path],
    Argument(
        metavar="FILE", callback=_expand, help="AIS files, folders or patterns. Use - for standard input."
    ),
]
Land = Annotated[
    Path | None, Option(metavar="FILE", help="GeoJSON polygons of land, to draw as the map's coastline.")
]
PlacesFile = Annotated[
    Path | None,
    Option("--places", metavar="FILE", help="GeoJSON with named lines, polygons, and points with a radius."),
]
PlaceTexts = Annotated[
    list[str] | None,
    Option(
        "--place",
        metavar="NAME=LAT,LON",
        help="A circle of 500 m around a point. Add ,RADIUS for another size. Can be repeated.",
    ),
]
Figures = Annotated[
    Path | None, Option(metavar="FOLDER", help="Write each figure into this folder, as PDF and as PNG.")
]
Json = Annotated[bool, Option("--json", help="Print JSON instead of tables.")]
Mpc = Annotated[
    int,
    Option(
        metavar="N", help="Correct each path by model predictive control, with N course changes per step."
    ),
]
ModelName = Annotated[
    str, Option("--model", "-m", metavar="NAME", help="The kind of model. `wakecast models` lists them.")
]
ModelOut = Annotated[Path, output("The model file to write, such as harbour.wake.")]

_MAX_GAP_HELP = "Start a new track when a ship is silent for longer than this."
_MAX_GAP_DEFAULT = "chosen for each ship"
MaxGap = Annotated[str | None, Option(metavar="DURATION", help=_MAX_GAP_HELP, show_default=_MAX_GAP_DEFAULT)]

Horizon = Annotated[
    str | None, in_panel(_TRAINING, "How far ahead to forecast.", "DURATION", show_default="30m")
]
Step = Annotated[
    str | None, in_panel(_TRAINING, "The time between forecast positions.", "DURATION", show_default="1m")
]
Device = Annotated[str, in_panel(_TRAINING, "Where to train: auto, cpu or cuda.", "NAME")]


@dataclass(frozen=True)
class Reading:
    """Which reports to read, and how. The fields are those of `Reader`."""

    bbox: Annotated[
        str | None, in_panel(_FILTERS, "Use only reports in this box: west, south, east, north.", "W,S,E,N")
    ] = None
    start: Annotated[
        str | None,
        in_panel(_FILTERS, "Use only reports from this time on, such as 2024-01-31T12:00 (UTC).", "TIME"),
    ] = None
    end: Annotated[str | None, in_panel(_FILTERS, "Use only reports before this time.", "TIME")] = None
    mmsi: Annotated[list[str] | None, in_panel(_FILTERS, "Only these ships.", "MMSI,...")] = None

    columns: Annotated[
        str | None,
        in_panel(
            _AMBIGUOUS,
            "Which column holds what: by name (mmsi=Boat,time=When) or in order (time,mmsi,_,lat,lon).",
            "LIST",
        ),
    ] = None
    time_format: Annotated[
        str | None,
        in_panel(_AMBIGUOUS, "How times are written, such as '%d/%m/%Y %H:%M:%S', or excel.", "FORMAT"),
    ] = None
    time_zone: Annotated[
        str | None,
        in_panel(_AMBIGUOUS, "The zone of times that have none, such as Asia/Shanghai or +08:00.", "ZONE"),
    ] = None
    scale: Annotated[
        str | None,
        in_panel(_AMBIGUOUS, "Factors that give degrees and knots, such as position=1e-6,sog=0.1.", "LIST"),
    ] = None
    encoding: Annotated[
        str | None, in_panel(_AMBIGUOUS, "The text encoding, such as gbk or cp1252.", "NAME")
    ] = None

    def open(self, files: list[Path]) -> Reader:
        from wakecast.io.reading import Reader

        return Reader(files, **vars(self))

    def open_all_ships(self, files: list[Path]) -> Reader:
        """For commands where `mmsi` picks the results, since the other ships are the route memory."""
        return dataclasses.replace(self, mmsi=None).open(files)


@dataclass(frozen=True)
class Training:
    """How to train a model."""

    horizon: Horizon = None
    step: Step = None
    history: Annotated[
        str | None,
        in_panel(_TRAINING, "How much of a ship's past the model uses.", "DURATION", show_default="30m"),
    ] = None
    max_gap: Annotated[
        str | None, in_panel(_TRAINING, _MAX_GAP_HELP, "DURATION", show_default=_MAX_GAP_DEFAULT)
    ] = None
    epochs: Annotated[
        int | None,
        in_panel(_TRAINING, "The most passes over the data.", "N", show_default="set by the model"),
    ] = None
    seed: Annotated[
        int, in_panel(_TRAINING, "The random seed. The same seed gives the same result.", "N")
    ] = 0
    device: Device = "auto"
    settings: Annotated[
        list[str] | None,
        in_panel(_TRAINING, "Change a setting of the model. Can be repeated.", "NAME=VALUE", "--set"),
    ] = None

    def keywords(self) -> dict[str, Any]:
        """The options that were given, and each `--set`, as keywords for the Python function."""
        keywords = {name: value for name, value in vars(self).items() if value is not None}
        for assignment in keywords.pop("settings", []):
            name, equals_sign, value = assignment.partition("=")
            name = name.strip().replace("-", "_")
            if not equals_sign:
                raise SettingError(f"--set takes NAME=VALUE, not {name!r}")
            if name in vars(self) or name in _RESERVED:
                raise SettingError(f"{name} is not a setting of the model: see --help for its own option")
            keywords[name] = value
        return keywords
