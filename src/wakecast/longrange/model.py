"""The model of where ships are after hours, which every forecaster shares."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wakecast.core.arrays import Arrays, Floats
from wakecast.core.geodesy import Frames
from wakecast.io.files.tensor_file import TensorFormat, require_like
from wakecast.longrange.features import network_inputs
from wakecast.longrange.mixture import Mixture
from wakecast.longrange.voyages import Fixes, VoyageMemory
from wakecast.longrange.ways import Ways, find_ways

BASE_FILE = Path(__file__).parents[1] / "data" / "longrange.safetensors"
BASE_FORMAT = TensorFormat("long-range base", 1)

# Ellipses are calibrated at these leads.
STRETCH_LEADS_S = np.array([2.0, 12.0]) * 3600


@dataclass(frozen=True, eq=False)
class LongRangeModel:
    weights: Arrays
    stretch: Floats  # of the ellipses, at `STRETCH_LEADS_S`

    @classmethod
    @functools.cache
    def base(cls) -> LongRangeModel:
        """The model with the shipped weights."""
        _, state = BASE_FORMAT.read(BASE_FILE)
        return cls._of_state(state)

    def state(self) -> Arrays:
        return self.weights | {"stretch": self.stretch}

    @classmethod
    def restore(cls, state: Arrays) -> LongRangeModel:
        """Raises ValueError if the arrays are not this model's."""
        require_like(cls.base().state(), state, "the weights of the long-range model")
        return cls._of_state(state)

    @classmethod
    def _of_state(cls, state: Arrays) -> LongRangeModel:
        return cls({name: part for name, part in state.items() if name != "stretch"}, state["stretch"])

    def mixtures(
        self, memories: Sequence[VoyageMemory], ships: Fixes, frames: Frames, cutoff_s: float, leads_s: Floats
    ) -> tuple[Ways, list[Mixture]]:
        """Each ship's ways, and its mixture at each of its leads [case, lead]."""
        ways, analogue = find_ways(
            memories, ships, frames, np.full(len(ships), cutoff_s), float(leads_s.max())
        )
        inputs = (network_inputs(ships, frames, ways, analogue, lead_s) for lead_s in leads_s.T)
        return ways, [Mixture.of(self.weights, at_lead) for at_lead in inputs]

    def ellipses(self, mixture: Mixture, middle_m: Floats, lead_s: Floats) -> Floats:
        stretch = np.interp(np.log(lead_s), np.log(STRETCH_LEADS_S), self.stretch)
        return mixture.ellipses(middle_m) * stretch[:, None, None]
