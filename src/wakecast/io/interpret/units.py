"""Settles units, and which speeds and courses to believe, for a whole input at once.

So a dataframe, a file and a folder of small files with the same rows are read alike.
"""

import itertools
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from wakecast.core.arrays import Ints
from wakecast.core.errors import InputError
from wakecast.core.schema import numbers
from wakecast.io.interpret import advice, codes, plausibility
from wakecast.io.interpret.conversion import Batch, finished
from wakecast.io.interpret.plausibility import KNOTS, TENTHS, SpeedUnit
from wakecast.io.interpret.sampling import sample_rows
from wakecast.io.interpret.stations import Stations
from wakecast.io.interpret.straight_runs import Legs, Runs
from wakecast.io.layout import Hints, Layout

log = logging.getLogger(__name__)

# Batches are held until there are this many rows. What those settle holds for the rest.
WINDOW_ROWS = 1_000_000
# In a smaller batch, a few corrupt reports could be the majority.
_FEWEST_ROWS_FOR_RANGES = 20
_MEASURED = ("lat", "lon", "sog", "cog", "heading")
_CHECKED = ("mmsi", "time", *_MEASURED)
_WORDS = {"sog": "speeds", "cog": "courses"}


@dataclass
class Corrections:
    """What the positions show about one source's speeds and courses."""

    unit: SpeedUnit | None = None
    reason: str = "that is what fits the positions"
    signed_courses: bool = False
    contradicted: set[str] = field(default_factory=set)  # columns that become null
    settled: bool = False  # later batches need not be compared with their positions

    def with_unit(self, unit: SpeedUnit) -> Corrections:
        """For a table whose speeds fit a unit of their own."""
        return Corrections(unit, signed_courses=self.signed_courses, contradicted=self.contradicted - {"sog"})


