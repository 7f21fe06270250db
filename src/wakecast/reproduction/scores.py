"""The outcomes of one experiment, as metrics with their uncertainty."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import stats

from wakecast.core.arrays import Bools, Floats
from wakecast.evaluation.scores import RESAMPLES
from wakecast.reproduction.metrics import Metric, Outcome
from wakecast.reproduction.subjects import HeldOutCases

_GROUP_COLUMNS = ("motion", "ship type")
_UPPER_QUANTILE = 0.975  # of a 95% interval
# These keep logarithms and ratios finite.
_MIN_VALUE = 1e-30
_MIN_VARIANCE = 1e-20
_MAX_LOG_RATIO = 15


class Ratio(NamedTuple):
    """One figure over another, with a 95% interval."""

    value: float
    low: float
    high: float


class _Noise(NamedTuple):
    variance: float
    degrees_of_freedom: int


@dataclass
class Scores:
    planned_labels: Sequence[str]  # of every arm, in order
    cases: dict[str, HeldOutCases] = field(default_factory=dict)  # by subject
    # By subject and label; one per seed.
    outcomes: dict[tuple[str, str], list[Outcome]] = field(default_factory=dict)

    @property
    def labels(self) -> list[str]:
        """The arms that have outcomes on every subject."""
        if not self.cases:
            return []
        return [
            label
            for label in self.planned_labels
            if all((subject, label) in self.outcomes for subject in self.cases)
        ]

    def first_seed(self, subject: str, label: str) -> Outcome:
        return self.outcomes[subject, label][0]

    def is_network(self, label: str) -> bool:
        return self.first_seed(next(iter(self.cases)), label).converged is not None

    def converged(self, label: str, where: str | None = None) -> Bools:
        """[subject, seed]. A yardstick counts as converged."""
        subjects = dict.fromkeys(subject for subject, _ in self._parts(where))
        return np.array(
            [[run.converged is not False for run in self.outcomes[name, label]] for name in subjects]
        )

    def count_blocks(self, where: str | None = None) -> int:
        return sum(len(np.unique(self.cases[name].block[chosen])) for name, chosen in self._parts(where))

    def groups(self, by: str) -> list[str]:
        """The subjects, or the values that a column of the cases has."""
        if by == "subject":
            return list(self.cases)
        found = (group for cases in self.cases.values() for group in cases.kinds[by].unique().sort())
        return list(dict.fromkeys(found))

    def values(self, label: str, metric: Metric, where: str | None = None) -> Floats:
        """The metric for each seed, averaged over subjects and parts. NaN if the data does not give it."""
        return self._resampled(label, metric, where, resamples=0)[:, 0]

    def ratio(self, label: str, other: str, metric: Metric, where: str | None = None) -> Ratio:
        """Of the geometric means over the seeds that converged, on the same cases and resampled blocks.

        Noise comes from seeds and from test blocks. Their variances add, as in Welch's test.
        """
        numerator = self._converged_logs(label, metric, where)
        denominator = self._converged_logs(other, metric, where)
        log_ratios = numerator.mean(axis=0) - denominator.mean(axis=0)
        observed = log_ratios[0]
        sources = [_Noise(float(np.nanvar(log_ratios)), max(self.count_blocks(where) - 1, 1))]
        for by_seed in (numerator[:, 0], denominator[:, 0]):
            seeds = len(by_seed)
            if seeds > 1:
                sources.append(_Noise(float(by_seed.var(ddof=1)) / seeds, seeds - 1))
        margin = _margin(sources)
        logs = np.minimum([observed, observed - margin, observed + margin], _MAX_LOG_RATIO)
        return Ratio(*np.exp(logs).tolist())

    def _converged_logs(self, label: str, metric: Metric, where: str | None) -> Floats:
        """[seed, draw]: the metric's logarithm, for the seeds that converged on every subject."""
        values = self._resampled(label, metric, where, RESAMPLES)
        return np.log(np.maximum(values[self.converged(label, where).all(axis=0)], _MIN_VALUE))

    def _resampled(self, label: str, metric: Metric, where: str | None, resamples: int) -> Floats:
        """[seed, draw]. Draw 0 is the cases as they are, and the others resample whole blocks."""
        unknown = np.full((1, 1), np.nan)
        if label not in self.labels:
            return unknown
        parts = []
        for subject, chosen in self._parts(where):
            _, block = np.unique(self.cases[subject].block[chosen], return_inverse=True)
            counts = _block_counts(int(block.max()) + 1, resamples)[:, block]
            weights = counts / counts.sum(axis=1, keepdims=True)
            outcomes = self.outcomes[subject, label]
            part = np.array([metric.combine(weights @ metric.terms(outcome)[chosen]) for outcome in outcomes])
            # A subject may lack a feature, such as the heading, that another has.
            if np.isfinite(part[:, 0]).all():
                parts.append(part)
        return np.mean(parts, axis=0) if parts else unknown

    def _parts(self, where: str | None) -> Iterator[tuple[str, Bools]]:
        """Each subject with the cases of each part of its test, within one subject or group if asked."""
        for subject, cases in self.cases.items():
            chosen = np.full(len(cases.rows), where in (None, subject))
            for column in _GROUP_COLUMNS:
                if column in cases.kinds:
                    chosen |= cases.kinds[column].cast(str).to_numpy() == where
            part = cases.kinds["part"].to_numpy()
            for number in np.unique(part[chosen]):
                yield subject, chosen & (part == number)


def _block_counts(blocks: int, resamples: int) -> Floats:
    """[draw, block]: how often each block is drawn. Every arm gets the same draws, which pairs the cases."""
    draws = np.random.default_rng(blocks).multinomial(blocks, np.full(blocks, 1 / blocks), resamples)
    return np.vstack([np.ones(blocks), draws])


def _margin(sources: Sequence[_Noise]) -> float:
    """Half of the 95% interval of a sum of noises, with Welch-Satterthwaite degrees of freedom."""
    variance = sum(source.variance for source in sources)
    freedom = 1.0
    if variance > _MIN_VARIANCE:
        freedom = variance**2 / sum(source.variance**2 / source.degrees_of_freedom for source in sources)
    return stats.t.ppf(_UPPER_QUANTILE, freedom) * np.sqrt(variance)
