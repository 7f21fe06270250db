"""The usual metrics of trajectory forecasting: ADE, FDE, RMSE, the best of K samples, and the CRPS."""

from dataclasses import dataclass

import numpy as np

from wakecast.core.arrays import Floats, Rows, length
from wakecast.core.history import UNDER_WAY
from wakecast.evaluation.cases import CasesWithTruth
from wakecast.pipeline.predictor import Predictor
from wakecast.pipeline.regions.drawing import draw_batches

DEFAULT_SAMPLES = 20
# The CRPS compares samples with each other, so it takes two.
MIN_SAMPLES = 2
MAX_SAMPLES = 1000
METRICS = ("ade_m", "fde_m", "rmse_m", "min_ade_m", "min_fde_m", "crps_m")


@dataclass(frozen=True)
class SampleErrors(Rows):
    """Each array is [case, step], and scores a forecast that ends at that step. NaN if nothing was drawn."""

    min_ade_m: Floats
    min_fde_m: Floats
    crps_m: Floats

    @classmethod
    def missing(cls, drawn: CasesWithTruth) -> SampleErrors:
        return cls(*np.full((3, *drawn.truth_m.shape[:2]), np.nan))


def deviation_of(metric: str) -> str:
    """The name of the column with a metric's standard deviation over seeds."""
    return metric.removesuffix("_m") + "_sd_m"


def pooled_m(metric: str, by_case_m: Floats) -> float:
    """One of `METRICS` over many cases. The RMSE takes its root last."""
    if metric == "rmse_m":
        return float(np.sqrt(np.mean(by_case_m**2)))
    return float(np.mean(by_case_m))


def measure_samples(predictor: Predictor, drawn: CasesWithTruth, count: int, seed: int) -> SampleErrors:
    """For every case under way, with the sampler that users get."""
    errors = SampleErrors.missing(drawn)
    under_way = np.flatnonzero(predictor.builder.tracks.state[drawn.cases.row] == UNDER_WAY)
    leads_s = predictor.model.timing.leads_s
    for batch in draw_batches(predictor, drawn.cases[under_way], count, leads_s, seed):
        rows = under_way[batch.rows]
        for name, part in vars(sample_errors(batch.paths_m, drawn.truth_m[rows])).items():
            getattr(errors, name)[rows] = part
    return errors


def sample_errors(paths_m: Floats, truth_m: Floats) -> SampleErrors:
    """From paths [case, sample, step, 2]. The best ADE and the best FDE may be those of different samples."""
    offsets_m = paths_m - truth_m[:, None]
    error_m = length(offsets_m)
    return SampleErrors(
        min_ade_m=mean_so_far(error_m).min(axis=1),
        min_fde_m=error_m.min(axis=1),
        crps_m=mean_so_far(_crps_m(offsets_m).mean(axis=-1)),
    )


def mean_so_far(by_step: Floats) -> Floats:
    """At each step of the last axis, the mean up to and including it."""
    return by_step.cumsum(axis=-1) / np.arange(1, by_step.shape[-1] + 1)


def _crps_m(offsets_m: Floats) -> Floats:
    """E|X - truth| - E|X - X'| / 2 over axis 1, where X and X' are two different samples."""
    count = offsets_m.shape[1]
    # Among sorted samples, each is added once for each below it, and subtracted once for each above it.
    weights = (2 * np.arange(count) - (count - 1)) / (count * (count - 1))
    half_apart_m = np.einsum("k,ck...->c...", weights, np.sort(offsets_m, axis=1))
    return np.abs(offsets_m).mean(axis=1) - half_apart_m
