"""Traffic as the subject of an experiment: trained on up to a moment, and tested after it."""

from __future__ import annotations

import dataclasses
import time
from functools import cached_property

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats, Ints
from wakecast.core.clock import spell_duration, spell_moment, to_datetime
from wakecast.core.errors import TooLittleDataError
from wakecast.core.geodesy import wrap_180
from wakecast.core.history import COG, FIELDS, HEADING, LON, UNDER_WAY, Examples
from wakecast.core.schema import numbers
from wakecast.core.timing import Timing
from wakecast.evaluation.cases import classify
from wakecast.forecasters.papers.shared.forecaster import SequenceForecaster, window_of
from wakecast.forecasters.protocol import Needs
from wakecast.pipeline.fitting import fit, untrained
from wakecast.pipeline.inputs import InputBuilder
from wakecast.pipeline.tables import step_table
from wakecast.reproduction.costs import network_costs
from wakecast.reproduction.metrics import PREDICTING_S, TRAINING_S, Answer
from wakecast.reproduction.subjects import Job, Questions
from wakecast.tracks.cleaning import Cleaning, to_tracks
from wakecast.tracks.resampling import resample
from wakecast.tracks.splits import learnable_rows
from wakecast.tracks.tracks import Tracks
from wakecast.training.run import Epoch

MIN_CASES = 20

_BLOCK_S = 3600.0
_MAX_BLOCK_SHARE = 1 / 20


class Traffic:
    def __init__(
        self, name: str, reports: pl.DataFrame, starts_s: list[float], most_voyages: int | None = None
    ) -> None:
        """Train before the first of `starts_s`. Each of them begins a part of the test."""
        self.name, self.starts_s, self.most_voyages = name, starts_s, most_voyages
        self.reports = reports.drop("track", "stopped")
        self.training, self.tracks = self._split(self.reports)
        self.identity = self.tracks.digest(repr((starts_s, most_voyages)))
        ships = self.training.reports["mmsi"].n_unique()
        before = spell_moment(starts_s[0])
        self.note = f"{name}: trained on {len(self.training):,} reports before {before}; ships: {ships:,}"

    def questions(self, timing: Timing, most: int) -> Questions:
        """Ships under way with a whole history and horizon, in blocks of up to an hour drawn at random."""
        tracks, random = self.tracks, np.random.default_rng(0)
        rows = learnable_rows(
            tracks, (tracks.state == UNDER_WAY) & (tracks.time_s >= self.starts_s[0]), timing.step_s
        )
        # A step to spare, since the leaking row starts from the tick after the report.
        rows = rows[tracks.remaining_s(rows) >= timing.horizon_s + 2 * timing.step_s]
        rows = rows[tracks.time_s[rows] - tracks.time_s[tracks.first_row(rows)] >= timing.history_s]
        rows = rows[
            np.isin(
                tracks.track[rows], random.permutation(np.unique(tracks.track[rows]))[: self.most_voyages]
            )
        ]
        if len(rows) < MIN_CASES:
            span = spell_duration(timing.history_s + timing.horizon_s)
            raise TooLittleDataError(
                f"{len(rows)} test cases are tracked for {span}, and it takes {MIN_CASES}"
            )
        rows = self._draw_blocks(rows, most, random)
        examples = self._examples(tracks, rows, timing)
        part = np.searchsorted(self.starts_s, tracks.time_s[rows], side="right")
        assert examples.history.past_fixes is not None
        kinds = classify(examples.history, examples.truth_m).with_columns(
            part=part, time_s=tracks.time_s[rows]
        )
        return Questions(rows, examples.history.past_fixes, self._blocks(rows), kinds)

    def answer(self, job: Job, questions: Questions) -> Answer:
        training, tracks, rows = self.training, self.tracks, questions.rows
        if job.interpolation:
            training, tracks, rows = self._interpolated(job, rows)
        curve: list[Epoch] = []
        started_s = time.perf_counter()
        blank = untrained(job.model, job.timing, Cleaning(), **job.settings)
        model = fit(blank, training, dataclasses.replace(job.run, on_epoch=curve.append))
        costs = {TRAINING_S.name: time.perf_counter() - started_s}

        forecaster, spread_m = model.forecaster, None
        history = InputBuilder(forecaster.needs, job.timing, tracks, [model.memory]).examples(rows).history
        started_s = time.perf_counter()
        if isinstance(forecaster, SequenceForecaster):
            fixes, spread_m = forecaster.sail(history)
            costs[PREDICTING_S.name] = time.perf_counter() - started_s
            costs |= network_costs(forecaster.network, window_of(history), curve)
        else:
            table = step_table(dataclasses.replace(history, timing=job.timing), forecaster.forecast(history))
            costs[PREDICTING_S.name] = time.perf_counter() - started_s
            fixes = (
                table.select("lon", "lat", "sog", "cog", heading="cog")
                .to_numpy()
                .reshape(len(rows), -1, len(FIELDS))
            )
            fixes[..., HEADING] += np.nan_to_num(history.heading_deg - history.frames.course_deg)[:, None]
        truth = self._examples(tracks, rows, job.timing).true_fixes
        assert truth is not None
        return Answer(
            fixes, truth, self._span, costs, [list(epoch) for epoch in curve], spread_m, (LON, COG, HEADING)
        )

    @cached_property
    def _span(self) -> Floats:
        values = np.stack([numbers(self.training.reports, name) for name in FIELDS], axis=-1)
        values[:, LON] = wrap_180(values[:, LON] - values[0, LON])
        return np.maximum(np.ma.masked_invalid(values).ptp(axis=0).filled(1), 1e-9)

    def _split(self, reports: pl.DataFrame) -> tuple[Tracks, Tracks]:
        earlier = reports.filter(pl.col("time") < to_datetime(self.starts_s[0]))
        return to_tracks(earlier, Cleaning()), to_tracks(reports, Cleaning())

    def _interpolated(self, job: Job, rows: Ints) -> tuple[Tracks, Tracks, Ints]:
        """The tracks resampled whole, and each case moved on to its ship's next tick."""
        assert job.interpolation
        resampled = resample(self.tracks, spell_duration(job.timing.step_s), job.interpolation)
        training, tracks = self._split(resampled.select(self.reports.columns))
        ticks = tracks.reports.select("mmsi", "time").with_row_index().sort("time")
        asked = self.tracks.reports[rows].select("mmsi", "time").with_row_index("case").sort("time")
        found = asked.join_asof(ticks, on="time", by="mmsi", strategy="forward", check_sortedness=False)
        return (
            training,
            tracks,
            found.sort("case")["index"].fill_null(strategy="forward").cast(pl.Int64).to_numpy(),
        )

    def _blocks(self, rows: Ints) -> Ints:
        hour = (self.tracks.time_s[rows] // _BLOCK_S).astype(np.int64)
        return np.unique(self.tracks.track[rows] * 2**24 + hour, return_inverse=True)[1]

    def _draw_blocks(self, rows: Ints, most: int, random: np.random.Generator) -> Ints:
        block = self._blocks(rows)
        # A ship that reports every few seconds must not fill the test with a few hours.
        every = np.ceil(np.bincount(block) / (most * _MAX_BLOCK_SHARE))[block]
        rows, block = (part[np.arange(len(rows)) % every == 0] for part in (rows, block))
        return np.sort(rows[np.argsort(random.permutation(block.max() + 1)[block], kind="stable")[:most]])

    @staticmethod
    def _examples(tracks: Tracks, rows: Ints, timing: Timing) -> Examples:
        return InputBuilder(Needs(fixes=True), timing, tracks).examples(rows)
