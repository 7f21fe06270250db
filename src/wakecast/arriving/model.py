"""The model of arrivals, which every forecaster shares."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from wakecast.arriving.asking import Traffic, in_batches
from wakecast.arriving.estimates import Estimates, estimates_of
from wakecast.arriving.features import gather_evidence
from wakecast.arriving.network import ArrivalNetwork
from wakecast.arriving.outlines import Outlines
from wakecast.arriving.question import Question
from wakecast.core.arrays import Arrays
from wakecast.io.files.tensor_file import TensorFormat, require_like
from wakecast.parallel.compiled import in_threads
from wakecast.parallel.workers import on_cluster, parallel_map
from wakecast.places.place import Place
from wakecast.tracks.windows import Cases

BASE_FILE = Path(__file__).parents[1] / "data" / "arriving.safetensors"
BASE_FORMAT = TensorFormat("arriving base", 1)


@dataclass(frozen=True, eq=False)
class ArrivalModel:
    """Says whether and when ships reach places."""

    weights: Arrays

    @classmethod
    @functools.cache
    def base(cls) -> ArrivalModel:
        """The model with the shipped weights."""
        _, weights = BASE_FORMAT.read(BASE_FILE)
        return cls(weights)

    @classmethod
    def restore(cls, weights: Arrays) -> ArrivalModel:
        """Raises ValueError if the arrays are not this model's."""
        require_like(cls.base().weights, weights, "the weights of the model of arrivals")
        return cls(dict(weights))

    def estimate(
        self,
        traffic: Traffic,
        cases: Cases,
        places: Sequence[Place],
        within_s: float,
        least_probability: float,
    ) -> Estimates:
        """Each case's arrivals, from what was known at its cut-off. They are sorted by case and place."""
        if not places:
            return Estimates.none()
        outlines = Outlines.of(places)
        asked = np.flatnonzero(traffic.in_reach(cases, outlines, within_s))
        if not len(asked):
            return Estimates.none()
        question = traffic.question(cases[asked], places, outlines, within_s)
        matters = np.flatnonzero(question.matters(least_probability))
        parts = in_batches(question.history.frames.origin_xyz[matters], question.cutoff_s[matters], within_s)
        if not parts:
            return Estimates.none()
        rows = [matters[part] for part in parts]
        answer = functools.partial(self._estimate, traffic, least_probability=least_probability)
        if on_cluster():
            found = list(parallel_map(answer, map(question.of, rows)))
        else:
            found = in_threads(lambda part: answer(question.of(rows[part.start])), len(rows), 1)
        answers = [replace(part, case=asked[own][part.case]) for own, part in zip(rows, found, strict=True)]
        estimates = Estimates.joined(answers)
        return estimates[np.lexsort((estimates.place, estimates.case))]

    def _estimate(self, traffic: Traffic, question: Question, least_probability: float) -> Estimates:
        evidence = gather_evidence(traffic.memories, question)
        if not len(evidence.pairs):
            return Estimates.none()
        return estimates_of(evidence, ArrivalNetwork(self.weights)(evidence.inputs), least_probability)
