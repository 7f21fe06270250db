"""Chooses a table's report columns: by their names, and by their values where names do not settle it."""

import re
from collections.abc import Sequence

from wakecast.core.errors import InputError
from wakecast.io.interpret import time_checks, value_checks
from wakecast.io.interpret.cells import quoted
from wakecast.io.interpret.column_names import candidates, find_columns, require_columns
from wakecast.io.interpret.column_sample import ColumnSample, Head
from wakecast.io.interpret.own_output import refuse_own_output
from wakecast.io.interpret.plausibility import FEWEST_RUNS
from wakecast.io.interpret.straight_runs import Legs
from wakecast.io.layout import Hints, Layout

_QUICK_CHECK_ROWS = 3
_MOST_UNKNOWN_COLUMNS = 30
# Columns that may look like a time, an id, a speed or a course, and are known to be none.
_OTHER_NAMES = re.compile(
    r"(?i)(?<![a-z])(eta|etd|ata|atd|rot|gr?t|dwt|[abcd]|track|stopped|twin|unnamed|index)(?![a-z])|arriv|depart"
    r"|built|expir|dra(ugh|f)t|imo|call|cargo|dest|turn|depth|wind|current|class|type|flag|country|source|name"
    r"|station|channel|accuracy|raim|repeat|signal|second|吃水|目的|预到|呼号"
)
_WORDS = {"time": "times", "mmsi": "ships' ids", "sog": "speeds", "cog": "courses"}


def choose_columns(header: Sequence[str], head: Head, hints: Hints, layout: Layout) -> dict[str, int]:
    """The place in the header of each of our columns. The choice is noted in the layout."""
    refuse_own_output(header)
    found = find_columns(header, hints)
    has_positions = {"lat", "lon"} <= found.keys() or "geometry" in found
    own_names = [name.strip() for name in header]
    is_later_batch = layout.columns and set(layout.columns.values()) <= set(own_names)
    if is_later_batch:
        found |= {name: own_names.index(own) for name, own in layout.columns.items()}
    elif has_positions and not hints.in_order:
        found = _ChoiceByValues(own_names, head, hints, layout).choose(found)
    require_columns(header, found, hints)
    columns = dict(sorted(found.items(), key=lambda item: item[1]))
    layout.columns = {
        name: f"column {place + 1}" if hints.in_order else own_names[place] for name, place in columns.items()
    }
    return columns


class _ChoiceByValues:
    """Amends the choice made by names. Most tables need only a quick check of their first times."""

    def __init__(self, header: list[str], head: Head, hints: Hints, layout: Layout) -> None:
        self._header = header
        self._hints = hints
        self._layout = layout
        self._found: dict[str, int] = {}
        self._sample = ColumnSample(head, hints, self._found)
        named = candidates(header, hints)
        self._named_times = named.get("time", []) + named.get("date", [])
        known = {place for places in named.values() for place in places}
        unknown = [
            place for place, name in enumerate(header) if place not in known and not _OTHER_NAMES.search(name)
        ]
        self._unknown = unknown[:_MOST_UNKNOWN_COLUMNS]

    def choose(self, by_name: dict[str, int]) -> dict[str, int]:
        found = self._found
        found.update(by_name)
        if "mmsi" not in found:
            self._choose_mmsis()
        elif self._header[found["mmsi"]].lower() == "id" and "mmsi" not in self._hints.named:
            self._check_bare_id()
        if "time" not in self._hints.named and not self._has_one_clear_time():
            self._choose_time()
        if "time" in found and "mmsi" not in found:
            self._choose_other_ids()
        if "time" in found and "mmsi" in found:
            self._choose_speed_and_course()
        return found

    def _take_if_alone(self, name: str, places: list[int]) -> None:
        if len(places) == 1:
            self._take(name, places[0], "no other column can hold them")

    def _take(self, name: str, place: int, reason: str) -> None:
        self._found[name] = place
        self._unknown = [other for other in self._unknown if other != place]
        self._layout.notify(f"the {_WORDS[name]} are in {quoted(self._header[place])}, since {reason}")

    def _choose_mmsis(self) -> None:
        self._take_if_alone(
            "mmsi", [place for place in self._unknown if value_checks.holds_mmsis(self._sample, place)]
        )

    def _choose_other_ids(self) -> None:
        places = [place for place in self._unknown if value_checks.tells_ships_apart(self._sample, place)]
        self._take_if_alone("mmsi", places)

    def _check_bare_id(self) -> None:
        """A column named `id` often numbers the rows."""
        id_place = self._found["mmsi"]
        if value_checks.holds_mmsis(self._sample, id_place):
            return
        self._choose_mmsis()
        if self._found["mmsi"] != id_place or value_checks.repeats(self._sample, id_place):
            return
        del self._found["mmsi"]
        if not any(value_checks.repeats(self._sample, place) for place in self._unknown):
            raise InputError("its id differs in every row: name the ships' column, as in --columns mmsi=NAME")

    def _has_one_clear_time(self) -> bool:
        if len(self._named_times) != 1:
            return False
        times = self._sample.head(_QUICK_CHECK_ROWS).to_series(self._found["time"])
        if self._unknown and not times.is_unique().all():
            return False  # It may stand still, beside a better one under an unknown name.
        return time_checks.look_like_full_times(times)

    def _choose_time(self) -> None:
        by_name = self._found.get("time")
        usable = self._usable_times(self._named_times)
        if usable:
            self._choose_among_named_times(usable)
        if not usable or time_checks.stands_still(self._sample, self._found["time"]):
            self._choose_among_unknown_times()
        if self._found.get("date") == self._found.get("time"):
            self._found.pop("date", None)
        if by_name is not None and self._found["time"] == by_name:
            self._refuse_lost_times(by_name)

    def _usable_times(self, places: list[int]) -> list[int]:
        return [place for place in places if not time_checks.time_fault(self._sample, place)]

    def _choose_among_named_times(self, places: list[int]) -> None:
        by_name = self._found["time"]
        best = time_checks.moving_with_positions(self._sample, places)[0]
        if best != by_name:
            fault = time_checks.time_fault(self._sample, by_name) or "does not move with the positions"
            self._take("time", best, f"{quoted(self._header[by_name])} {fault}")

    def _choose_among_unknown_times(self) -> None:
        usable = self._usable_times(self._unknown)
        moving = [place for place in usable if not time_checks.stands_still(self._sample, place)]
        self._take_if_alone("time", time_checks.moving_with_positions(self._sample, moving))

    def _refuse_lost_times(self, place: int) -> None:
        """Times that cannot be read at all are refused later, with an example."""
        sample = self._sample
        if not sample.times(place).count():
            return
        fault = time_checks.time_fault(sample, place)
        if fault and (time_checks.is_rounded(sample, place) or time_checks.stands_still(sample, place)):
            name = quoted(self._header[place])
            example = quoted(sample.raw(place, "time").drop_nulls()[0])
            raise InputError(f"{name} {fault}, as in {example}: export the times again, as text")

    def _choose_speed_and_course(self) -> None:
        checks = {"sog": value_checks.holds_speeds, "cog": value_checks.holds_courses}
        missing = [name for name in checks if name not in self._found]
        if not missing or not self._unknown:
            return
        runs = Legs(self._sample.tracks(self._found["time"])).straight_runs()
        if len(runs) < FEWEST_RUNS:
            return
        for name in missing:
            self._take_if_alone(
                name, [place for place in self._unknown if checks[name](self._sample, place, runs)]
            )
