"""Cuts reports into windows for training, validation and test, as `train` and `evaluate` do."""

from __future__ import annotations

import datetime as dt
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from wakecast.core.arrays import Floats, Ints
from wakecast.core.clock import Duration
from wakecast.core.errors import TooLittleDataError, require_count
from wakecast.core.extras import require_train_extra
from wakecast.core.history import UNDER_WAY
from wakecast.core.timing import Timing
from wakecast.datasets.window_set import WindowSet
from wakecast.evaluation.candidates import Candidates
from wakecast.evaluation.cases import draw_cases
from wakecast.evaluation.folds import FoldTracks, plan_folds, why_no_cases
from wakecast.forecasters import registry
from wakecast.forecasters.protocol import Needs
from wakecast.pipeline.fitting import most_cases, split_for_training
from wakecast.pipeline.inputs import InputBuilder
from wakecast.tracks.loading import Reports, load_tracks_to_score
from wakecast.tracks.splits import at_most
from wakecast.training.run import Run

if TYPE_CHECKING:
    from torch import Tensor, nn

    from wakecast.datasets.framing import Framing
    from wakecast.forecasters.papers.shared.frame import Sizes

MAX_NEIGHBOURS = 128
_MAX_WINDOWS = 10**8


@dataclass(frozen=True, eq=False)
class Windows:
    """Three sets of windows that follow each other in time. `wakecast.windows` makes them.

    Attributes:
        training: Its truth ends before `validation_start`. All scales come from it alone.
        validation: Its truth ends before `test_start`.
        test: The ships under way that `evaluate` and `compare` score.
        validation_start: When the validation period starts, in UTC.
        test_start: When the test period starts, in UTC.
        timing: The horizon, step and history.
    """

    training: WindowSet
    validation: WindowSet
    test: WindowSet
    validation_start: dt.datetime
    test_start: dt.datetime
    timing: Timing
    _framing: Framing = field(repr=False)

    @property
    def sizes(self) -> Sizes:
        """What to build a network for: `window` by `inputs` go in, and `steps` by `outputs` come out."""
        return self._framing.sizes

    @property
    def features(self) -> list[str]:
        """The name of each channel of `past`."""
        return self._framing.features

    @property
    def leads_s(self) -> Floats:
        """The lead of each step of `truth`. The ship frame has up to 12, and joins them by a spline."""
        return self._framing.leads_s

    def loss(self, output: Tensor, batch: dict[str, Tensor]) -> Tensor:
        """Give the loss that `train` minimises in this frame. Truth that is not known is left out.

        Args:
            output: The network's output, as `[batch, steps, outputs]`, on any device.
            batch: The batch from the `DataLoader`.

        Returns:
            A weighted mean distance in the ship frame, and the mean squared error in the paper frame.

        Raises:
            SettingError: The output has another shape.
        """
        return self._framing.loss(output, batch)

    def place_layer(self) -> nn.Module:
        """Make a new layer that tells a network in the ship frame where the ship is. Train it with yours.

        Returns:
            A module that maps a batch's `cells` to `[batch, 24]`: a vector for each place and course that
                several ships visited in the training period, and zero elsewhere.

        Raises:
            SettingError: The windows are in the paper frame.
        """
        return self._framing.place_layer()


