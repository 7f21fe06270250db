"""What the user says about a source, and what was found or assumed in reading it."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from wakecast.core.errors import SettingError, require_choice
from wakecast.core.schema import COLUMNS

type Columns = str | Sequence[str] | Mapping[str, str]
type Scale = str | Mapping[str, float]

SCALED = ("lat", "lon", "sog", "cog", "heading", "length", "width", "to_bow", "to_port", "draught")
_SKIP = ("", "_", "-")


@dataclass(frozen=True)
class Hints:
    """The user's options for ambiguous files."""

    in_order: tuple[str, ...] = ()  # the columns of a table that has no header
    named: Mapping[str, str] = field(default_factory=dict)  # our column: the table's own name for it
    scale: Mapping[str, float] = field(default_factory=dict)
    time_format: str | None = None
    time_zone: str | None = None
    encoding: str | None = None

    @classmethod
    def parse(
        cls,
        columns: Columns | None = None,
        scale: Scale | None = None,
        time_format: str | None = None,
        time_zone: str | None = None,
        encoding: str | None = None,
    ) -> Hints:
        if isinstance(columns, str):
            columns = _parse_columns(columns)
        named = dict(columns) if isinstance(columns, Mapping) else {}
        in_order = () if named else tuple(columns or ())
        for name in (*named, *in_order):
            if name not in _SKIP:
                require_choice("column", name, [*COLUMNS, "date"])
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise SettingError(f"unknown encoding {encoding!r}: try utf-8, gbk or cp1252") from None
        return cls(
            in_order=in_order,
            named=named,
            scale=_parse_scale(scale or {}),
            time_format=time_format,
            time_zone=time_zone,
            encoding=encoding,
        )


@dataclass
class Layout:
    """How one table was understood. It is filled in as the table is read."""

    source: str
    format: str = ""
    columns: dict[str, str] = field(default_factory=dict)  # our column: the table's own name for it
    assumed: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)  # those of `assumed` that are logged
    skipped: Counter[str] = field(default_factory=Counter)  # what was no ship's position report, by reason
    prepared: Mapping[str, str] | None = None  # the Parquet metadata of prepared tracks
    beacons: list[pl.DataFrame] = field(default_factory=list)  # the reports of distress beacons
    own_ships: set[int] = field(default_factory=set)  # the senders of `!AIVDO` sentences

    def assume(self, fact: str) -> None:
        if fact not in self.assumed:
            self.assumed.append(fact)

    def notify(self, fact: str) -> None:
        """Assume something that the user should hear of without asking."""
        self.assume(fact)
        if fact not in self.notices:
            self.notices.append(fact)


def _pairs(text: str, option: str) -> dict[str, str]:
    parts = [part.partition("=") for part in text.split(",")]
    if not all(equals for _, equals, _ in parts):
        raise SettingError(f"{option} takes NAME=VALUE pairs with commas between, not {text!r}")
    return {name.strip().lower(): value.strip() for name, _, value in parts}


def _parse_columns(text: str) -> Sequence[str] | Mapping[str, str]:
    if "=" in text:
        return _pairs(text, "columns")
    return [name.strip().lower() for name in text.split(",")]


def _parse_scale(scale: Scale) -> dict[str, float]:
    given = _pairs(scale, "scale") if isinstance(scale, str) else scale
    factors = {}
    for name, value in given.items():
        require_choice("column to scale", name, ("position", *SCALED))
        columns = ("lat", "lon") if name == "position" else (name,)
        for column in columns:
            factors[column] = _parse_factor(name, value)
    return factors


def _parse_factor(name: str, value: str | float) -> float:
    numerator, _, denominator = str(value).partition("/")
    try:
        factor = float(numerator) / float(denominator or 1)
    except ValueError, ZeroDivisionError:
        factor = math.nan
    if factor == 0 or not math.isfinite(factor):
        raise SettingError(f"the scale of {name} must be a factor such as 0.1 or 1/600000, not {value!r}")
    return factor
