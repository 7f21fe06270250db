"""Any table of time series as the subject of an experiment: DQE-STIEN's last.

Rows are steps, in order. The first two numeric columns take the place of the position and are forecast;
the others take the place of the motion.
"""

import math

import numpy as np
import polars as pl
from matplotlib.cbook import get_sample_data
from numpy.lib.stride_tricks import sliding_window_view

from wakecast.core.arrays import Floats
from wakecast.core.errors import TooLittleDataError
from wakecast.core.timing import Timing
from wakecast.forecasters import registry
from wakecast.forecasters.papers.shared.forecaster import SequenceForecaster
from wakecast.forecasters.papers.shared.frame import POSITION_CHANNELS, Sizes, Window
from wakecast.forecasters.papers.shared.paper_frame import MinMaxFrame
from wakecast.io.files.tensor_file import digest
from wakecast.reproduction.costs import network_costs
from wakecast.reproduction.metrics import Outcome
from wakecast.reproduction.series_file import MIN_ROWS
from wakecast.reproduction.subjects import HeldOutCases, Job, StudyData, Subject
from wakecast.training.loop import Training

MIN_LONG_ROWS = 500
SHORT_ROWS = MIN_ROWS
LONG = "the whole series"
SHORT = f"its last {SHORT_ROWS} rows"

# As shares of the rows.
_VALIDATION_FROM = 0.68
_TEST_FROM = 0.8
_TEST_BLOCKS = 20
_MIN_WINDOWS_PER_SERIES = 5
_MIN_SPAN = 1e-9


def long_and_short(data: StudyData) -> list[Subject]:
    """The paper's shortest series has 52 rows, and its others thousands."""
    if data.series is None:
        table = _share_prices()
        source = "Google's daily share price, which Matplotlib ships"
    else:
        table = data.series
        source = "the table given"
    values = table.cast(pl.Float64).to_numpy()
    targets = " and ".join(table.columns[:POSITION_CHANNELS])
    note = f"{source}: {len(values):,} rows; {targets} are forecast"
    short = Series(SHORT, values[-SHORT_ROWS:], note)
    if len(values) < MIN_LONG_ROWS:
        return [short]
    return [Series(LONG, values, note), short]


def _share_prices() -> pl.DataFrame:
    prices = np.load(get_sample_data("goog.npz", asfileobj=False), allow_pickle=False)["price_data"]
    return pl.DataFrame({name: prices[name] for name in ("open", "close", "high", "low", "volume")})


class Series:
    """Rows [step, column], split by time into training, validation and test."""

    def __init__(self, name: str, values: Floats, note: str) -> None:
        self.name = name
        self.values = values
        self.note = f"{name}, of {note}"
        self.identity = digest(name, {"values": values})
        self.validation_from = int(_VALIDATION_FROM * len(values))
        self.test_from = int(_TEST_FROM * len(values))

    def held_out(self, timing: Timing, max_cases: int) -> HeldOutCases:
        window, _ = self._windows(timing, self.test_from, len(self.values))
        stride = math.ceil(len(window) / max_cases)
        rows = np.arange(0, len(window), stride)
        return HeldOutCases(
            rows=rows,
            past=window.past[rows],
            block=rows * _TEST_BLOCKS // len(window),
            kinds=pl.DataFrame({"part": np.zeros_like(rows)}),
        )

    def test(self, forecaster: SequenceForecaster, job: Job, cases: HeldOutCases) -> Outcome:
        window, truth = self._test_windows(job.timing, cases)
        forecast, _ = forecaster.network.predict(window)
        return Outcome(forecast, truth, self._span, costs=network_costs(forecaster.network, window))

    def run_yardstick(self, job: Job, cases: HeldOutCases) -> Outcome:
        """Holds the last value."""
        window, truth = self._test_windows(job.timing, cases)
        return Outcome(np.repeat(window.past[:, -1:], truth.shape[1], axis=1), truth, self._span)

    def prepare(self, job: Job) -> tuple[SequenceForecaster, Training]:
        forecaster = registry.create(job.model, job.timing, job.settings)
        assert isinstance(forecaster, SequenceForecaster)
        training = self._windows(job.timing, 0, self.validation_from)
        validation = self._windows(job.timing, self.validation_from, self.test_from)
        sizes = Sizes(
            window=self._past_steps(job.timing),
            inputs=self.values.shape[1],
            position_inputs=POSITION_CHANNELS,
            steps=len(job.timing.leads_s),
            means=POSITION_CHANNELS,
            outputs=POSITION_CHANNELS,
        )
        frame = MinMaxFrame(sizes, forecaster.settings.standardise)
        # Only the ship frame uses visits.
        frame.fit(*training, visit=np.zeros(0, int))
        forecaster.network = forecaster.network_in(frame, job.run.seed)
        return forecaster, forecaster.training_on_windows(training, validation, job.run)

    @property
    def _span(self) -> Floats:
        return np.maximum(np.ptp(self.values[: self.validation_from], axis=0), _MIN_SPAN)

    def _test_windows(self, timing: Timing, cases: HeldOutCases) -> tuple[Window, Floats]:
        window, truth = self._windows(timing, self.test_from, len(self.values))
        return window[cases.rows], truth[cases.rows]

    def _past_steps(self, timing: Timing) -> int:
        """A short series gets a window of a fifth of its length."""
        return min(len(timing.lags_s) - 1, len(self.values) // _MIN_WINDOWS_PER_SERIES)

    def _windows(self, timing: Timing, start: int, stop: int) -> tuple[Window, Floats]:
        """The windows whose future lies in these rows, and that future."""
        past_steps = self._past_steps(timing)
        future_steps = len(timing.leads_s)
        rows = self.values[max(start - past_steps, 0) : stop]
        if len(rows) < past_steps + future_steps:
            raise TooLittleDataError(f"{self.name} is too short for {future_steps} steps ahead")
        windows = sliding_window_view(rows, past_steps + future_steps, axis=0).swapaxes(1, 2)
        return Window(windows[:, :past_steps]), windows[:, past_steps:]
