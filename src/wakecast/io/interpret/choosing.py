"""Chooses a table's report columns: by their names, and by their values where names do not settle it."""

from __future__ import annotations

import datetime as dt
import functools
import re
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from wakecast.core.errors import InputError
from wakecast.core.schema import TIME
from wakecast.io.interpret import cells, plausibility
from wakecast.io.interpret.columns import candidates, find_columns, require_columns
from wakecast.io.interpret.results import refuse_results
from wakecast.io.interpret.runs import Legs, Runs
from wakecast.io.interpret.stations import is_ship_mmsi
from wakecast.io.interpret.times import TimeReader, whole_times
from wakecast.io.layout import Hints, Layout

# The given number of a table's first rows, with all its columns.
Head = Callable[[int], pl.DataFrame]

_GLANCE_ROWS, _SAMPLE_ROWS = 3, 5000
_MOST_UNKNOWN_COLUMNS = 30
_NEARLY_ALL = 0.9
# Columns that may look like a time, an id, a speed or a course, and are known to be none.
_OTHER_NAMES = re.compile(
    r"(?i)(?<![a-z])(eta|etd|ata|atd|rot|gr?t|dwt|[abcd]|track|stopped|twin|unnamed|index)(?![a-z])|arriv|depart"
    r"|built|expir|dra(ugh|f)t|imo|call|cargo|dest|turn|depth|wind|current|class|type|flag|country|source|name"
    r"|station|channel|accuracy|raim|repeat|signal|second|吃水|目的|预到|呼号"
)
_SOUND_TIME = re.compile(r".*(?<!\d)(199\d|20\d\d)(?!\d).*\d:\d\d.*|[1-4]\d{6}(?!000)\d{3}(\d{3})*(\.\d+)?")
_ROUNDED_EPOCH = r"^\s*\d([.,]\d{1,6})?[eE]\+?\d+\s*$"
_ROUNDED_US = 1000 * 10**6
_AT_REST_M_S, _UNDER_WAY_KN = 0.25, 2.0
_FIRST_AIS = dt.datetime(1990, 1, 1, tzinfo=dt.UTC)
_WORDS = {"time": "times", "mmsi": "ships' ids", "sog": "speeds", "cog": "courses"}


def choose(header: Sequence[str], head: Head, hints: Hints, layout: Layout) -> dict[str, int]:
    """The position of each of our columns, noted in the layout."""
    refuse_results(header)
    found = find_columns(header, hints)
    has_positions = {"lat", "lon"} <= found.keys() or "geometry" in found
    own_names = [name.strip() for name in header]
    if layout.columns and set(layout.columns.values()) <= set(own_names):
        # A later batch of the same table.
        found |= {name: own_names.index(own) for name, own in layout.columns.items()}
    elif has_positions and not hints.in_order:
        _Chooser(own_names, head, hints, layout, found).look_at_values()
    require_columns(header, found, hints)
    columns = dict(sorted(found.items(), key=lambda item: item[1]))
    layout.columns = {
        name: f"column {place + 1}" if hints.in_order else own_names[place] for name, place in columns.items()
    }
    return columns


