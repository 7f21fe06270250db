"""Works out the voyages of ships to their destination, from all that is known of the traffic."""

from dataclasses import dataclass

import numpy as np

from wakecast.arriving.approaches import Pairs
from wakecast.arriving.asking import MAX_WITHIN_S, Traffic
from wakecast.arriving.features import gather_evidence
from wakecast.arriving.model import ArrivalModel
from wakecast.arriving.network import ArrivalNetwork
from wakecast.core.arrays import Bools, Floats
from wakecast.core.history import History
from wakecast.leaving.distribution import USUAL_CASTING_OFF_S
from wakecast.memory.routing import Waterways
from wakecast.pipeline.bound.destination import Destination
from wakecast.pipeline.bound.voyages import DELAY_SHARES, Voyages
from wakecast.pipeline.bound.ways import ROUTED, Ways, add_trips, plain_ways
from wakecast.tracks.windows import Cases

# A stopped ship that has a destination is taken to leave within this time.
LEAVES_WITHIN_S = 45 * 60.0

# A trip counts if it gets there within the first of these times that leaves room for this detour.
_WINDOWS_S = np.array([3600.0, 2 * 3600.0, 3 * 3600.0, 6 * 3600.0, MAX_WITHIN_S])
_DETOUR = 1.5
_DETOUR_S = 3600.0
_END_STRAY_SHARE = 0.15
_MOST_END_STRAY_M = 150.0


@dataclass(frozen=True)
class Planner:
    destination: Destination
    traffic: Traffic
    waterways: Waterways
    arriving: ArrivalModel

    def is_there(self, history: History) -> Bools:
        destination = self.destination
        pairs = Pairs.within(np.zeros(len(history)), history, [destination.place], destination.outlines)
        return np.isin(np.arange(len(history)), pairs.case[pairs.is_there])

    def voyages(self, cases: Cases, history: History) -> Voyages:
        """For ships that are not there yet."""
        ways = self._plain_ways(cases, history)
        delays_s = self._delays_s(cases, history)
        needed_s = delays_s[:, -1] + _DETOUR * ways.sailed_s[:, ROUTED] + _DETOUR_S
        window = np.searchsorted(_WINDOWS_S, np.maximum(needed_s, history.timing.horizon_s))
        for number, within_s in enumerate(_WINDOWS_S):
            self._add_trips(ways, cases, window == number, within_s)
        end_stray_m = min(_END_STRAY_SHARE * self.destination.radius_m, _MOST_END_STRAY_M)
        return Voyages(
            ways=ways,
            moving=history.moving,
            delays_s=delays_s,
            end_stray_m=np.full(len(cases), end_stray_m),
            history=history,
            shift_m=np.zeros((len(cases), len(history.timing.leads_s), 2)),
        )

    def _plain_ways(self, cases: Cases, history: History) -> Ways:
        parts = []
        for cutoff_s in np.unique(cases.cutoff_s):
            router = self.waterways.known_at(cutoff_s)
            parts.append(plain_ways(history[cases.cutoff_s == cutoff_s], self.destination, router))
        by_cutoff = np.argsort(cases.cutoff_s, kind="stable")
        return Ways.joined(parts)[np.argsort(by_cutoff)]

    def _delays_s(self, cases: Cases, history: History) -> Floats:
        delays_s = np.zeros((len(cases), len(DELAY_SHARES)))
        still = np.flatnonzero(~history.moving)
        if len(still):
            leaving = self.traffic.leaving_of(cases[still])
            leaves = leaving.probability(np.array([LEAVES_WITHIN_S]))[:, 0]
            delays_s[still] = np.maximum(leaving.quantiles_s(DELAY_SHARES, leaves) - USUAL_CASTING_OFF_S, 0)
        return delays_s

    def _add_trips(self, ways: Ways, cases: Cases, is_chosen: Bools, within_s: float) -> None:
        if not is_chosen.any():
            return
        destination = self.destination
        question = self.traffic.question(
            cases[is_chosen], [destination.place], destination.outlines, within_s
        )
        evidence = gather_evidence(self.traffic.memories, question, keep_far=True)
        outputs = ArrivalNetwork(self.arriving.weights)(evidence.inputs)
        add_trips(ways, np.flatnonzero(is_chosen), question.history.frames, destination, evidence, outputs)
