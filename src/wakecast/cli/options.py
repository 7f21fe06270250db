"""Arguments and options that several commands share."""

import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import wakecast
from wakecast.core.errors import SettingError
from wakecast.io.files.paths import expand

if TYPE_CHECKING:
    from wakecast.io.reading import Reader


def _filter(text: str, metavar: str) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Filters")


def _layout(text: str, metavar: str) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="When a file cannot say")


def _training(text: str, metavar: str, *names: str, default: str | bool = True) -> Any:
    return Option(*names, help=text, metavar=metavar, rich_help_panel="Training", show_default=default)


def output(text: str, metavar: str = "FILE", default: str | bool = True) -> Any:
    return Option("--out", "-o", help=text, metavar=metavar, show_default=default)


def _expand(files: list[Path] | None) -> list[Path] | None:
    # At once, so that no output can be written over a file that a folder or pattern stands for.
    return files and expand(files)


Files = Annotated[
    list[Path],
    Argument(metavar="FILE", callback=_expand, help="AIS files, folders or patterns; - for standard input."),
]
Land = Annotated[Path | None, Option(metavar="FILE", help="GeoJSON polygons of land, for a map's coastline.")]
Json = Annotated[bool, Option("--json", help="Print JSON in place of tables.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS|local", help="Spread the work over a Ray cluster.")]
Mpc = Annotated[int, Option(metavar="N", help="Correct paths by MPC, with N changes of course per step.")]
Horizon = Annotated[str | None, _training("How far ahead to forecast.", "DURATION", default="30m")]
Step = Annotated[str | None, _training("The time between forecast positions.", "DURATION", default="1m")]
Device = Annotated[str, _training("auto, cpu or cuda.", "NAME")]

# Keywords of the Python calls that the commands fill in themselves.
_RESERVED = (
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
    "mpc",
)


@dataclass(frozen=True)
class Reading:
    bbox: Annotated[str | None, _filter("Only reports in WEST,SOUTH,EAST,NORTH, in degrees.", "W,S,E,N")] = (
        None
    )
    start: Annotated[str | None, _filter("Only reports from then on, as 2024-01-31T12:00 (UTC).", "TIME")] = (
        None
    )
    end: Annotated[str | None, _filter("Only reports before then.", "TIME")] = None
    mmsi: Annotated[list[str] | None, _filter("Only these ships.", "MMSI,...")] = None

    columns: Annotated[
        str | None, _layout("As mmsi=Boat,time=When; or in order, as time,mmsi,_,lat,lon.", "LIST")
    ] = None
    time_format: Annotated[str | None, _layout("Such as '%d/%m/%Y %H:%M:%S', or excel.", "FORMAT")] = None
    time_zone: Annotated[
        str | None, _layout("Of times with no zone, as Asia/Shanghai or +08:00.", "ZONE")
    ] = None
    scale: Annotated[
        str | None, _layout("Factors to degrees and knots, as position=1e-6,sog=0.1.", "LIST")
    ] = None
    encoding: Annotated[str | None, _layout("Such as gbk or cp1252.", "NAME")] = None

    def open(self, files: list[Path]) -> "Reader":
        from wakecast.io.reading import Reader

        return Reader(files, **vars(self))

    def open_all_ships(self, files: list[Path]) -> "Reader":
        """For commands where `mmsi` picks the results, since the other ships are the route memory."""
        return dataclasses.replace(self, mmsi=None).open(files)


@dataclass(frozen=True)
class Training:
    horizon: Horizon = None
    step: Step = None
    history: Annotated[
        str | None, _training("How much of a ship's past is seen.", "DURATION", default="30m")
    ] = None
    max_gap: Annotated[
        str | None, _training("A longer silence ends a track.", "DURATION", default="fitted to each ship")
    ] = None
    epochs: Annotated[int | None, _training("The most passes over the data.", "N", default="the model's")] = (
        None
    )
    seed: Annotated[int, _training("The same seed gives the same result.", "N")] = 0
    device: Device = "auto"
    settings: Annotated[
        list[str] | None, _training("A model's setting. Repeatable.", "NAME=VALUE", "--set")
    ] = None

    def keywords(self) -> dict[str, Any]:
        """The options that were given, and each `--set`, for the Python call."""
        given = {
            name: value for name, value in vars(self).items() if value is not None and name != "settings"
        }
        for name, equals, value in (pair.partition("=") for pair in self.settings or []):
            name = name.strip().replace("-", "_")
            if not equals:
                raise SettingError(f"--set takes NAME=VALUE, not {name!r}")
            if name in vars(self) or name in _RESERVED:
                raise SettingError(f"{name} is not a setting of the model: see --help for its own option")
            given[name] = value
        return given


def on_cluster(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `--cluster`, which a command does not have to know about."""

    @functools.wraps(command)
    def joined(*, cluster: str | None, **given: Any) -> None:
        with wakecast.cluster(cluster) if cluster else contextlib.nullcontext():
            command(**given)

    option = inspect.Parameter("cluster", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Cluster)
    joined.__signature__ = inspect.Signature([*inspect.signature(command).parameters.values(), option])  # type: ignore[attr-defined]
    return joined


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Typer has no groups of options, so each parameter that is a dataclass is spread into its fields."""
    parameters = inspect.signature(command).parameters
    groups = {name: p.annotation for name, p in parameters.items() if dataclasses.is_dataclass(p.annotation)}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}  # type: ignore[arg-type]

    @functools.wraps(command)
    def spread(**given: Any) -> None:
        gathered = {
            name: parameters[name].annotation(**{m: given.pop(m) for m in members[name]}) for name in groups
        }
        command(**given, **gathered)

    flat = [p for name, p in parameters.items() if name not in groups] + [
        p for own in members.values() for p in own.values()
    ]
    spread.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
    spread.__annotations__ = {p.name: p.annotation for p in flat}
    return spread
