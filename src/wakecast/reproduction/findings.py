"""The answers of one experiment, as figures with their uncertainty."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import stats

from wakecast.core.arrays import Bools, Floats
from wakecast.evaluation.scores import RESAMPLES, resample_voyages
from wakecast.reproduction.declarations import Experiment
from wakecast.reproduction.metrics import Answer, Metric
from wakecast.reproduction.subjects import Questions


class Ratio(NamedTuple):
    """One figure over another, with a 95% interval."""

    value: float
    low: float
    high: float


@dataclass
class Finding:
    experiment: Experiment
    questions: dict[str, Questions] = field(default_factory=dict)  # by subject
    # By subject and arm; one per seed.
    answers: dict[tuple[str, str], list[Answer]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)  # why subjects or arms are missing

    @property
    def labels(self) -> list[str]:
        """The arms that were answered on every subject."""
        labels = [arm.label for arm in self.experiment.arms]
        return [
            label
            for label in labels
            if self.questions and all((s, label) in self.answers for s in self.questions)
        ]

    def groups(self, by: str) -> list[str]:
        if by == "subject":
            return list(self.questions)
        return list(
            dict.fromkeys(
                group for asked in self.questions.values() for group in asked.kinds[by].unique().sort()
            )
        )

    def values(self, label: str, metric: Metric, where: str | None = None, resampled: bool = False) -> Floats:
        """[seed, draw]: the metric, averaged over subjects and parts. Draw 0 is the cases as they are."""
        parts = []
        for subject, cases in self._parts(where) if label in self.labels else []:
            block = np.unique(self.questions[subject].block[cases], return_inverse=True)[1]
            draws = resample_voyages(block.max() + 1, seed=0)[: RESAMPLES + 1 if resampled else 1]
            weights = draws[:, block] / draws[:, block].sum(axis=1, keepdims=True)
            by_seed = [
                metric.combine(weights @ metric.terms(answer)[cases])
                for answer in self.answers[subject, label]
            ]
            parts.append(np.broadcast_to(by_seed, (len(by_seed), RESAMPLES + 1 if resampled else 1)))
        # A subject may lack a feature, such as the heading, that another has.
        parts = [part for part in parts if np.isfinite(part[:, 0]).all()]
        return np.mean(parts, axis=0) if parts else np.full((1, 1), np.nan)

    def ratio(self, label: str, other: str, metric: Metric, where: str | None = None) -> Ratio:
        """Noise comes from seeds and from test blocks: their variances add, as in Welch's test."""
        figures = [
            np.maximum(self.values(name, metric, where, resampled=True), 1e-30) for name in (label, other)
        ]
        logs = np.log(figures[0].mean(axis=0)) - np.log(figures[1].mean(axis=0))
        if np.isnan(logs[0]):
            return Ratio(np.nan, np.nan, np.nan)
        sources = [(float(np.nanvar(logs)), RESAMPLES)]
        sources += [
            (np.log(seeds[:, 0]).var(ddof=1) / len(seeds), len(seeds) - 1)
            for seeds in figures
            if len(seeds) > 1
        ]
        variance = sum(part for part, _ in sources)
        freedom = variance**2 / sum(part**2 / count for part, count in sources) if variance > 1e-20 else 1
        margin = stats.t.ppf(0.975, freedom) * np.sqrt(variance)
        return Ratio(*np.exp(np.minimum(logs[0] + np.array([0, -margin, margin]), 15)).tolist())

    def _parts(self, where: str | None) -> Iterator[tuple[str, Bools]]:
        for subject, asked in self.questions.items():
            chosen = np.full(len(asked.rows), where in (None, subject))
            for by in {"motion", "ship type"} & set(asked.kinds.columns):
                chosen |= asked.kinds[by].cast(str).to_numpy() == where
            part = asked.kinds["part"].to_numpy()
            yield from ((subject, chosen & (part == number)) for number in np.unique(part[chosen]))