class UnitChecker:
    """Corrects batches of reports, or refuses them with the option that is needed."""

    def __init__(self, hints: Hints, ships_only: bool) -> None:
        """With `ships_only`, it also skips the stations that only their MMSI gives away."""
        self._ships_only = ships_only
        self._hints = hints
        self._corrections_by_source: dict[tuple[str | None, ...], Corrections] = {}
        self._stations = Stations()
        self._announced: set[str] = set()

    def reports(self, batches: Iterable[Batch]) -> Iterator[tuple[pl.DataFrame, pl.DataFrame | None]]:
        """Each batch's position reports, and any rows that only describe a ship."""
        window: list[Batch] = []
        rows = 0
        for batch in batches:
            window.append(batch)
            rows += len(batch.reports)
            if batch.static is not None:
                rows += len(batch.static)
            if rows >= WINDOW_ROWS:
                yield from self._checked(window)
                window = []
                rows = 0
        yield from self._checked(window)

    def _checked(self, window: list[Batch]) -> Iterator[tuple[pl.DataFrame, pl.DataFrame | None]]:
        alike: dict[tuple[str | None, ...], list[Batch]] = {}
        for batch in window:
            if not batch.trusted:
                # Tables that name these columns alike come from one source.
                names = tuple(batch.layout.columns.get(name) for name in ("lat", "sog", "cog"))
                alike.setdefault(names, []).append(batch)
        for names, batches in alike.items():
            self._correct(batches, self._corrections_by_source.setdefault(names, Corrections()))

        no_ships = []
        if self._ships_only:
            surely_mmsis = all(batch.mmsis_by_definition for batch in window)
            no_ships = self._stations.among([batch.reports for batch in window], surely_mmsis)
        for batch in window:
            self._announce(batch.layout)
        for batch in _joined_again(window):
            yield finished(batch, no_ships)

    def _correct(self, batches: list[Batch], corrections: Corrections) -> None:
        tables = [batch.reports[[name for name in _CHECKED if name in batch.reports]] for batch in batches]
        reports = pl.concat(tables, how="diagonal_relaxed")
        rows = sample_rows(reports)
        sample = reports if len(rows) == len(reports) else reports[rows]
        layout = batches[0].layout
        self._check_ranges(sample, ("lat", "lon", "cog", "heading"), layout)

        own_units: dict[int, SpeedUnit] = {}
        if "sog" in sample.columns or "cog" in sample.columns:
            runs = Legs(sample).straight_runs()
            if not corrections.settled:
                self._find_corrections(corrections, sample, runs, layout)
            own_units = self._units_by_table(batches, sample, runs, rows)

        for batch in batches:
            own_unit = own_units.get(id(batch.layout))
            self._apply(corrections.with_unit(own_unit) if own_unit else corrections, batch)
            if len(batches) > 1 and len(batch.reports) >= _FEWEST_ROWS_FOR_RANGES:
                self._check_ranges(batch.reports, _MEASURED, batch.layout)

    def _find_corrections(
        self, corrections: Corrections, sample: pl.DataFrame, runs: Runs, layout: Layout
    ) -> None:
        scale = self._hints.scale
        sog = numbers(sample, "sog")[runs.row]
        cog = numbers(sample, "cog")[runs.row]
        if not {"lat", "lon"} <= self._hints.named.keys() and plausibility.axes_swapped(runs, cog):
            raise self._swapped("the positions contradict the courses", layout)
        corrections.signed_courses |= plausibility.courses_are_signed(runs, cog)
        if corrections.signed_courses:
            cog = cog % 360
        if "cog" not in scale and plausibility.courses_contradicted(runs, sog, cog):
            corrections.contradicted.add("cog")

        if "sog" in scale:
            self._check_ranges(sample, ("sog",), layout)
        elif unit := plausibility.speed_unit(runs, sog):
            corrections.unit = unit
        elif plausibility.speeds_contradicted(runs, sog, cog):
            corrections.contradicted.add("sog")
        elif corrections.unit is None:
            self._find_unit_from_fleet(corrections, sample, layout)
        corrections.settled = corrections.unit is not None or bool(corrections.contradicted)

    def _find_unit_from_fleet(self, corrections: Corrections, sample: pl.DataFrame, layout: Layout) -> None:
        """For when the positions cannot tell, as with one report a ship."""
        if self._hints.scale.get("cog") == TENTHS.knots and _are_tenths(sample):
            corrections.unit = TENTHS
            corrections.reason = "the courses are in tenths too, and no fleet sails so fast"
            return
        speed = plausibility.too_fast_for_a_fleet(sample) or plausibility.out_of_range(sample, "sog")
        if speed:
            raise _with_source(layout, advice.scale_error(sample, "sog", speed, self._hints.scale))

    def _units_by_table(
        self, batches: list[Batch], sample: pl.DataFrame, runs: Runs, rows: Ints
    ) -> dict[int, SpeedUnit]:
        """A folder may mix sources. A table that shows its own unit keeps that, by its layout's `id`."""
        if "sog" in self._hints.scale or batches[0].layout is batches[-1].layout:
            return {}
        ends = np.cumsum([len(batch.reports) for batch in batches])
        owner = np.searchsorted(ends, rows[runs.row], side="right")
        sog = numbers(sample, "sog")
        units = {}
        for place in np.flatnonzero(np.bincount(owner) >= plausibility.FEWEST_RUNS):
            own = runs[owner == place]
            if unit := plausibility.speed_unit(own, sog[own.row]):
                units[id(batches[place].layout)] = unit
        return units

    def _apply(self, corrections: Corrections, batch: Batch) -> None:
        changes: dict[str, pl.Expr] = {}
        if corrections.unit not in (None, KNOTS):
            sog = pl.col("sog")
            is_code = sog.round(codes.CODE_DECIMALS).is_in([codes.NO_SPEED_KN, float(codes.NO_SPEED_TENTHS)])
            changes["sog"] = pl.when(~is_code).then(
                (sog * corrections.unit.knots).round(codes.SCALED_DECIMALS)
            )
            batch.layout.notify(f"speeds are in {corrections.unit.name}, since {corrections.reason}")
        if corrections.signed_courses:
            cog = pl.col("cog")
            changes["cog"] = pl.when(cog < 0).then((cog + 360).round(codes.SCALED_DECIMALS)).otherwise(cog)
            batch.layout.notify("courses run from -180 to 180, since that fits the positions")
        for name in sorted(corrections.contradicted):
            changes[name] = pl.lit(None, pl.Float64)
            batch.layout.notify(
                f"the positions contradict the {_WORDS[name]}, so these are derived from the positions "
                f"(--scale {name}=1 keeps them)",
            )
        if changes:
            batch.reports = batch.reports.with_columns(**changes)

    def _announce(self, layout: Layout) -> None:
        """Once for the whole input, however many files it has."""
        for fact in layout.notices:
            if fact not in self._announced:
                self._announced.add(fact)
                log.warning("%s: %s", layout.source, fact)

    def _check_ranges(self, table: pl.DataFrame, names: tuple[str, ...], layout: Layout) -> None:
        for name in names:
            if name not in table.columns or (name == "sog" and self._hints.scale.get(name) == 1):
                continue
            example = plausibility.out_of_range(table, name)
            if example is None:
                continue
            if name == "lat":
                swapped = table.select(lat="lon", lon="lat")
                if not any(plausibility.out_of_range(swapped, axis) for axis in swapped.columns):
                    raise self._swapped(f"lat holds values such as {example:g}", layout)
            raise _with_source(layout, advice.scale_error(table, name, example, self._hints.scale))

    def _swapped(self, evidence: str, layout: Layout) -> InputError:
        return _with_source(layout, advice.swapped_error(evidence, layout.columns, self._hints))


def _joined_again(batches: list[Batch]) -> Iterator[Batch]:
    """Small files are apart only for their units to be checked. Every later step is quicker on one table."""
    starts = [place for place, batch in enumerate(batches) if place == 0 or not batch.joins]
    for start, stop in itertools.pairwise([*starts, len(batches)]):
        tables = [batch.reports for batch in batches[start:stop]]
        yield replace(batches[start], reports=pl.concat(tables, rechunk=len(tables) > 1))


def _with_source(layout: Layout, error: InputError) -> InputError:
    return InputError(f"cannot read {layout.source}: {error}")


def _are_tenths(sample: pl.DataFrame) -> bool:
    """Whether the speeds are whole numbers that are too fast as knots, but not as tenths."""
    if not plausibility.are_whole(numbers(sample, "sog")):
        return False
    if not plausibility.too_fast_for_a_fleet(sample, fewest_ships=1):
        return False
    as_tenths = sample.with_columns(pl.col("sog") * TENTHS.knots)
    return not plausibility.too_fast_for_a_fleet(as_tenths, fewest_ships=1)
