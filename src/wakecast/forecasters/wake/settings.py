"""The settings of `wake`, and what follows from the timing that it is asked for."""

import math
from dataclasses import dataclass

from wakecast.core.timing import MAX_NODES, Timing
from wakecast.forecasters.settings import bounded
from wakecast.memory.precedents import Matching

STORED_TIMING = "sight"  # the key of the network's timing in a model file
_USUAL_HORIZON_S = 1800.0


@dataclass(frozen=True)
class WakeSettings:
    passages: int = bounded(12, 1, 64, tune=(6, 24))
    base: bool = True  # start from the shipped weights, which only fit the default width
    width: int = bounded(192, 6, 2048)
    dropout: float = bounded(0.05, 0, 0.9, tune=(0, 0.3))
    learning_rate: float = bounded(3e-3, 1e-6, 1, tune=(5e-4, 1e-2))
    weight_decay: float = bounded(0.05, 0, 10, tune=(0.01, 1))

    @property
    def from_base(self) -> bool:
        return self.base and self.width == WakeSettings.width


def network_timing_for(timing: Timing) -> Timing:
    """Whole minutes, all its nodes and half an hour of history, so that one network suits any timing."""
    minutes = max(math.ceil(timing.horizon_s / 60), MAX_NODES)
    return Timing(horizon_s=60.0 * minutes)


def matching_for(timing: Timing) -> Matching:
    """Looser than for a plain mean, since the network can correct a passage's offset and speed."""
    return Matching(
        # The further ahead, the more a passage's direction counts, and the less its exact line.
        position_m=300.0 * math.sqrt(max(timing.horizon_s / _USUAL_HORIZON_S, 1)),
        velocity_m_s=3.5,
        four_minutes_ago_m=300.0,
        twelve_minutes_ago_m=1000.0,
        other_ship=1.5,
        other_type=1.0,
        backwards=2.5,
        unseen_future=2.0,
        worst=18.0,
    )
