"""From errors case by case to a table of means, with intervals."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Floats, Ints, length
from wakecast.core.clock import spell_duration
from wakecast.core.forecast import Branches, Forecast
from wakecast.core.history import STATES, UNDER_WAY
from wakecast.core.timing import Timing
from wakecast.evaluation.displacement import METRICS, SampleErrors, deviation_of, mean_so_far, pooled_m
from wakecast.forecasters.registry import BASELINE

RESAMPLES = 1000
# With fewer voyages, resampling them says more about chance than about the model.
MIN_VOYAGES_FOR_INTERVAL = 5

_INTERVAL_QUANTILES = (0.025, 0.975)
# Two models with no error at all have a gain of 1.
_MIN_ERROR_M = 1e-6
_M2_PER_KM2 = 1e6


class Outcome(NamedTuple):
    """How one model did. Each array is [case, step]."""

    error_m: Floats
    inside: Bools
    area_km2: Floats
    off_water: Floats
    best_of_n_m: Floats  # the error of whichever of its routes came nearest, known only afterwards
    # These score a forecast that ends at the step.
    ade_m: Floats
    rmse_m: Floats
    min_ade_m: Floats
    min_fde_m: Floats
    crps_m: Floats

    def metrics_at_end(self) -> dict[str, Floats]:
        """Each case's value of each of `METRICS`, at the last step."""
        arrays = self._asdict() | {"fde_m": self.error_m}
        return {name: arrays[name][:, -1] for name in METRICS}


def measure(forecast: Forecast, truth_m: Floats, off_water: Floats, samples: SampleErrors) -> Outcome:
    major_m, minor_m, _ = forecast.ellipses()
    error_m = length(forecast.path_m - truth_m)
    return Outcome(
        error_m=error_m,
        inside=forecast.reach(truth_m) <= 1,
        area_km2=np.pi * major_m * minor_m / _M2_PER_KM2,
        off_water=off_water,
        best_of_n_m=_best_of_n_m(forecast.branches, truth_m, error_m),
        ade_m=mean_so_far(error_m),
        rmse_m=np.sqrt(mean_so_far(error_m**2)),
        **vars(samples),
    )


def _best_of_n_m(branches: Branches | None, truth_m: Floats, error_m: Floats) -> Floats:
    if not branches:
        return error_m
    exists = branches.probability[..., None] > 0
    branch_errors_m = np.where(exists, length(branches.path_m - truth_m[:, None]), np.inf)
    errors_m = np.concatenate([error_m[:, None], branch_errors_m], axis=1)
    best_route = errors_m.sum(axis=2).argmin(axis=1)
    return errors_m[np.arange(len(errors_m)), best_route]


def concatenate(parts: Sequence[Outcome]) -> Outcome:
    return Outcome._make(np.concatenate(arrays) for arrays in zip(*parts, strict=True))


def summarise(
    kinds: pl.DataFrame, outcomes: Mapping[str, Mapping[int, Outcome]], timing: Timing, seed: int
) -> pl.DataFrame:
    """One row per model and group of cases. `kinds` labels the cases, and names the `voyage` of each.

    A model has an outcome for each seed. Its figures are the means of theirs.
    """
    rows = []
    for by, cases, steps_by_group in _groups(kinds, timing):
        voyages, voyage = np.unique(kinds["voyage"].to_numpy()[cases], return_inverse=True)
        # The same draws for every model make the interval of the gain a paired one.
        draws = resample_voyages(len(voyages), seed)
        of_cases = {model: _take(by_seed.values(), cases) for model, by_seed in outcomes.items()}
        for group, steps in steps_by_group.items():
            of_group = {model: _take(by_seed, np.s_[:, steps]) for model, by_seed in of_cases.items()}
            baseline_m = means(_case_errors_m(of_group[BASELINE]), voyage, draws)
            labels = {"by": by, "group": group, "cases": len(voyage), "voyages": len(voyages)}
            for model, by_seed in of_group.items():
                error_m = means(_case_errors_m(by_seed), voyage, draws)
                figures = _figures(by_seed, error_m, baseline_m) | _metrics(by_seed)
                rows.append({"model": model, **labels, **figures})
    return pl.DataFrame(rows).fill_nan(None)


