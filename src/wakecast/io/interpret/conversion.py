"""Turns the batches of one raw table into reports."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from wakecast.core.errors import InputError
from wakecast.core.schema import COLUMNS, REQUIRED, STATIC
from wakecast.io.interpret import cells, codes
from wakecast.io.interpret.column_names import CLASS_COLUMNS, stated_factor, stated_zone
from wakecast.io.interpret.geometry import to_points
from wakecast.io.interpret.stations import NO_SHIP, Stations, is_no_ship_class
from wakecast.io.interpret.times import TimeReader, format_advice, whole_times
from wakecast.io.layout import SCALED, Hints, Layout

# The distances from the antenna that add up to each size.
SIDES = {"length": ("bow", "stern"), "width": ("port", "starboard")}

# A column with fewer message types than this holds something else, such as serial numbers.
_LEAST_MESSAGE_SHARE = 0.9
_FEWEST_SERIAL_NUMBERS = 4


@dataclass
class Batch:
    """Rows in our types. Their units are still to be checked, and their codes to be cleared."""

    reports: pl.DataFrame
    static: pl.DataFrame | None  # rows that only describe a ship
    layout: Layout
    trusted: bool  # its units are ours by definition
    mmsis_by_definition: bool  # it comes from AIS messages, so its ids are not made up


def finished(batch: Batch, no_ships: list[int]) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """The ships' position reports, with "not available" as null, and any rows that only describe a ship."""
    reports = batch.reports
    if no_ships and reports["mmsi"].dtype == pl.Int64:
        is_other = reports["mmsi"].is_in(no_ships).fill_null(False)
        if count := int(is_other.sum()):
            batch.layout.skipped[NO_SHIP] += count
            reports = reports.filter(~is_other)
    static = None if batch.static is None else codes.with_nulls(batch.static)
    return codes.with_nulls(reports), static


class Interpreter:
    """The order of day and month is settled on the first batch, and holds for the rest."""

    def __init__(
        self,
        layout: Layout,
        hints: Hints,
        all_times: Callable[[], pl.Series],
        trusted: bool,
        strict: bool = True,
    ) -> None:
        """A `trusted` table is in our own units by definition, so it is not checked against itself.

        Unless `strict`, it is not refused for unreadable cells: a feed's batch may be one bad report.
        """
        self.layout = layout
        self.trusted = trusted
        self.strict = strict
        self._stations = Stations()
        stated = {name: stated_factor(name, own) for name, own in layout.columns.items() if name in SCALED}
        self.factors = {name: factor for name, factor in (stated | dict(hints.scale)).items() if factor != 1}
        for name, factor in self.factors.items():
            layout.assume(f"{name} is multiplied by {factor:.6g}")
        zone = hints.time_zone or stated_zone(layout.columns["time"])
        # Only the Danish Maritime Authority's layout has this column, and it writes the day first.
        day_first = True if "station" in layout.columns else None
        self.times = TimeReader(layout, hints.time_format, zone, all_times=all_times, day_first=day_first)

    def interpret(self, raw: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame | None]:
        """For a feed, whose units are not checked: `typed` and `finished` at once."""
        batch = self.typed(raw)
        return finished(batch, self._stations.among([batch.reports], surely_mmsis=self.trusted))

    def typed(self, raw: pl.DataFrame) -> Batch:
        raw = _assembled(raw)
        table = pl.DataFrame(
            [self._typed_column(raw[name]).alias(name) for name in COLUMNS if name in raw.columns]
        )
        if self.strict:
            _refuse_unreadable(raw, table)
        message = self._message_types(raw["message"]) if "message" in raw.columns else None
        table = self._scaled(table, _is_long_range(raw, table, message))
        static = None if message is None else _static_rows(table, message)
        reports = self._position_reports(table, raw, message, static)
        return Batch(
            reports=reports,
            static=static,
            layout=self.layout,
            trusted=self.trusted,
            mmsis_by_definition=self.trusted and message is not None,
        )

    def _position_reports(
        self, table: pl.DataFrame, raw: pl.DataFrame, message: pl.Series | None, static: pl.DataFrame | None
    ) -> pl.DataFrame:
        """Without blank rows, other messages and other stations. Static rows are not counted as skipped."""
        signs = [is_no_ship_class(raw[name]) for name in CLASS_COLUMNS if _holds_words(raw, name)]
        if message is not None:
            signs.append(~message.is_in(codes.POSITION_MESSAGES).fill_null(not self.trusted))
        is_other = _any_of(signs)
        if is_other is not None:
            table = table.filter(~is_other)
            static_count = 0 if static is None else len(static)
            skipped_count = int(is_other.sum()) - static_count
            if skipped_count:
                self.layout.skipped[NO_SHIP] += skipped_count
        if all(table[name].has_nulls() for name in REQUIRED):
            table = table.filter(pl.any_horizontal(pl.col(REQUIRED).is_not_null()))
        return table

    def _typed_column(self, column: pl.Series) -> pl.Series:
        match column.name:
            case "time":
                return self.times.read(column)
            case "mmsi":
                return cells.to_ids(column)
            case "name":
                return cells.to_names(column)
        return column if column.dtype == COLUMNS[column.name] else cells.to_numbers(column)

    def _message_types(self, column: pl.Series) -> pl.Series | None:
        """None if the column holds something else."""
        types = cells.to_numbers(column).cast(int, strict=False)
        if self.trusted:
            return types
        if len(types) >= _FEWEST_SERIAL_NUMBERS and (types.diff() == 1).all():
            return None
        known = types.is_between(1, codes.LAST_MESSAGE).sum()
        return types if known and known >= _LEAST_MESSAGE_SHARE * types.count() else None

    def _scaled(self, table: pl.DataFrame, is_long_range: pl.Series | None) -> pl.DataFrame:
        # A code may have been scaled with the values or not, so it is looked for before and after.
        if is_long_range is not None:
            table = codes.without_long_range_codes(table, is_long_range)
        scaled = [
            (pl.col(name) * factor).round(codes.SCALED_DECIMALS)
            for name, factor in self.factors.items()
            if name in table.columns
        ]
        if not scaled:
            return table
        table = table.with_columns(scaled)
        return table if is_long_range is None else codes.without_long_range_codes(table, is_long_range)


