"""Any table of time series as the subject of an experiment: DQE-STIEN's last.

Rows are steps, in order. The first two numeric columns take the place of the position and are forecast;
the others take the place of the motion.
"""

from __future__ import annotations

import dataclasses
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.cbook import get_sample_data
from numpy.lib.stride_tricks import sliding_window_view

from wakecast.core.arrays import Floats
from wakecast.core.errors import InputError, TooLittleDataError, first_line
from wakecast.core.timing import Timing
from wakecast.forecasters import registry
from wakecast.forecasters.papers.shared.forecaster import SequenceForecaster
from wakecast.forecasters.papers.shared.frame import Sizes, Window
from wakecast.forecasters.papers.shared.paper_frame import MinMaxFrame
from wakecast.io.files.atomic import PathLike
from wakecast.io.files.tensor_file import digest
from wakecast.reproduction.costs import network_costs
from wakecast.reproduction.metrics import Answer
from wakecast.reproduction.subjects import Job, Material, Questions, Subject
from wakecast.training.run import Epoch

LONG, SHORT = "the whole series", "its last 52 rows"
MIN_LONG_ROWS, SHORT_ROWS = 500, 52

_MAX_ROWS, _MAX_COLUMNS = 200_000, 64
_VALIDATION_FROM, _TEST_FROM = 0.68, 0.8
_BLOCKS = 20


def long_and_short(material: Material) -> list[Subject]:
    """The paper's shortest series has 52 rows, and its others thousands."""
    table, source = material.series, "the table given"
    if table is None:
        prices = np.load(get_sample_data("goog.npz", asfileobj=False), allow_pickle=False)["price_data"]
        table = pl.DataFrame({name: prices[name] for name in ("open", "close", "high", "low", "volume")})
        source = "Google's daily share price, which Matplotlib ships"
    values = table.cast(pl.Float64).to_numpy()
    note = f"{source}: {len(values):,} rows; {' and '.join(table.columns[:2])} are forecast"
    short = Series(SHORT, values[-SHORT_ROWS:], note)
    return [Series(LONG, values, note), short] if len(values) >= MIN_LONG_ROWS else [short]


def read_series(source: PathLike | pl.DataFrame) -> pl.DataFrame:
    """The numeric columns of a data frame, a Parquet file or a plain CSV file. Gaps take the value before."""
    table = source
    if not isinstance(table, pl.DataFrame):
        try:
            is_parquet = Path(table).suffix.lower() == ".parquet"
            table = (
                pl.read_parquet(Path(table), glob=False)
                if is_parquet
                else pl.read_csv(Path(table), infer_schema_length=None, glob=False)
            )
        except (OSError, pl.exceptions.PolarsError) as error:
            raise InputError(
                f"cannot read {source} as a plain CSV or Parquet table: {first_line(error)}"
            ) from None
    numeric = table.select(pl.selectors.numeric()).cast(pl.Float64)
    numeric = numeric.select(pl.when(pl.all().is_finite()).then(pl.all()).forward_fill()).drop_nulls()
    if not (2 <= numeric.width <= _MAX_COLUMNS and SHORT_ROWS <= numeric.height <= _MAX_ROWS):
        wanted = f"2 to {_MAX_COLUMNS} numeric columns and {SHORT_ROWS} to {_MAX_ROWS:,} rows"
        found = f"{numeric.width} and {numeric.height:,}"
        raise InputError(
            f"a series needs {wanted}, but this has {found}: is it comma-separated, under one header?"
        )
    return numeric


class Series:
    def __init__(self, name: str, values: Floats, note: str) -> None:
        self.name, self.values, self.note = name, values, f"{name}, of {note}"
        self.identity = digest(name, {"values": values})
        self.validation_from, self.test_from = (
            int(share * len(values)) for share in (_VALIDATION_FROM, _TEST_FROM)
        )

    def questions(self, timing: Timing, most: int) -> Questions:
        past, _ = self._windows(timing, self.test_from, len(self.values))
        rows = np.arange(0, len(past), 1 + len(past) // (most + 1))
        return Questions(
            rows, past.past[rows], rows * _BLOCKS // len(past), pl.DataFrame({"part": np.zeros_like(rows)})
        )

    def answer(self, job: Job, questions: Questions) -> Answer:
        window, truth = self._windows(job.timing, self.test_from, len(self.values))
        window, truth = window[questions.rows], truth[questions.rows]
        span = np.maximum(np.ptp(self.values[: self.validation_from], axis=0), 1e-9)
        forecaster = registry.create(job.model, job.timing, job.settings)
        if not isinstance(forecaster, SequenceForecaster):
            return Answer(np.repeat(window.past[:, -1:], truth.shape[1], axis=1), truth, span)
        sizes = Sizes(window.past.shape[1], self.values.shape[1], 2, truth.shape[1], 2, 2)
        curve: list[Epoch] = []
        forecaster.network = forecaster.framed(MinMaxFrame(sizes), job.run.seed)
        training = self._windows(job.timing, 0, self.validation_from)
        validation = self._windows(job.timing, self.validation_from, self.test_from)
        forecaster.learn(
            training, validation, np.zeros(0, int), dataclasses.replace(job.run, on_epoch=curve.append)
        )
        return Answer(
            forecaster.network.answer(window)[0],
            truth,
            span,
            network_costs(forecaster.network, window, curve),
        )

    def _windows(self, timing: Timing, start: int, stop: int) -> tuple[Window, Floats]:
        """Those whose future lies in these rows. A short series gets a window of a fifth of its length."""
        past, steps = min(len(timing.lags_s) - 1, len(self.values) // 5), len(timing.leads_s)
        rows = self.values[max(start - past, 0) : stop]
        if len(rows) < past + steps:
            raise TooLittleDataError(f"{self.name} is too short for {steps} steps ahead")
        windows = sliding_window_view(rows, past + steps, axis=0).swapaxes(1, 2)
        return Window(windows[:, :past]), windows[:, past:]
