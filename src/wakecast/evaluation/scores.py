"""From errors case by case to a table of means, with intervals."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Floats, Ints, length
from wakecast.core.clock import spell_duration
from wakecast.core.forecast import Forecast
from wakecast.core.history import STATES, UNDER_WAY
from wakecast.core.timing import Timing
from wakecast.forecasters.registry import BASELINE

RESAMPLES = 1000
# With fewer voyages, resampling them says more about luck than about the model.
MIN_VOYAGES_FOR_INTERVAL = 5


class Outcome(NamedTuple):
    """[case, step]"""

    error_m: Floats
    inside: Bools
    area_km2: Floats
    off_water: Bools
    best_of_n_m: Floats  # the error of whichever of its routes came nearest, which only hindsight can choose


def measure(forecast: Forecast, truth_m: Floats, off_water: Bools) -> Outcome:
    major_m, minor_m, _ = forecast.ellipses()
    error_m = best_m = length(forecast.path_m - truth_m)
    if forecast.branches:
        others_m = np.where(
            forecast.branches.probability[..., None] > 0,
            length(forecast.branches.path_m - truth_m[:, None]),
            np.inf,
        )
        errors_m = np.concatenate([error_m[:, None], others_m], axis=1)
        best_m = errors_m[np.arange(len(errors_m)), errors_m.sum(axis=2).argmin(axis=1)]
    return Outcome(error_m, forecast.reach(truth_m) <= 1, np.pi * major_m * minor_m / 1e6, off_water, best_m)


def summarise(
    kinds: pl.DataFrame, parts: Mapping[str, list[Outcome]], timing: Timing, seed: int
) -> pl.DataFrame:
    """One row per model and group of cases. `kinds` labels the cases, and names the `voyage` of each."""
    outcomes = {name: Outcome(*map(np.concatenate, zip(*own, strict=True))) for name, own in parts.items()}
    rows = []
    for by, cases, groups in _groups(kinds, timing):
        voyage = np.unique(kinds["voyage"].to_numpy()[cases], return_inverse=True)[1]
        draws = resample_voyages(voyage.max() + 1, seed)
        own = {name: Outcome._make(part[cases] for part in outcome) for name, outcome in outcomes.items()}
        for group, steps in groups.items():
            # The same draws for every model make the interval of the gain a paired one.
            errors_m = {
                name: means(outcome.error_m[:, steps].mean(1), voyage, draws) for name, outcome in own.items()
            }
            for name, outcome in own.items():
                gain = np.maximum(errors_m[BASELINE], 1e-6) / np.maximum(errors_m[name], 1e-6)
                rows.append(
                    {"model": name, "by": by, "group": group, "cases": len(voyage), "voyages": draws.shape[1]}
                    | dict(
                        zip(
                            ("error_m", "error_low_m", "error_high_m"),
                            _with_interval(errors_m[name]),
                            strict=True,
                        )
                    )
                    | dict(zip(("gain", "gain_low", "gain_high"), _with_interval(gain), strict=True))
                    | {
                        "coverage": outcome.inside[:, steps].mean(),
                        "area_km2": outcome.area_km2[:, steps].mean(),
                        "off_water": outcome.off_water[:, steps].mean(),
                        "best_of_n_m": outcome.best_of_n_m[:, steps].mean(),
                    }
                )
    return pl.DataFrame(rows).fill_nan(None)


def resample_voyages(count: int, seed: int) -> Floats:
    """How often each voyage is in each resample. The first row is the data as it is."""
    resamples = RESAMPLES if count >= MIN_VOYAGES_FOR_INTERVAL else 0
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), resamples)
    return np.vstack([np.ones(count), draws])


def means(values: Floats, voyage: Ints, draws: Floats) -> Floats:
    return draws @ np.bincount(voyage, values) / (draws @ np.bincount(voyage))


def _with_interval(resampled: Floats) -> tuple[float, float, float]:
    low, high = np.quantile(resampled[1:], [0.025, 0.975]) if len(resampled) > 1 else (np.nan, np.nan)
    return float(resampled[0]), float(low), float(high)


def _groups(kinds: pl.DataFrame, timing: Timing) -> Iterator[tuple[str, Bools, dict[str, slice]]]:
    """Sets of cases, each with the steps to average over. Only `state` has ships not under way."""
    under_way = kinds["state"] == STATES[UNDER_WAY]
    for by in ("state", "motion", "ship type"):
        among = under_way | (by == "state")
        for group in kinds[by].filter(among).unique().sort():
            yield by, (among & (kinds[by] == group)).to_numpy(), {group: slice(None)}
    leads = {spell_duration(lead_s): slice(step, step + 1) for step, lead_s in enumerate(timing.leads_s)}
    yield "lead", under_way.to_numpy(), leads
