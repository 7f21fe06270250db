"""Trains and scores every model of a comparison, fold by fold."""

from __future__ import annotations

import functools
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from wakecast.core.history import STATES, UNDER_WAY
from wakecast.evaluation.arrival_scoreboard import ArrivalScoreboard
from wakecast.evaluation.candidates import Candidates
from wakecast.evaluation.cases import CasesWithTruth, classify, draw_cases
from wakecast.evaluation.distribution_scores import (
    DistributionOutcome,
    Subset,
    measure_distribution,
    summarise_distributions,
)
from wakecast.evaluation.folds import FoldTracks
from wakecast.evaluation.scores import Outcome, measure, summarise
from wakecast.evaluation.water import UsedWater
from wakecast.forecasters.registry import BASELINE
from wakecast.parallel.workers import parallel_map
from wakecast.pipeline.fitting import fit
from wakecast.pipeline.model import Model
from wakecast.pipeline.prediction import Prediction
from wakecast.pipeline.predictor import Predictor
from wakecast.tracks.splits import at_most
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases, build_history
from wakecast.training.run import Run

SAMPLE_CASES = 40

# Keeps the voyage numbers of one fold apart from those of the next.
_VOYAGES_PER_FOLD = 2**40


class _Variant(NamedTuple):
    """A model as it is scored: with or without the MPC correction."""

    model: Model
    mpc: int


class _Sample(NamedTuple):
    """A few cases of one fold to show on a map, and the models that were scored on that fold."""

    tracks: Tracks
    cases: Cases
    variants: dict[str, _Variant]


class Scoreboard:
    """The errors of each model on each case, gathered over the folds."""

    def __init__(
        self, tracks: Tracks, candidates: Candidates, run: Run, mpc: int, arrivals: ArrivalScoreboard | None
    ) -> None:
        self.training_s: dict[str, float] = defaultdict(float)
        self._candidates = candidates
        self._run = run
        self._mpc = mpc
        self._arrivals = arrivals
        self._water = UsedWater(tracks)
        self._random = np.random.default_rng(run.seed)
        self._kinds: list[pl.DataFrame] = []
        self._outcomes: dict[str, list[Outcome]] = defaultdict(list)
        self._distributions: dict[str, list[DistributionOutcome]] = defaultdict(list)
        self._sample: _Sample | None = None

    @property
    def is_empty(self) -> bool:
        return not self._kinds

    def add_fold(self, fold: FoldTracks) -> None:
        """Train and score every model. A fold with no case under way is skipped."""
        tracks = fold.scored
        drawn = draw_cases(tracks, fold.allowed, self._candidates.timing, self._random)
        under_way = np.flatnonzero(tracks.state[drawn.cases.row] == UNDER_WAY)
        if not len(under_way):
            return
        # The models of the fold before need not stay in memory while these are trained.
        self._sample = None
        self._kinds.append(self._classify(tracks, drawn))
        asked = self._arrivals.draw(fold) if self._arrivals else None
        variants = self._variants(self._train(fold.training))
        subset = Subset.of(tracks, drawn, self._run.seed)
        for label, variant in variants.items():
            predictor = Predictor.of(variant.model, tracks)
            if self._arrivals and asked:
                self._arrivals.add(label, predictor, asked)
            self._outcomes[label].extend(_score(predictor, drawn, self._water, variant.mpc))
            # The MPC correction changes only the served path.
            if not variant.mpc:
                self._distributions[label].append(measure_distribution(predictor, subset, self._run.seed))

        shown = self._random.permutation(at_most(under_way, SAMPLE_CASES, self._random))
        self._sample = _Sample(tracks, drawn.cases[shown], variants)

    def scores(self) -> pl.DataFrame:
        errors = summarise(pl.concat(self._kinds), self._outcomes, self._candidates.timing, self._run.seed)
        distributions = summarise_distributions(self._distributions)
        return errors.join(distributions, on=["model", "by", "group"], how="left", maintain_order="left")

    def sample_of_best(self, scores: pl.DataFrame) -> Prediction:
        """Cases of the last fold, forecast by the model with the lowest mean error for ships under way."""
        assert self._sample is not None, "no fold has been scored"
        tracks, cases, variants = self._sample
        under_way = scores.filter(by="state", group=STATES[UNDER_WAY])
        best = variants[under_way.sort("error_m", maintain_order=True)["model"][0]]
        last_cutoff_s = float(cases.cutoff_s.max())
        return Predictor.of(best.model, tracks).prediction(cases, last_cutoff_s, repeated=True, mpc=best.mpc)

    def _classify(self, tracks: Tracks, drawn: CasesWithTruth) -> pl.DataFrame:
        rows = drawn.cases.row
        kinds = classify(build_history(tracks, rows, self._candidates.timing), drawn.truth_m)
        return kinds.with_columns(voyage=tracks.track[rows] + len(self._kinds) * _VOYAGES_PER_FOLD)

    def _train(self, training: Tracks | None) -> dict[str, Model]:
        """Every model by its label. Those that were given by name are trained on these tracks."""
        models = {label: self._candidates.model(label) for label in self._candidates.by_label}
        if training is None:
            return models
        names = list(self._candidates.settings)
        results = parallel_map(
            functools.partial(_timed_fit, training, self._run), [models[name] for name in names]
        )
        for name, (model, elapsed_s) in zip(names, results, strict=True):
            models[name] = model
            self.training_s[name] += elapsed_s
        return models

    def _variants(self, models: dict[str, Model]) -> dict[str, _Variant]:
        variants = {}
        for label, model in models.items():
            variants[label] = _Variant(model, mpc=0)
            if self._mpc and label != BASELINE:
                variants[f"{label}+mpc"] = _Variant(model, self._mpc)
        return variants


def _timed_fit(training: Tracks, run: Run, untrained: Model) -> tuple[Model, float]:
    started_s = time.perf_counter()
    model = fit(untrained, training, run)
    return model, time.perf_counter() - started_s


def _score(predictor: Predictor, drawn: CasesWithTruth, water: UsedWater, mpc: int) -> Iterator[Outcome]:
    done = 0
    for history, forecast in predictor.batches(drawn.cases, mpc):
        truth_m = drawn.truth_m[done : done + len(forecast)]
        yield measure(forecast, truth_m, water.missed(history.frames, forecast.path_m))
        done += len(forecast)
