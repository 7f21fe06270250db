"""Trains and scores every model of a comparison, fold by fold."""

import functools
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from wakecast.core.history import STATES, UNDER_WAY
from wakecast.evaluation.arrival_scoreboard import ArrivalScoreboard
from wakecast.evaluation.candidates import Candidates
from wakecast.evaluation.cases import CasesWithTruth, classify, draw_cases
from wakecast.evaluation.details import (
    LABEL_COLUMNS,
    case_table,
    labelled_losses,
    mean_over_seeds,
    model_table,
)
from wakecast.evaluation.displacement import METRICS, SampleErrors, measure_samples
from wakecast.evaluation.distribution_scores import (
    DistributionOutcome,
    Subset,
    measure_distribution,
    summarise_distributions,
)
from wakecast.evaluation.folds import FoldTracks
from wakecast.evaluation.scores import Outcome, concatenate, measure, summarise
from wakecast.evaluation.water import UsedWater
from wakecast.forecasters.registry import BASELINE
from wakecast.parallel.workers import parallel_map
from wakecast.pipeline.fitting import SideModel, fit
from wakecast.pipeline.long_range import predictor_for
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
        self,
        tracks: Tracks,
        candidates: Candidates,
        runs: Sequence[Run],
        mpc: int,
        samples: int,
        arrivals: ArrivalScoreboard | None,
    ) -> None:
        """There is a run for each seed. The first also chooses the cases and the samples for all."""
        self.training_s: dict[str, float] = defaultdict(float)
        self.models = model_table({})
        self._candidates = candidates
        self._runs = runs
        self._seed = runs[0].seed
        self._mpc = mpc
        self._samples = samples
        self._arrivals = arrivals
        self._water = UsedWater(tracks)
        self._random = np.random.default_rng(self._seed)
        self._kinds: list[pl.DataFrame] = []
        self._losses: list[pl.DataFrame] = []
        # By label and seed, and by seed and label.
        self._outcomes: dict[str, dict[int, list[Outcome]]] = defaultdict(lambda: defaultdict(list))
        self._distributions: dict[int, dict[str, list[DistributionOutcome]]] = defaultdict(
            lambda: defaultdict(list)
        )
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
        first_run, *other_runs = self._runs
        variants = self._add_run(fold, drawn, first_run, list(self._candidates.by_label))
        self.models = model_table({label: variant.model for label, variant in variants.items()})
        if self._arrivals and asked:
            for label, variant in variants.items():
                if label in self._arrivals.models:
                    self._arrivals.add(label, Predictor.of(variant.model, tracks), asked)
        for run in other_runs:
            self._add_run(fold, drawn, run, self._candidates.learners)

        shown = self._random.permutation(at_most(under_way, SAMPLE_CASES, self._random))
        self._sample = _Sample(tracks, drawn.cases[shown], variants)

    def scores_and_cases(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        kinds = pl.concat(self._kinds)
        outcomes = {
            label: {seed: concatenate(parts) for seed, parts in by_seed.items()}
            for label, by_seed in self._outcomes.items()
        }
        keys = ["model", "by", "group"]
        errors = summarise(kinds, outcomes, self._candidates.timing, self._seed)
        distributions = [summarise_distributions(parts) for parts in self._distributions.values()]
        scores = errors.join(mean_over_seeds(distributions, keys), keys, "left", maintain_order="left")
        # Columns keep the places that they were released in.
        later = errors.columns[errors.columns.index(METRICS[0]) :]
        scores = scores.select(pl.exclude(later), *later)
        return self._labelled(scores), self._labelled(case_table(kinds, outcomes))

    def losses(self) -> pl.DataFrame:
        return pl.concat(self._losses)

    def sample_of_best(self, scores: pl.DataFrame) -> Prediction:
        """Cases of the last fold, forecast by the model with the lowest mean error for ships under way."""
        assert self._sample is not None, "no fold has been scored"
        tracks, cases, variants = self._sample
        under_way = scores.filter(by="state", group=STATES[UNDER_WAY])
        best = variants[under_way.sort("error_m", maintain_order=True)["model"][0]]
        last_cutoff_s = float(cases.cutoff_s.max())
        return predictor_for(best.model, tracks).prediction(cases, last_cutoff_s, repeated=True, mpc=best.mpc)

    def _add_run(
        self, fold: FoldTracks, drawn: CasesWithTruth, run: Run, labels: Sequence[str]
    ) -> dict[str, _Variant]:
        """Train and score these models with one seed."""
        models = self._train(fold.training, run, labels)
        for label, model in models.items():
            self._losses.append(labelled_losses(model, label, _seed_of(model, run), len(self._kinds)))
        variants = self._variants(models)
        subset = Subset.of(fold.scored, drawn, self._seed)
        for label, (model, mpc) in variants.items():
            predictor = predictor_for(model, fold.scored)
            # The MPC correction changes only the served path.
            samples = SampleErrors.missing(drawn)
            if not mpc:
                samples = measure_samples(predictor, drawn, self._samples, self._seed)
                distribution = measure_distribution(predictor, subset, self._seed)
                self._distributions[run.seed][label].append(distribution)
            outcomes = _score(predictor, drawn, self._water, mpc, samples)
            self._outcomes[label][_seed_of(model, run)].extend(outcomes)
        return variants

    def _labelled(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.join(self.models.select("model", *LABEL_COLUMNS), "model", maintain_order="left")

    def _classify(self, tracks: Tracks, drawn: CasesWithTruth) -> pl.DataFrame:
        rows = drawn.cases.row
        kinds = classify(build_history(tracks, rows, self._candidates.timing), drawn.truth_m)
        reports = tracks.reports[rows].select("mmsi", pl.col("time").alias("issued"), "lat", "lon")
        folds_done = len(self._kinds)
        voyage = tracks.track[rows] + folds_done * _VOYAGES_PER_FOLD
        return reports.hstack(kinds).with_columns(voyage=voyage, fold=pl.lit(folds_done + 1, pl.Int64))

    def _train(self, training: Tracks | None, run: Run, labels: Sequence[str]) -> dict[str, Model]:
        """These models by their labels. Those that were given by name are trained on these tracks."""
        models = {label: self._candidates.model(label) for label in labels}
        if training is None:
            return models
        names = [name for name in self._candidates.settings if name in labels]
        side_models = SideModel.ARRIVALS if self._arrivals else SideModel.NONE
        train = functools.partial(_timed_fit, training, run, side_models)
        results = parallel_map(train, [models[name] for name in names])
        for name, (model, elapsed_s) in zip(names, results, strict=True):
            models[name] = model
            seeds = len(self._runs) if name in self._candidates.learners else 1
            self.training_s[name] += elapsed_s / seeds
        return models

    def _variants(self, models: dict[str, Model]) -> dict[str, _Variant]:
        variants = {}
        for label, model in models.items():
            variants[label] = _Variant(model, mpc=0)
            if self._mpc and label != BASELINE:
                variants[f"{label}+mpc"] = _Variant(model, self._mpc)
        return variants


def _timed_fit(training: Tracks, run: Run, side_models: SideModel, untrained: Model) -> tuple[Model, float]:
    started_s = time.perf_counter()
    model = fit(untrained, training, run, side_models=side_models)
    return model, time.perf_counter() - started_s


def _seed_of(model: Model, run: Run) -> int:
    """A model that was given trained has its own."""
    return model.record.seed if model.record else run.seed


def _score(
    predictor: Predictor, drawn: CasesWithTruth, water: UsedWater, mpc: int, samples: SampleErrors
) -> Iterator[Outcome]:
    done = 0
    for history, forecast in predictor.batches(drawn.cases, mpc):
        rows = slice(done, done + len(forecast))
        off_water = water.missed(history.frames, forecast.path_m)
        yield measure(forecast, drawn.truth_m[rows], off_water, samples[rows])
        done += len(forecast)