class _Chooser:
    """Amends `found`. Most tables need only a glance at their first times."""

    def __init__(
        self, header: list[str], head: Head, hints: Hints, layout: Layout, found: dict[str, int]
    ) -> None:
        self.header = header
        self.head = head
        self.hints = hints
        self.layout = layout
        self.found = found
        self.named = candidates(header, hints)
        self._parsed_times: dict[int, pl.Series] = {}
        known = {place for places in self.named.values() for place in places}
        self.unknown = [
            place for place, name in enumerate(header) if place not in known and not _OTHER_NAMES.search(name)
        ][:_MOST_UNKNOWN_COLUMNS]

    def look_at_values(self) -> None:
        if "mmsi" not in self.found or self._has_bare_id():
            self._find_mmsis()
        if "time" not in self.hints.named and not self._has_one_sound_time():
            self._choose_time()
        if "time" not in self.found:
            return
        if "mmsi" not in self.found:
            self._find_other_ids()
        if "mmsi" in self.found and self.unknown:
            if "sog" not in self.found:
                self._take_if_alone("sog", [place for place in self.unknown if self._are_speeds(place)])
            if "cog" not in self.found:
                self._take_if_alone("cog", [place for place in self.unknown if self._are_courses(place)])

    @functools.cached_property
    def sample(self) -> pl.DataFrame:
        return self.head(_SAMPLE_ROWS)

    def _cells(self, place: int, name: str) -> pl.Series:
        column = self.sample.to_series(place).alias(name)
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object, pl.Boolean, pl.Null):
            return pl.repeat(None, len(column), dtype=pl.String, eager=True).alias(name)
        return column

    def _take_if_alone(self, name: str, places: list[int]) -> None:
        if len(places) == 1:
            self._take(name, places[0], "no other column can hold them")

    def _take(self, name: str, place: int, reason: str) -> None:
        self.found[name] = place
        self.unknown = [other for other in self.unknown if other != place]
        self.layout.notify(f"the {_WORDS[name]} are in {self.header[place][:40]!r}, since {reason}")

    # Ids.

    def _has_bare_id(self) -> bool:
        return self.header[self.found["mmsi"]].lower() == "id" and "mmsi" not in self.hints.named

    def _find_mmsis(self) -> None:
        """A column named `id` often numbers the rows."""
        bare = self.found.get("mmsi")
        if bare is not None and self._are_mmsis(bare):
            return
        self._take_if_alone("mmsi", [place for place in self.unknown if self._are_mmsis(place)])
        if bare is None or self.found["mmsi"] != bare or self._repeats(bare):
            return
        del self.found["mmsi"]
        if not any(self._repeats(place) for place in self.unknown):
            raise InputError("its id differs in every row: name the ships' column, as in --columns mmsi=NAME")

    def _repeats(self, place: int) -> bool:
        ids = self._cells(place, "mmsi")
        if len(ids) == _SAMPLE_ROWS and ids.is_unique().all() and place == self.found.get("mmsi"):
            # A wide sea has more ships than the sample has rows.
            ids = self.head(20 * _SAMPLE_ROWS).to_series(place)
        return len(ids) < 2 or ids.n_unique() < len(ids)

    def _are_mmsis(self, place: int) -> bool:
        ids = self._numbers(place, "mmsi").drop_nulls().unique().to_numpy()
        return bool(len(ids)) and plausibility.are_whole(ids) and is_ship_mmsi(ids).mean() > 0.5

    def _find_other_ids(self) -> None:
        self._take_if_alone("mmsi", [place for place in self.unknown if self._tells_ships_apart(place)])

    def _tells_ships_apart(self, place: int) -> bool:
        """Whether the rows that share a value make tracks that a ship could sail."""
        ids = self._cells(place, "mmsi")
        if ids.count() < _NEARLY_ALL * len(ids) or ids.n_unique() > len(ids) / 2:
            return False
        as_numbers = self._numbers(place, "sog")
        if as_numbers.count() and not plausibility.are_whole(as_numbers.to_numpy()):
            return False
        table = self._placed.with_columns(mmsi=ids.cast(pl.String), time=self._times(self.found["time"]))
        legs = Legs(table)
        return bool(legs.real.any() and 1 - legs.too_fast[legs.real].mean() > _NEARLY_ALL)

    # Times.

    def _named_times(self) -> list[int]:
        return [*self.named.get("time", []), *self.named.get("date", [])]

    def _has_one_sound_time(self) -> bool:
        if len(self._named_times()) != 1:
            return False
        times = self.head(_GLANCE_ROWS).to_series(self.found["time"])
        if self.unknown and not times.is_unique().all():
            return False  # It may stand still, beside a better one under an unknown name.
        return times.dtype != pl.Float32 and all(
            _SOUND_TIME.fullmatch(str(time).strip()) for time in times.to_list()
        )

    def _choose_time(self) -> None:
        first = self.found.get("time")
        named = self._named_times()
        sound = [place for place in named if not self._fault(place)]
        if sound:
            best = self._moving_with_positions(sound)[0]
            if best != first:
                assert first is not None
                reason = self._fault(first) or "does not move with the positions"
                self._take("time", best, f"{self.header[first][:40]!r} {reason}")
        if not sound or self._stands_still(self.found["time"]):
            others = [place for place in self.unknown if not self._fault(place)]
            moving = [place for place in others if not self._stands_still(place)]
            self._take_if_alone("time", self._moving_with_positions(moving))
        if self.found.get("date") == self.found.get("time"):
            self.found.pop("date", None)
        if first is not None and self.found["time"] == first:
            self._refuse_lost_times(first)

    def _refuse_lost_times(self, place: int) -> None:
        """Times that cannot be read at all are refused later, with an example."""
        times = self._times(place)
        if not times.count() or not (fault := self._fault(place)):
            return
        if self._is_rounded(place) or self._stands_still(place):
            example = str(self._cells(place, "time").drop_nulls()[0])[:40]
            raise InputError(
                f"{self.header[place][:40]!r} {fault}, as in {example!r}: export the times again, as text"
            )

    def _fault(self, place: int) -> str | None:
        """Why a column cannot be the time of the reports."""
        times = self._times(place)
        if times.count() <= self._cells(place, "time").count() / 2:
            return "holds no full times"
        if (times < _FIRST_AIS).sum() > times.count() / 2:
            return f"is stuck in {times.min().year}"  # type: ignore[union-attr]
        return "is rounded" if self._is_rounded(place) else None

    def _is_rounded(self, place: int) -> bool:
        """A spreadsheet shows an epoch as 1.72E+12, and saves it so."""
        raw = self._cells(place, "time").drop_nulls()
        if raw.dtype == pl.Float32:
            return True
        if raw.dtype == pl.String and raw.str.contains(_ROUNDED_EPOCH).sum() > len(raw) / 2:
            return True
        is_epoch = self._numbers(place, "time").count() > 0
        is_round = (self._times(place).to_physical() % _ROUNDED_US == 0).all()
        return is_epoch and is_round and self._stands_still(place)

    def _moves(self, place: int) -> int:
        """At how many of the ships' positions a column has a second of its own."""
        table = self._tracks(place).drop_nulls("time").unique(["mmsi", "lat", "lon"], keep="first")
        return table.select("mmsi", pl.col("time").dt.truncate("1s")).n_unique()

    def _stands_still(self, place: int) -> bool:
        if "mmsi" not in self.found:
            return False
        return self._moves(place) <= self._tracks(place).n_unique(["mmsi", "lat", "lon"]) / 2

    def _moving_with_positions(self, places: list[int]) -> list[int]:
        """Those that change when a ship has moved and, of these, those that keep its speed steady."""
        if len(places) > 1:
            moves = {place: self._moves(place) for place in places}
            places = [place for place in places if moves[place] >= _NEARLY_ALL * max(moves.values())]
        if len(places) > 1:
            runs = {place: len(Legs(self._tracks(place)).straight_runs()) for place in places}
            if (most := max(runs.values())) >= plausibility.FEWEST_RUNS:
                places = [place for place in places if runs[place] >= most / 2]
        return places

    # Speeds and courses.

    @functools.cached_property
    def _runs(self) -> Runs:
        return Legs(self._tracks(self.found["time"])).straight_runs()

    def _are_speeds(self, place: int) -> bool:
        if len(self._runs) < plausibility.FEWEST_RUNS:
            return False
        values = self._numbers(place, "sog").to_numpy()
        unit = plausibility.speed_unit(self._runs, values[self._runs.row])
        if unit is None:
            return False
        # A ship's size may match its speed by chance, but does not fall when it stops.
        legs = Legs(self._tracks(self.found["time"]))
        at_rest = values[legs.rows[1:][legs.real & (legs.length_m < _AT_REST_M_S * legs.span_s)]]
        return bool(np.count_nonzero(at_rest * unit.knots > _UNDER_WAY_KN) <= len(at_rest) / 2)

    def _are_courses(self, place: int) -> bool:
        if len(self._runs) < plausibility.FEWEST_RUNS:
            return False
        return plausibility.courses_fit(self._runs, self._numbers(place, "cog").to_numpy()[self._runs.row])

    # The sample, in our types.

    def _numbers(self, place: int, name: str) -> pl.Series:
        column = self._cells(place, name)
        return cells.to_numbers(column.cast(pl.String) if column.dtype.is_temporal() else column)

    @functools.cached_property
    def _placed(self) -> pl.DataFrame:
        if "geometry" in self.found:
            lon, lat = cells.to_points(self.sample.to_series(self.found["geometry"]))
            return pl.DataFrame({"lat": cells.to_numbers(lat), "lon": cells.to_numbers(lon)})
        return pl.DataFrame(
            [self._numbers(self.found[name], name) * self.hints.scale.get(name, 1) for name in ("lat", "lon")]
        )

    def _times(self, place: int) -> pl.Series:
        """Null where a cell is no time. Whether the day or the month is first does not matter yet."""
        if place not in self._parsed_times:
            raw = self._cells(place, "time").to_frame()
            if self.found.get("date", place) != place:
                raw = raw.with_columns(self._cells(self.found["date"], "date"))
            readings = [self._read_times(whole_times(raw), day_first=True)]
            if readings[0].null_count() > raw["time"].null_count() and raw["time"].dtype == pl.String:
                readings.append(self._read_times(whole_times(raw), day_first=False))
            self._parsed_times[place] = max(readings, key=pl.Series.count)
        return self._parsed_times[place]

    def _read_times(self, raw: pl.Series, day_first: bool) -> pl.Series:
        if not raw.count():
            return pl.repeat(None, len(raw), dtype=TIME, eager=True)
        return TimeReader(Layout(""), self.hints.time_format, None, pl.Series, day_first).read(raw)

    def _tracks(self, time_place: int) -> pl.DataFrame:
        ids = self._cells(self.found["mmsi"], "mmsi") if "mmsi" in self.found else pl.lit("")
        return self._placed.with_columns(mmsi=ids.cast(pl.String), time=self._times(time_place))
