"""Traffic as the subject of an experiment: trained on up to a moment, and tested after it."""

import dataclasses
import time
from functools import cached_property

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats, Ints
from wakecast.core.clock import spell_duration, spell_moment, to_datetime
from wakecast.core.errors import TooLittleDataError
from wakecast.core.forecast import Forecast
from wakecast.core.geodesy import wrap_180
from wakecast.core.history import COG, FIELDS, HEADING, LON, UNDER_WAY, Examples, History
from wakecast.core.schema import numbers
from wakecast.core.timing import Timing
from wakecast.evaluation.cases import classify
from wakecast.forecasters.papers.shared.forecaster import SequenceForecaster, window_of
from wakecast.forecasters.protocol import Needs
from wakecast.pipeline.fitting import fit, learning_examples, untrained
from wakecast.pipeline.inputs import InputBuilder
from wakecast.pipeline.model import Model
from wakecast.pipeline.tables import step_table
from wakecast.reproduction.costs import network_costs
from wakecast.reproduction.metrics import PREDICTING_S, TRAINING_S, Outcome
from wakecast.reproduction.subjects import HeldOutCases, Job
from wakecast.tracks.cleaning import Cleaning, to_tracks
from wakecast.tracks.resampling import resample
from wakecast.tracks.splits import at_most, learnable_rows
from wakecast.tracks.tracks import Tracks
from wakecast.training.loop import Training
from wakecast.training.run import Run

MIN_CASES = 20

_BLOCK_S = 3600.0
_MAX_BLOCKS_PER_TRACK = 2**24
_MAX_BLOCK_SHARE = 1 / 20
# The leaking row starts from the tick after a report, so a case needs some steps to spare.
_SPARE_STEPS = 2
_MIN_SPAN = 1e-9
# Validation comes every few batches, and must not cost more than they do.
_MAX_VALIDATION_CASES = 1024


