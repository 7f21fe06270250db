"""Puts windows into a frame, with the same code that frames them for the papers' networks."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from wakecast.core.arrays import Arrays, Floats
from wakecast.core.errors import SettingError
from wakecast.core.history import Examples, History
from wakecast.core.timing import Timing
from wakecast.forecasters.papers.shared import places
from wakecast.forecasters.papers.shared.attention import feature_names, output_leads_s
from wakecast.forecasters.papers.shared.forecaster import SequenceForecaster, window_of
from wakecast.forecasters.papers.shared.frame import Sizes
from wakecast.forecasters.papers.shared.network import FramedNetwork
from wakecast.forecasters.papers.shared.settings import SequenceSettings
from wakecast.forecasters.papers.shared.ship_frame import ShipFrame, path_of
from wakecast.forecasters.settings import parse_settings
from wakecast.training.network import Batch


class FrameFitter(SequenceForecaster):
    """A forecaster without layers. Only its frame is fitted."""

    Layers = nn.Identity

    @classmethod
    def of(cls, timing: Timing, **settings: object) -> FrameFitter:
        return cls(timing, parse_settings(SequenceSettings, settings))

    def fitted_to(self, training: Examples) -> Framing:
        self.fit_frame(training, seed=0)
        return Framing(self.network, self.timing)


@dataclass(frozen=True)
class Framing:
    """A fitted frame. Learned vectors of places are no part of its inputs: they belong to a network."""

    network: FramedNetwork
    timing: Timing

    @property
    def sizes(self) -> Sizes:
        sizes = self.network.frame.sizes
        return sizes._replace(
            inputs=sizes.inputs - self._place_channels,
            position_inputs=sizes.position_inputs - self._place_channels,
        )

    @property
    def features(self) -> list[str]:
        return feature_names(self.network.frame)[self._place_channels :]

    @property
    def leads_s(self) -> Floats:
        return output_leads_s(self.network.frame, self.timing)

    def encode(self, examples: Examples) -> Arrays:
        assert examples.true_fixes is not None
        return self.network.encode(window_of(examples.history), examples.true_fixes)

    def loss(self, output: Tensor, batch: Batch) -> Tensor:
        self._check_shape(output, len(batch["truth"]))
        # The frame stays on the CPU, and gradients flow back through the copy.
        targets = {name: batch[name].cpu() for name in ("truth", "known")}
        return self.network.frame.loss(output.cpu(), targets).to(output.device)

    def path_m(self, history: History, output: Any) -> Floats:
        output = torch.tensor(self.to_array(output), dtype=torch.float32)
        self._check_shape(output, len(history))
        fixes, _ = self.network.frame.decode(window_of(history), output)
        return path_of(fixes, history.frames)

    def place_layer(self) -> nn.Module:
        frame = self.network.frame
        if not isinstance(frame, ShipFrame):
            raise SettingError("the paper frame has no layer of places: its inputs hold the position")
        return copy.deepcopy(frame.places).train()

    @staticmethod
    def to_array(values: Any) -> Floats:
        return values.detach().cpu().double().numpy() if isinstance(values, Tensor) else np.asarray(values)

    @property
    def _place_channels(self) -> int:
        return places.WIDTH if isinstance(self.network.frame, ShipFrame) else 0

    def _check_shape(self, output: Tensor, cases: int) -> None:
        wanted = [cases, self.sizes.steps, self.sizes.outputs]
        if list(output.shape) != wanted:
            raise SettingError(
                f"the output must be [batch, sizes.steps, sizes.outputs], here {wanted}, "
                f"but it is {list(output.shape)}"
            )
