"""Turns the batches of one raw table into reports."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import polars as pl

from wakecast.core.errors import InputError
from wakecast.core.schema import COLUMNS, FILLED, REQUIRED, STATIC, VOYAGE
from wakecast.io.interpret import cells, codes
from wakecast.io.interpret.column_names import CLASS_COLUMNS, stated_factor, stated_zone
from wakecast.io.interpret.etas import eta_from_parts, read_etas
from wakecast.io.interpret.geometry import to_points
from wakecast.io.interpret.stations import NO_SHIP, Stations, is_beacon_mmsi, is_no_ship_class
from wakecast.io.interpret.times import TimeReader, format_advice, whole_times
from wakecast.io.interpret.voyages import DECLARES_VOYAGE
from wakecast.io.layout import SCALED, Hints, Layout

FILLED_ROW = "filled row"
# A raw table may number its rows in this column, which its reports then keep.
ROW = "row"
# As databases, GIS programs and spreadsheets in several languages save it.
_TRUE = r"(?i)^\s*(true|t|yes|y|-?1(\.0*)?|wahr|vrai|verdadero|verdadeiro|vero|waar|sand|sann|истина)\s*$"

# The distances from the antenna that add up to each size.
_SIDES = {"length": ("to_bow", "to_stern"), "width": ("to_port", "to_starboard")}

# A column with fewer message types than this holds something else, such as serial numbers.
_LEAST_MESSAGE_SHARE = 0.9
_FEWEST_SERIAL_NUMBERS = 4
# Whole draughts are in tenths of a metre or in millimetres, if this share of them is too deep otherwise.
_DRAUGHT_FACTORS = (1, 0.1, 0.001)
_TOO_DEEP_SHARE = 0.1
_DRAUGHTS_JUDGED = 50_000


@dataclass
class Batch:
    """Rows in our types. Their units are still to be checked, and their codes to be cleared."""

    reports: pl.DataFrame
    static: pl.DataFrame | None  # rows that only describe a ship
    layout: Layout
    trusted: bool  # its units are ours by definition
    mmsis_by_definition: bool  # it comes from AIS messages, so its ids are not made up
    joins: bool = False  # it was parsed as one table with the batch before


def finished(batch: Batch, no_ships: list[int]) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """The ships' position reports, with "not available" as null, and any rows that only describe a ship."""
    reports = batch.reports
    if no_ships and reports["mmsi"].dtype == pl.Int64:
        is_other = reports["mmsi"].is_in(no_ships).fill_null(False)
        if count := int(is_other.sum()):
            batch.layout.skipped[NO_SHIP] += count
            others = reports.filter(is_other)
            beacons = others.filter(is_beacon_mmsi(others["mmsi"]))
            if len(beacons):
                batch.layout.beacons.append(codes.with_nulls(beacons))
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
        self.unreadable_cells = 0  # that were too few for a refusal
        self._stations = Stations()
        self._knows_draught_unit = trusted or "draught" in hints.scale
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
        raw = _assembled(self._without_filled_rows(raw))
        columns: dict[str, pl.Series] = {}
        for name in COLUMNS:
            if name in raw.columns:
                columns[name] = self._typed_column(raw[name], columns)
        if ROW in raw.columns:
            columns[ROW] = raw[ROW]
        table = pl.DataFrame(columns)
        if "draught" in columns and not self._knows_draught_unit:
            self._settle_draught_unit(columns["draught"])
        if self.strict:
            self.unreadable_cells += _count_unreadable(raw, table)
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

    def _without_filled_rows(self, raw: pl.DataFrame) -> pl.DataFrame:
        if FILLED not in raw.columns or raw[FILLED].dtype.is_nested():
            return raw
        is_filled = raw[FILLED].cast(pl.String).str.contains(_TRUE).fill_null(False)
        if count := int(is_filled.sum()):
            self.layout.skipped[FILLED_ROW] += count
        return raw.filter(~is_filled)

    def _position_reports(
        self, table: pl.DataFrame, raw: pl.DataFrame, message: pl.Series | None, static: pl.DataFrame | None
    ) -> pl.DataFrame:
        """Without blank rows, other messages and other stations. Static rows are not counted as skipped."""
        signs = [is_no_ship_class(raw[name]) for name in CLASS_COLUMNS if _holds_words(raw, name)]
        # Distress beacons go on, to be set aside by their MMSI once their units are checked.
        signs = [sign & ~pl.Series(is_beacon_mmsi(table["mmsi"])) for sign in signs if sign.any()]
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

    def _typed_column(self, column: pl.Series, earlier: Mapping[str, pl.Series]) -> pl.Series:
        match column.name:
            case "time":
                return self.times.read(column)
            case "mmsi":
                return cells.to_ids(column)
            case "name":
                return cells.to_names(column)
            case "destination":
                return cells.to_destinations(column)
            case "eta":
                return read_etas(column, earlier["time"], self.times)
        return column if column.dtype == COLUMNS[column.name] else cells.to_numbers(column)

    def _settle_draught_unit(self, draughts: pl.Series) -> None:
        spread = draughts.gather_every(len(draughts) // _DRAUGHTS_JUDGED + 1)
        known = spread.filter(spread.is_finite() & (spread > 0)).to_numpy()
        self._knows_draught_unit = bool(len(known))
        if "draught" in self.factors or not len(known) or (known % 1).any():
            return
        for factor in _DRAUGHT_FACTORS:
            if (known * factor > codes.MAX_DRAUGHT_M).mean() < _TOO_DEEP_SHARE:
                if factor != 1:
                    self.factors["draught"] = factor
                    self.layout.assume(f"draught is multiplied by {factor}, since no ship is that deep")
                return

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
    facts = [name for name in table.columns if name in STATIC + VOYAGE]
    rows = table.select("mmsi", "time", *facts, (message == codes.VOYAGE_MESSAGE).alias(DECLARES_VOYAGE))
    return rows.filter(message.is_in(codes.STATIC_MESSAGES))


def _any_of(signs: list[pl.Series]) -> pl.Series | None:
    """The rows that have any of the signs, or None if no row has."""
    signs = [sign for sign in signs if sign.any()]
    return pl.select(pl.any_horizontal(signs).fill_null(False)).to_series() if signs else None


def _count_unreadable(raw: pl.DataFrame, table: pl.DataFrame) -> int:
    """Raises InputError if a column has many such cells."""
    count = 0
    for name in ("time", "lat", "lon", "sog", "cog"):
        if name not in raw.columns or not table[name].has_nulls():
            continue
        unread = cells.unreadable(raw[name], table[name])
        if cells.is_widespread(unread, table[name]):
            wanted = f"a time that we know: {format_advice(unread[0])}" if name == "time" else "a number"
            raise InputError(f"{name} holds values such as {cells.quoted(unread[0])}, which is not {wanted}")
        count += len(unread)
    return count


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
    """With the columns that a table gives in parts: position, time, size and ETA."""
    if "geometry" in raw.columns:
        lon, lat = to_points(raw["geometry"])
        raw = raw.with_columns(lon=lon, lat=lat)
    if "date" in raw.columns:
        raw = raw.with_columns(time=whole_times(raw))
    wholes = from_parts(raw.to_dict())
    return raw.with_columns(**wholes) if wholes else raw


def from_parts(columns: Mapping[str, pl.Series]) -> dict[str, pl.Series]:
    """The sizes and the ETA that these columns give only in parts."""
    wholes = {
        size: cells.to_numbers(columns[one_side]) + cells.to_numbers(columns[other_side])
        for size, (one_side, other_side) in _SIDES.items()
        if size not in columns and one_side in columns and other_side in columns
    }
    eta = eta_from_parts(columns)
    return wholes if eta is None else wholes | {"eta": eta}
