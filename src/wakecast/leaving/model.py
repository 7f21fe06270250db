"""The model of leaving, which every forecaster shares."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wakecast.core.arrays import Arrays
from wakecast.core.history import History
from wakecast.io.files.tensor_file import TensorFormat, require_like
from wakecast.leaving.distribution import Leaving
from wakecast.leaving.examples import sample_stays
from wakecast.leaving.features import build_features
from wakecast.leaving.learning import Descent, descend, loss
from wakecast.leaving.movements import Movements
from wakecast.leaving.network import forward
from wakecast.leaving.own_reports import OwnReports
from wakecast.leaving.visibility import Visibility
from wakecast.leaving.ways import Berths, PastTraffic
from wakecast.memory.passages import Passages
from wakecast.tracks.splits import Split
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases
from wakecast.training.run import Run

BASE_FILE = Path(__file__).parents[1] / "data" / "leaving.safetensors"
BASE_FORMAT = TensorFormat("leaving base", 1)

_TUNING = Descent(epochs=5, learning_rate=1e-3, decay=15.0, input_noise=0.2)
_MOST_TRAINING_CASES = 60_000
_MOST_VALIDATION_CASES = 20_000
# With fewer cases that end in leaving, validation cannot tell better weights from luckier ones.
_LEAST_LEAVING_CASES = 50


@dataclass(frozen=True, eq=False)
class LeavingModel:
    """Says whether, when and which way stopped ships leave."""

    weights: Arrays

    @classmethod
    @functools.cache
    def base(cls) -> LeavingModel:
        """The model with the shipped weights."""
        _, weights = BASE_FORMAT.read(BASE_FILE)
        return cls(weights)

    def state(self) -> Arrays:
        """The arrays that are stored."""
        return dict(self.weights)

    @classmethod
    def restore(cls, state: Arrays) -> LeavingModel:
        """The inverse of `state`. Raises ValueError if the arrays are not this model's."""
        require_like(cls.base().weights, state, "the weights of the model of leaving")
        return cls(dict(state))

    def fitted(self, tracks: Tracks, memories: Sequence[Passages], split: Split, run: Run) -> LeavingModel:
        """Tune to the stays before `split.at_s`. Returns this model if that is no better on the later ones.

        It needs no PyTorch. With `run.epochs == 0`, nothing is tuned.
        """
        if run.epochs == 0:
            return self
        random = np.random.default_rng(run.seed)
        movements = Movements.of(memories)
        validation = sample_stays(tracks, movements, (split.at_s, np.inf), _MOST_VALIDATION_CASES, random)
        if validation.has_left.sum() < _LEAST_LEAVING_CASES:
            return self
        most_cases = min(run.max_cases, _MOST_TRAINING_CASES)
        training = sample_stays(tracks, movements, (-np.inf, split.at_s), most_cases, random)
        if training.has_left.sum() < _LEAST_LEAVING_CASES:
            return self
        candidates = [self.weights, *descend(self.weights, self.weights, training, _TUNING, random)]
        best = min(candidates, key=lambda weights: loss(weights, validation))
        return self if best is self.weights else LeavingModel(best)

    def forecast(
        self, tracks: Tracks, memories: Sequence[Passages], cases: Cases, history: History
    ) -> Leaving:
        """Forecast stopped ships, each from what was known at its cut-off.

        `memories` should include that of `tracks`. `history` has a row for each case, and sets the horizon.
        """
        visibility = Visibility.whole(cases.cutoff_s, float(tracks.time_s.min(initial=np.inf)))
        own = OwnReports.read(tracks, cases.row, visibility.reports_from_s)
        movements = Movements.of(memories)
        log_hazard = forward(self.weights, build_features(own, movements, history, visibility)).log_hazard
        berths = Berths(
            mmsi=history.mmsi,
            ship_type=history.ship_type,
            heading_deg=history.heading_deg,
            cutoff_s=cases.cutoff_s,
            frames=history.frames,
            past=PastTraffic(tuple(memories), movements),
        )
        return Leaving(np.exp(log_hazard, dtype=float), own.scatter_m, berths, history.timing.horizon_s)