def _static_rows(table: pl.DataFrame, message: pl.Series) -> pl.DataFrame:
    facts = [name for name in table.columns if name in STATIC]
    return table.select("mmsi", "time", *facts).filter(message.is_in(codes.STATIC_MESSAGES))


def _any_of(signs: list[pl.Series]) -> pl.Series | None:
    """The rows that have any of the signs, or None if no row has."""
    signs = [sign for sign in signs if sign.any()]
    return pl.select(pl.any_horizontal(signs).fill_null(False)).to_series() if signs else None


def _refuse_unreadable(raw: pl.DataFrame, table: pl.DataFrame) -> None:
    for name in ("time", "lat", "lon", "sog", "cog"):
        if name not in raw.columns or not table[name].has_nulls():
            continue
        unread = cells.unreadable(raw[name], table[name])
        if cells.is_widespread(unread, table[name]):
            wanted = f"a time that we know: {format_advice(unread[0])}" if name == "time" else "a number"
            raise InputError(f"{name} holds values such as {cells.quoted(unread[0])}, which is not {wanted}")


def _holds_words(raw: pl.DataFrame, name: str) -> bool:
    if name not in raw.columns or raw[name].dtype not in (pl.String, pl.Categorical, pl.Enum):
        return False
    return bool(raw[name].count())


def _is_long_range(raw: pl.DataFrame, table: pl.DataFrame, message: pl.Series | None) -> pl.Series | None:
    """The rows from message 27, or None if there are none."""
    signs = []
    if message is not None:
        signs.append(message == codes.LONG_RANGE_MESSAGE)
    else:
        for name in {"message", "type"} & set(raw.columns):
            signs.append(raw[name].cast(pl.String).str.contains(r"(?i)^\s*27(\.0)?\s*$|long.?range"))
        if {"sog", "cog"} <= set(table.columns):
            # No other message has this pair.
            no_speed = table["sog"] == codes.LONG_RANGE_NO_SPEED
            if no_speed.any():
                signs.append(no_speed & (table["cog"] == codes.LONG_RANGE_NO_COURSE))
    return _any_of(signs)


def _assembled(raw: pl.DataFrame) -> pl.DataFrame:
    """With the columns that a table gives in parts: position, time and size."""
    if "geometry" in raw.columns:
        lon, lat = to_points(raw["geometry"])
        raw = raw.with_columns(lon=lon, lat=lat)
    if "date" in raw.columns:
        raw = raw.with_columns(time=whole_times(raw))
    for size, (one_side, other_side) in SIDES.items():
        if size not in raw.columns and one_side in raw.columns and other_side in raw.columns:
            total = cells.to_numbers(raw[one_side]) + cells.to_numbers(raw[other_side])
            raw = raw.with_columns(total.alias(size))
    return raw
