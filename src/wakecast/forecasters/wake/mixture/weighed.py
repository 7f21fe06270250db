"""Runs the mixture's network on some cases, and gives its components in metres."""

import functools
from dataclasses import dataclass

import numpy as np

from wakecast.core.arrays import Arrays, Floats, Ints
from wakecast.core.backend import NUMPY
from wakecast.core.timing import MAX_NODES
from wakecast.forecasters.wake.mixture.features import Scene, at_nodes
from wakecast.forecasters.wake.mixture.lines import OWN, PASSAGES, points_on
from wakecast.forecasters.wake.mixture.network import STOPPING_PACE, MixtureNetwork, Outputs
from wakecast.forecasters.wake.mixture.sampling import Mixture, Shapes
from wakecast.forecasters.wake.network import control_spline


@dataclass(frozen=True)
class Weighed:
    """Cases whose lines have been weighed."""

    network: MixtureNetwork
    scene: Scene
    outputs: Outputs

    @classmethod
    def of(cls, weights: Arrays, scene: Scene, inputs: Arrays) -> Weighed:
        network = MixtureNetwork(weights)
        return cls(network, scene, network(inputs))

    @functools.cached_property
    def weight(self) -> Floats:
        """[case, line, pace]"""
        return np.exp(self.outputs.log_weight)

    @property
    def passage_odds(self) -> Floats:
        """[case, passage]: that the ship follows each one's line, and does not soon stop on it."""
        return self.weight[:, PASSAGES, :STOPPING_PACE].sum(axis=2)

    @functools.cached_property
    def shapes(self) -> Shapes:
        every_node = at_nodes(self.scene, list(range(MAX_NODES)))
        parts = self.network.components(self.outputs, every_node, control_spline(MAX_NODES))
        lead_s = self.scene.history.timing.nodes_s.astype(np.float32)
        forecast_run_m = self.scene.lines.run_m[:, OWN, None, None]
        return Shapes(
            along_m=forecast_run_m + parts.along * lead_s,
            along_scale_m=parts.along_scale * lead_s,
            across_m=parts.across * lead_s,
            across_scale_m=parts.across_scale * lead_s,
        )

    def centres_m(self, rows: Ints) -> Floats:
        """The middle of each component of some cases, in the ship's frame: [case, line, pace, node, 2]."""
        along_m = self.shapes.along_m[rows]
        cases, lines, paces, nodes = along_m.shape
        by_line = (cases, lines, paces * nodes)
        vertices = self.scene.lines.vertices[rows]
        points_m = points_on(vertices, along_m.reshape(by_line), self.shapes.across_m[rows].reshape(by_line))
        return points_m.reshape(cases, lines, paces, nodes, 2)

    def mixture(self) -> Mixture:
        return Mixture(
            weight=self.weight,
            shapes=np.stack(self.shapes, axis=1),
            unused_share=NUMPY.sigmoid(self.outputs.unused_logit),
            lines=self.scene.lines,
            history=self.scene.history,
        )
