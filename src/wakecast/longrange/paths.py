"""Whole paths for many hours. Each keeps to one of the ship's ways, and stays afloat."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wakecast.core.arrays import Floats, Ints
from wakecast.core.geodesy import Frames
from wakecast.core.interpolation import weights
from wakecast.core.seeds import uniforms
from wakecast.longrange.afloat import drawn_afloat, first_afloat
from wakecast.longrange.bundle import central_bundle
from wakecast.longrange.features import WAY_OF_COMPONENT, component_times_s
from wakecast.longrange.mixture import Mixture
from wakecast.longrange.model import LongRangeModel
from wakecast.longrange.spread import along_course, draw_components
from wakecast.longrange.voyages import Fixes, VoyageMemory
from wakecast.longrange.ways import Ways

_FIRST_NODE_S = 1800.0
_NODES = 6
# The served path is the mean of the components this near to the most central one, as a share of the spread.
_BUNDLE_SHARE = 0.7
_BUNDLE_COMPONENTS = 12


@dataclass(frozen=True)
class LongPaths:
    """The paths of some ships at one cut-off. Their components are weighed at a few leads, the nodes."""

    model: LongRangeModel
    memories: Sequence[VoyageMemory]
    frames: Frames
    nodes_s: Floats
    ways: Ways
    mixtures: list[Mixture]

    @classmethod
    def of(
        cls,
        model: LongRangeModel,
        memories: Sequence[VoyageMemory],
        ships: Fixes,
        frames: Frames,
        cutoff_s: float,
        horizon_s: float,
    ) -> LongPaths:
        nodes_s = np.geomspace(_FIRST_NODE_S, horizon_s, _NODES)
        ways, mixtures = model.mixtures(memories, ships, frames, cutoff_s, np.tile(nodes_s, (len(ships), 1)))
        return cls(model, memories, frames, nodes_s, ways, mixtures)

    @property
    def weight(self) -> Floats:
        """[case, component]. The later nodes count most, as that is where the ways differ."""
        return np.average([mixture.weight for mixture in self.mixtures], axis=0, weights=self.nodes_s)

    @cached_property
    def _bundle(self) -> tuple[Ints, Ints, Floats]:
        """Each case's most central component, the components near it, and their shares."""
        weight = self.weight
        nodes_m = np.stack([mixture.centre_m for mixture in self.mixtures[_NODES // 2 :]], axis=2)
        is_present = self.ways.is_present[:, WAY_OF_COMPONENT]
        central, closeness = central_bundle(nodes_m, weight, is_present, _BUNDLE_SHARE)
        share = (weight + 1e-9) * closeness
        bundle = np.argsort(-share, axis=1)[:, :_BUNDLE_COMPONENTS]
        share = np.take_along_axis(share, bundle, axis=1)
        return central, bundle, share / share.sum(axis=1, keepdims=True)

    def served_m(self, leads_s: Floats) -> Floats:
        """[case, lead, 2]. A mean of all ways would run between two routes, where no ship sails."""
        central, bundle, share = self._bundle
        mean_m = np.einsum("cw,cwli->cli", share, self._on(bundle, leads_s))
        return first_afloat(self.memories, self.frames, mean_m, self._on(central[:, None], leads_s)[:, 0])

    def ellipses(self, leads_s: Floats) -> Floats:
        """[case, lead, 2, 2], around the served path."""
        middles_m = self.served_m(self.nodes_s)
        at_nodes = [
            self.model.ellipses(mixture, middles_m[:, node], np.full(len(mixture), self.nodes_s[node]))
            for node, mixture in enumerate(self.mixtures)
        ]
        return np.einsum("ln,ncij->clij", self._between_nodes(leads_s), np.array(at_nodes))

    def draw(self, count: int, leads_s: Floats, seeds: Ints) -> Floats:
        """[case, count, lead, 2]"""
        component, error = draw_components(self.weight, count, uniforms(seeds, 3, 1)[0])
        # In a random order, so that the first few are as good a sample as all.
        order = np.argsort(uniforms(seeds + 1, count, 1)[0], axis=1)
        component = np.take_along_axis(component, order, axis=1)
        error = np.take_along_axis(error, order[..., None], axis=1)
        chosen = (np.arange(len(seeds))[:, None], component)
        errors_m = [along_course(error * node.scale_m[chosen], node.course[chosen]) for node in self.mixtures]
        error_m = np.einsum("ln,ncdi->cdli", self._between_nodes(leads_s), np.array(errors_m))
        return drawn_afloat(self.memories, self.frames, self._on(component, leads_s), error_m)

    def _on(self, component: Ints, leads_s: Floats) -> Floats:
        """[case, n, lead, 2] for the components [case, n]."""
        times_s = component_times_s(self.ways, component, leads_s[None, None])
        return self.ways.at(WAY_OF_COMPONENT[component][..., None], times_s)

    def _between_nodes(self, leads_s: Floats) -> Floats:
        return weights(np.r_[0.0, self.nodes_s], leads_s, "linear")[:, 1:]