def _take(by_seed: Iterable[Outcome], index: Bools | tuple[slice, slice]) -> list[Outcome]:
    return [Outcome._make(array[index] for array in outcome) for outcome in by_seed]


def _case_errors_m(by_seed: Sequence[Outcome]) -> Floats:
    return np.mean([outcome.error_m.mean(axis=1) for outcome in by_seed], axis=0)


def _metrics(by_seed: Sequence[Outcome]) -> dict[str, float]:
    """The field's metrics at the outcomes' last step: their mean and standard deviation over the seeds."""
    by_case = [outcome.metrics_at_end() for outcome in by_seed]
    values = {name: [pooled_m(name, metrics[name]) for metrics in by_case] for name in METRICS}
    averages = {name: float(np.mean(values[name])) for name in METRICS}
    deviations = {
        deviation_of(name): float(np.std(values[name], ddof=1)) if len(by_seed) > 1 else np.nan
        for name in METRICS
    }
    return {**averages, "seeds": len(by_seed), **deviations}


def _figures(
    by_seed: Sequence[Outcome], resampled_m: Floats, baseline_resampled_m: Floats
) -> dict[str, float]:
    gains = np.maximum(baseline_resampled_m, _MIN_ERROR_M) / np.maximum(resampled_m, _MIN_ERROR_M)
    error_m, error_low_m, error_high_m = _with_interval(resampled_m)
    gain, gain_low, gain_high = _with_interval(gains)
    return {
        "error_m": error_m,
        "error_low_m": error_low_m,
        "error_high_m": error_high_m,
        "gain": gain,
        "gain_low": gain_low,
        "gain_high": gain_high,
        "coverage": float(np.mean([outcome.inside for outcome in by_seed])),
        "area_km2": float(np.mean([outcome.area_km2 for outcome in by_seed])),
        "off_water": float(np.mean([outcome.off_water for outcome in by_seed])),
        "best_of_n_m": float(np.mean([outcome.best_of_n_m for outcome in by_seed])),
    }


def resample_voyages(count: int, seed: int) -> Floats:
    """How often each voyage is in each resample. The first row is the data as it is."""
    resamples = RESAMPLES if count >= MIN_VOYAGES_FOR_INTERVAL else 0
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), resamples)
    return np.vstack([np.ones(count), draws])


def means(values: Floats, voyage: Ints, draws: Floats) -> Floats:
    """The mean of the cases' values in each resample of voyages."""
    return draws @ np.bincount(voyage, values) / (draws @ np.bincount(voyage))


def _with_interval(resampled: Floats) -> tuple[float, float, float]:
    """The value for the data as it is, and the ends of its interval: NaN if there are no resamples."""
    value = float(resampled[0])
    if len(resampled) == 1:
        return value, np.nan, np.nan
    low, high = np.quantile(resampled[1:], _INTERVAL_QUANTILES)
    return value, float(low), float(high)


def _groups(kinds: pl.DataFrame, timing: Timing) -> Iterator[tuple[str, Bools, dict[str, slice]]]:
    """Sets of cases, each with the steps to average over. Only `state` has ships not under way."""
    under_way = kinds["state"] == STATES[UNDER_WAY]
    for by in ("state", "motion", "ship type"):
        among = under_way | (by == "state")
        for group in kinds[by].filter(among).unique().sort():
            yield by, (among & (kinds[by] == group)).to_numpy(), {group: slice(None)}
    leads = {spell_duration(lead_s): slice(step, step + 1) for step, lead_s in enumerate(timing.leads_s)}
    yield "lead", under_way.to_numpy(), leads