def windows(
    reports: Reports,
    *,
    frame: str = "ship",
    horizon: Duration | None = None,
    step: Duration | None = None,
    history: Duration | None = None,
    max_gap: Duration | None = None,
    neighbours: int = 0,
    features_in: int = 4,
    features_out: int = 4,
    split: str = "time",
    max_windows: int = Run.max_cases,
    seed: int = 0,
) -> Windows:
    """Cut reports into training, validation and test sets for a PyTorch `DataLoader`.

    The cleaning, the histories and the split are those of `evaluate`. No window's truth crosses into a later
    set, and all scales come from the training set. The reports must fit in memory.

    Args:
        reports: Files, a dataframe, a prepared file, or `Tracks`. To filter them, use `read` first.
        frame: `"ship"` is centred on the ship, and its truth is the departure from dead reckoning. `"paper"`
            has longitude, latitude, speed, course and heading, scaled to 0..1.
        horizon: How far ahead the truth goes. By default 30 minutes.
        step: The time between points. By default 1 minute.
        history: How far back the past goes. By default 30 minutes.
        max_gap: A longer silence ends a track, as for `clean`.
        neighbours: How many of the ships within 6 nautical miles to add to each window, up to 128.
        features_in: In the paper frame, how many of its five fields go in.
        features_out: In the paper frame, how many of those come out.
        split: `"time"` tests on the last fifth of the reports. `"ship"` also leaves the tested ships out of
            the other sets.
        max_windows: The most windows for training, and for validation. More are sampled down to this, or to
            24 million steps of history and horizon in all.
        seed: The seed of the samples, and of the choice of ships.

    Returns:
        The three sets, with the sizes that a network needs.

    Raises:
        InputError: The reports cannot be read, or were cleaned by HMC-LODH, which uses later reports.
        SettingError: An argument is wrong, or PyTorch is not installed.
        TooLittleDataError: There is too little to train on, or nothing to test on.

    Example:
        >>> from torch.utils.data import DataLoader
        >>> data = wakecast.windows(wakecast.sample_reports(), horizon="10m", max_windows=500)
        >>> batch = next(iter(DataLoader(data.training, batch_size=64, shuffle=True)))
    """
    require_train_extra("wakecast.windows")
    from wakecast.datasets.framing import FrameFitter

    require_count("neighbours", neighbours, 0, MAX_NEIGHBOURS)
    require_count("max_windows", max_windows, 1, _MAX_WINDOWS)
    run = Run(seed=seed, max_cases=max_windows)
    candidates = Candidates.of([registry.BASELINE], {}, max_gap, horizon=horizon, step=step, history=history)
    timing = candidates.timing
    fitter = FrameFitter.of(timing, frame=frame, features_in=features_in, features_out=features_out)

    tracks = load_tracks_to_score(reports, candidates.cleaning)
    (fold,), _ = plan_folds(tracks, candidates, split, 1, seed)
    assert fold.training is not None
    earlier = split_for_training(fold.training, timing, run.validation_share)
    test_rows = _test_rows(fold, timing, seed)
    if not len(test_rows):
        raise TooLittleDataError(why_no_cases(tracks, candidates))

    needs = Needs(fixes=True, neighbours=neighbours)
    builder = InputBuilder(needs, timing, fold.training)
    random = np.random.default_rng(seed)
    training_rows = at_most(earlier.training, most_cases(timing, run), random)
    validation_rows = at_most(earlier.validation, most_cases(timing, run), random)
    training = builder.examples(training_rows, earlier.at_s)
    # The last windows before the split have lost all their truth to it.
    has_truth = np.isfinite(training.truth_m[:, 0, 0])
    training = training[has_truth]
    test = InputBuilder(needs, timing, fold.scored).examples(test_rows)

    framing = fitter.fitted_to(training)
    mmsi = fold.training.reports["mmsi"]
    return Windows(
        training=WindowSet(training, mmsi[training_rows[has_truth]], framing),
        validation=WindowSet(builder.examples(validation_rows), mmsi[validation_rows], framing),
        test=WindowSet(test, fold.scored.reports["mmsi"][test_rows], framing),
        validation_start=dt.datetime.fromtimestamp(float(earlier.at_s), dt.UTC),
        test_start=dt.datetime.fromtimestamp(float(fold.scored.time_s[fold.allowed].min()), dt.UTC),
        timing=timing,
        _framing=framing,
    )


def _test_rows(fold: FoldTracks, timing: Timing, seed: int) -> Ints:
    rows = draw_cases(fold.scored, fold.allowed, timing, np.random.default_rng(seed)).cases.row
    return rows[fold.scored.state[rows] == UNDER_WAY]
