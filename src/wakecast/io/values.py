"""Turns the batches of one raw table into reports."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable

import polars as pl

from wakecast.core.errors import InputError
from wakecast.core.schema import COLUMNS, REQUIRED, STATIC
from wakecast.io import cells
from wakecast.io.columns import stated_factor, stated_zone
from wakecast.io.layout import SCALED, Hints, Layout
from wakecast.io.plausibility import Legs, check_ranges
from wakecast.io.times import TimeReader

log = logging.getLogger(__name__)

POSITION_MESSAGES, STATIC_MESSAGES = (1, 2, 3, 18, 19, 27), (5, 24)


class Interpreter:
    """Units and the order of dates are settled on the first batch, and hold for the rest."""

    def __init__(
        self,
        layout: Layout,
        hints: Hints,
        all_times: Callable[[], pl.Series],
        trusted: bool,
        strict: bool = True,
    ) -> None:
        """A `trusted` table is in our own units by definition, so it is not checked against itself.

        Unless `strict`, it is not refused for values out of range: a feed's batch may be one bad report.
        """
        self.strict = strict
        self.layout, self.hints, self.checked = layout, hints, trusted
        stated = {name: stated_factor(name, own) for name, own in layout.columns.items() if name in SCALED}
        self.factors = {name: factor for name, factor in (stated | dict(hints.scale)).items() if factor != 1}
        for name, factor in self.factors.items():
            layout.assume(f"{name} is multiplied by {factor:.6g}")
        zone = hints.time_zone or stated_zone(layout.columns["time"])
        # Only the Danish Maritime Authority's layout has this column, and it writes the day first.
        self.times = TimeReader(
            layout, hints.time_format, zone, all_times, "station" in layout.columns or None
        )

    def interpret(self, raw: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame | None]:
        """The position reports, with "not available" as null, and any rows that only describe a ship."""
        raw = _assembled(raw)
        table = pl.DataFrame([self._typed(raw[name]).alias(name) for name in COLUMNS if name in raw.columns])
        for name in {"time", "lat", "lon", "sog", "cog"} & set(raw.columns):
            if cells.is_widespread(unread := cells.unreadable(raw[name], table[name]), table[name]):
                wanted = "a time that we know: give --time-format" if name == "time" else "a number"
                raise InputError(f"{name} holds values such as {unread[0][:40]!r}, which is not {wanted}")
        table, static = self._ships_only(table, raw)
        check_ranges(table, ("lat", "lon") if self.strict else ())
        if not self.checked:
            table, self.checked = self._check(table), True
        check_ranges(table, ("sog", "cog", "heading") if self.strict else ())
        return _with_nulls(table), None if static is None else _with_nulls(static)

    def _typed(self, column: pl.Series) -> pl.Series:
        if column.name in ("time", "mmsi", "name"):
            return {"time": self.times.read, "mmsi": cells.to_ids, "name": cells.to_names}[column.name](
                column
            )
        numbers = column if column.dtype == COLUMNS[column.name] else cells.to_numbers(column)
        return (numbers * self.factors[column.name]).round(9) if column.name in self.factors else numbers

    def _ships_only(self, table: pl.DataFrame, raw: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame | None]:
        other, static = pl.repeat(False, len(raw), eager=True), None
        if "station" in raw.columns:
            other |= (
                raw["station"]
                .cast(pl.String)
                .str.contains("(?i)base|aton|sar|search|overboard|beacon")
                .fill_null(False)
            )
        if (
            "message" in raw.columns
            and (message := cells.to_numbers(raw["message"]).cast(int, strict=False)).is_between(1, 27).all()
        ):
            static = table.filter(message.is_in(STATIC_MESSAGES)).select(
                pl.col("mmsi", "time", f"^({'|'.join(STATIC)})$")
            )
            other |= ~message.is_in(POSITION_MESSAGES).fill_null(True)
        if skipped := int(other.sum()) - (0 if static is None else len(static)):
            self.layout.skipped["not a ship's position"] += skipped
        empty = table.select(pl.all_horizontal(pl.col(REQUIRED).is_null())).to_series()
        return table.filter(~(other | empty)) if (other | empty).any() else table, static

    def _check(self, table: pl.DataFrame) -> pl.DataFrame:
        if (
            self.layout.columns["mmsi"].strip().lower() == "id"
            and "mmsi" not in self.hints.named
            and table["mmsi"].n_unique() == len(table) > 1
        ):
            raise InputError("its id differs in every row: name the ships' column, as in --columns mmsi=NAME")
        legs = Legs(table)
        if not {"lat", "lon"} <= self.hints.named.keys():
            legs.check_axes()
        if "sog" in self.hints.scale or not (found := legs.speed_unit()):
            return table
        unit, factor = found
        self.factors["sog"] = self.factors.get("sog", 1) * factor
        self.layout.assume(f"speeds are in {unit}, since that is what fits the positions")
        log.warning("%s: %s", self.layout.source, self.layout.assumed[-1])
        return table.with_columns((pl.col("sog") * factor).round(9))


def _assembled(raw: pl.DataFrame) -> pl.DataFrame:
    """With the columns that a table gives in parts: position, time and size."""
    if "geometry" in raw.columns:
        lon, lat = cells.to_points(raw["geometry"])
        raw = raw.with_columns(lon=lon, lat=lat)
    if "date" in raw.columns:
        raw = raw.with_columns(time=whole_times(raw))
    for size, sides in (("length", ("bow", "stern")), ("width", ("port", "starboard"))):
        if size not in raw.columns and set(sides) <= set(raw.columns):
            raw = raw.with_columns(
                (cells.to_numbers(raw[sides[0]]) + cells.to_numbers(raw[sides[1]])).alias(size)
            )
    return raw


def whole_times(raw: pl.DataFrame) -> pl.Series:
    """The times, joined to the dates where those have a column of their own."""
    if "date" not in raw.columns or raw["time"].dtype not in (pl.String, pl.Time):
        return raw["time"]
    # A spreadsheet gives a bare time of day a date in 1899, and a bare date a time at midnight.
    time = pl.col("time").cast(pl.String).str.strip_chars().str.replace(r"^1899-12-3\d ", "")
    date = pl.col("date").cast(pl.String).str.strip_chars().str.replace(r"[ T]00:00:00.*$", "")
    return raw.select(
        pl.when(time.str.contains(r"^(\d\d?:\d\d|\d{6}$)")).then(date + " " + time).otherwise(time)
    ).to_series()


def _with_nulls(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(
        _available(name).cast(COLUMNS[name], strict=False)
        for name in table.columns
        if name not in ("mmsi", "time", "name")
    )


@functools.cache
def _available(name: str) -> pl.Expr:
    value = pl.col(name)
    match name:
        case "lat" | "lon":
            return pl.when(value.abs() <= (90 if name == "lat" else 180)).then(value)
        case "sog":
            return _unsigned(value, wrap=102.4, limit=102.25)
        case "cog":
            return _unsigned(value, wrap=409.6, limit=359.995)
        case "heading":
            return pl.when(value.is_between(0, 360, closed="left")).then(value)
        case "status":
            return pl.when(value.is_between(0, 15)).then(value)
    return pl.when(value.is_between(0, 2000, closed="right")).then(value)


def _unsigned(value: pl.Expr, wrap: float, limit: float) -> pl.Expr:
    """Older NOAA files read AIS's unsigned fields as signed. That is undone before the code is tested."""
    value = (
        pl.when(value.is_between(-wrap / 2, 0, closed="left")).then((value + wrap).round(4)).otherwise(value)
    )
    return pl.when(value.is_between(0, limit, closed="left")).then(value)