class Traffic:
    def __init__(
        self, name: str, reports: pl.DataFrame, starts_s: list[float], max_voyages: int | None = None
    ) -> None:
        """Train before the first of `starts_s`. Each of them begins a part of the test."""
        self.name = name
        self.starts_s = starts_s
        self.max_voyages = max_voyages
        self.reports = reports.drop("track", "stopped")
        self.training, self.tracks = self._split(self.reports)
        self.identity = self.tracks.digest(repr((starts_s, max_voyages)))
        ships = self.training.reports["mmsi"].n_unique()
        before = spell_moment(starts_s[0])
        self.note = f"{name}: trained on {len(self.training):,} reports before {before}; ships: {ships:,}"
        self._last_windows: dict[str, tuple[Examples, Examples]] = {}
        self._resampled: dict[tuple[str, str], tuple[Tracks, Tracks]] = {}

    def held_out(self, timing: Timing, max_cases: int) -> HeldOutCases:
        """Ships under way with a whole history and horizon, in blocks of up to an hour drawn at random."""
        random = np.random.default_rng(0)
        rows = self._draw_voyages(self._testable_rows(timing), random)
        if len(rows) < MIN_CASES:
            span = spell_duration(timing.history_s + timing.horizon_s)
            raise TooLittleDataError(
                f"only {len(rows)} test cases have a track of {span}, and {MIN_CASES} are needed"
            )
        rows = self._draw_blocks(rows, max_cases, random)
        examples = _examples(self.tracks, rows, timing)
        assert examples.history.past_fixes is not None
        time_s = self.tracks.time_s[rows]
        part = np.searchsorted(self.starts_s, time_s, side="right")
        return HeldOutCases(
            rows=rows,
            past=examples.history.past_fixes,
            block=self._blocks(rows),
            kinds=classify(examples.history, examples.truth_m).with_columns(part=part, time_s=time_s),
        )

    def prepare(self, job: Job) -> tuple[SequenceForecaster, Training]:
        blank = untrained(job.model, job.timing, Cleaning(), **job.settings)
        assert isinstance(blank.forecaster, SequenceForecaster)
        return blank.forecaster, blank.forecaster.training_on(*self._windows(blank, job), job.run)

    def test(self, forecaster: SequenceForecaster, job: Job, cases: HeldOutCases) -> Outcome:
        tracks, rows = self._test_rows(job, cases)
        history = InputBuilder(forecaster.needs, job.timing, tracks).examples(rows).history
        started_s = time.process_time()
        fixes, spread_m = forecaster.forecast_fixes(history)
        costs = {PREDICTING_S.name: time.process_time() - started_s}
        costs |= network_costs(forecaster.network, window_of(history))
        return self._outcome(fixes, _examples(tracks, rows, job.timing), costs, spread_m)

    def run_yardstick(self, job: Job, cases: HeldOutCases) -> Outcome:
        training, _ = self._tracks_for(job)
        tracks, rows = self._test_rows(job, cases)
        started_s = time.perf_counter()
        blank = untrained(job.model, job.timing, Cleaning(), **job.settings)
        model = fit(blank, training, job.run, paths_only=True)
        costs = {TRAINING_S.name: time.perf_counter() - started_s}

        forecaster = model.forecaster
        history = InputBuilder(forecaster.needs, job.timing, tracks, [model.memory]).examples(rows).history
        started_s = time.process_time()
        fixes = _as_fixes(forecaster.forecast(history), dataclasses.replace(history, timing=job.timing))
        costs[PREDICTING_S.name] = time.process_time() - started_s
        return self._outcome(fixes, _examples(tracks, rows, job.timing), costs)

    def _outcome(
        self, fixes: Floats, examples: Examples, costs: dict[str, float], spread_m: Floats | None = None
    ) -> Outcome:
        assert examples.true_fixes is not None
        angular = (LON, COG, HEADING)
        return Outcome(fixes, examples.true_fixes, self._span, costs, spread_m=spread_m, angular=angular)

    def _windows(self, blank: Model, job: Job) -> tuple[Examples, Examples]:
        """To train on, and to validate on. All seeds get the same, and so do arms with the same needs."""
        run = Run(progress=False, validation_share=job.run.validation_share, max_cases=job.run.max_cases)
        key = repr((blank.forecaster.needs, job.timing, job.interpolation, run))
        if key not in self._last_windows:
            training, validation = learning_examples(blank, self._tracks_for(job)[0], run)
            chosen = at_most(np.arange(len(validation)), _MAX_VALIDATION_CASES, np.random.default_rng(0))
            self._last_windows = {key: (training, validation[chosen])}
        return self._last_windows[key]

    @cached_property
    def _span(self) -> Floats:
        """The range of each field in the training reports; 1 for a field that they lack."""
        values = np.stack([numbers(self.training.reports, name) for name in FIELDS], axis=-1)
        values[:, LON] = wrap_180(values[:, LON] - values[0, LON])
        return np.maximum(np.ma.masked_invalid(values).ptp(axis=0).filled(1), _MIN_SPAN)

    def _split(self, reports: pl.DataFrame) -> tuple[Tracks, Tracks]:
        """The tracks before the test, and all tracks."""
        earlier = reports.filter(pl.col("time") < to_datetime(self.starts_s[0]))
        return to_tracks(earlier, Cleaning()), to_tracks(reports, Cleaning())

    def _tracks_for(self, job: Job) -> tuple[Tracks, Tracks]:
        """The training tracks, and all tracks. If the job interpolates, they are resampled whole."""
        if not job.interpolation:
            return self.training, self.tracks
        key = (spell_duration(job.timing.step_s), job.interpolation)
        if key not in self._resampled:
            self._resampled[key] = self._split(resample(self.tracks, *key).select(self.reports.columns))
        return self._resampled[key]

    def _test_rows(self, job: Job, cases: HeldOutCases) -> tuple[Tracks, Ints]:
        """In resampled tracks, each case moves on to its ship's next tick."""
        _, tracks = self._tracks_for(job)
        if not job.interpolation:
            return tracks, cases.rows
        ticks = tracks.reports.select("mmsi", "time").with_row_index().sort("time")
        issued = self.tracks.reports[cases.rows].select("mmsi", "time").with_row_index("case").sort("time")
        found = issued.join_asof(ticks, on="time", by="mmsi", strategy="forward", check_sortedness=False)
        next_ticks = found.sort("case")["index"].fill_null(strategy="forward")
        return tracks, next_ticks.cast(pl.Int64).to_numpy()

    def _testable_rows(self, timing: Timing) -> Ints:
        tracks = self.tracks
        in_test = (tracks.state == UNDER_WAY) & (tracks.time_s >= self.starts_s[0])
        rows = learnable_rows(tracks, in_test, timing.step_s)
        has_future = tracks.remaining_s(rows) >= timing.horizon_s + _SPARE_STEPS * timing.step_s
        has_past = tracks.time_s[rows] - tracks.time_s[tracks.first_row(rows)] >= timing.history_s
        return rows[has_future & has_past]

    def _draw_voyages(self, rows: Ints, random: np.random.Generator) -> Ints:
        voyage = self.tracks.track[rows]
        drawn = random.permutation(np.unique(voyage))[: self.max_voyages]
        return rows[np.isin(voyage, drawn)]

    def _blocks(self, rows: Ints) -> Ints:
        """Numbers from 0 up, one for each track and hour."""
        hour = (self.tracks.time_s[rows] // _BLOCK_S).astype(np.int64)
        _, block = np.unique(self.tracks.track[rows] * _MAX_BLOCKS_PER_TRACK + hour, return_inverse=True)
        return block

    def _draw_blocks(self, rows: Ints, max_cases: int, random: np.random.Generator) -> Ints:
        block = self._blocks(rows)
        # A ship that reports every few seconds must not fill the test with a few hours.
        stride = np.ceil(np.bincount(block) / (max_cases * _MAX_BLOCK_SHARE))[block]
        kept = np.arange(len(rows)) % stride == 0
        rows = rows[kept]
        block = block[kept]
        block_rank = random.permutation(block.max() + 1)[block]
        return np.sort(rows[np.argsort(block_rank, kind="stable")[:max_cases]])


def _examples(tracks: Tracks, rows: Ints, timing: Timing) -> Examples:
    return InputBuilder(Needs(fixes=True), timing, tracks).examples(rows)


def _as_fixes(forecast: Forecast, history: History) -> Floats:
    """[case, step, field]. The heading keeps its present angle to the course."""
    table = step_table(history, forecast).with_columns(heading="cog").select(FIELDS)
    fixes = table.to_numpy(writable=True).reshape(len(history), -1, len(FIELDS))
    fixes[..., HEADING] += np.nan_to_num(history.heading_deg - history.frames.course_deg)[:, None]
    return fixes
