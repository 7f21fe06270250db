"""Scores of a model's whole distribution: its sampled paths, its regions, and who it expects to leave."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
import shapely

from wakecast.core.arrays import Bools, Floats, length
from wakecast.core.geodesy import wrap_180
from wakecast.core.history import STATES, STOPPED, UNDER_WAY
from wakecast.evaluation.cases import CasesWithTruth
from wakecast.leaving.hazard import LEFT_M
from wakecast.pipeline.predictor import Predictor
from wakecast.pipeline.regions.drawing import draw_batches
from wakecast.pipeline.regions.tables import region_table
from wakecast.tracks.splits import at_most
from wakecast.tracks.tracks import Tracks

PATHS_PER_CASE = 50
# Drawing paths and outlining regions cost far more than a forecast, so each fold scores only so many.
MAX_UNDER_WAY_CASES = 500
MAX_STOPPED_CASES = 3000
LEAVING_COLUMNS = ("leave_share", "leave_precision", "leave_skill")

_MOST_LEADS_FOR_LEAVING = 30
_LEAST_AREA_KM2 = 1e-3
_SCHEMA = {
    "model": pl.String,
    "by": pl.String,
    "group": pl.String,
    "sampled_cases": pl.Int64,
} | dict.fromkeys(("energy_m", "region_km2", "region_coverage", *LEAVING_COLUMNS), pl.Float64)


class Subset(NamedTuple):
    """The cases of one fold on which distributions are scored. Every model gets the same."""

    under_way: CasesWithTruth
    stopped: CasesWithTruth

    @classmethod
    def of(cls, tracks: Tracks, drawn: CasesWithTruth, seed: int) -> Subset:
        random = np.random.default_rng(seed)
        state = tracks.state[drawn.cases.row]
        return cls(
            under_way=drawn[at_most(np.flatnonzero(state == UNDER_WAY), MAX_UNDER_WAY_CASES, random)],
            stopped=drawn[at_most(np.flatnonzero(state == STOPPED), MAX_STOPPED_CASES, random)],
        )


class DistributionOutcome(NamedTuple):
    """How one model did, case by case."""

    # For ships under way, at the horizon:
    energy_m: Floats
    region_km2: Floats
    in_region: Bools
    # For stopped ships, within the horizon:
    leave_probability: Floats
    has_left: Bools


def measure_distribution(predictor: Predictor, subset: Subset, seed: int) -> DistributionOutcome:
    under_way = subset.under_way
    horizon_s = predictor.model.timing.leads_s[-1:]
    ends_m = predictor.draw(under_way.cases, PATHS_PER_CASE, horizon_s, seed)[:, :, 0]
    region_km2, in_region = _measure_regions(predictor, under_way)
    leave_probability, has_left = _measure_leaving(predictor, subset.stopped, seed)
    return DistributionOutcome(
        energy_m=energy_score_m(ends_m, under_way.truth_m[:, -1]),
        region_km2=region_km2,
        in_region=in_region,
        leave_probability=leave_probability,
        has_left=has_left,
    )


def summarise_distributions(parts: Mapping[str, Sequence[DistributionOutcome]]) -> pl.DataFrame:
    """For each model, a row for ships under way and one for stopped ships, labelled like other scores."""
    rows: list[dict[str, object]] = []
    for model, folds in parts.items():
        outcome = DistributionOutcome._make(np.concatenate(arrays) for arrays in zip(*folds, strict=True))
        labels = {"model": model, "by": "state"}
        rows.append({**labels, "group": STATES[UNDER_WAY], **_under_way_figures(outcome)})
        if len(outcome.has_left):
            rows.append({**labels, "group": STATES[STOPPED], **_leaving_figures(outcome)})
    return pl.DataFrame(rows, schema=_SCHEMA)


def energy_score_m(drawn_m: Floats, truth_m: Floats) -> Floats:
    """Each case's mean distance from a draw to the truth, less half that between two different draws."""
    count = drawn_m.shape[1]
    apart_m = length(drawn_m[:, :, None] - drawn_m[:, None]).sum(axis=(1, 2)) / (count * (count - 1))
    return length(drawn_m - truth_m[:, None]).mean(axis=1) - apart_m / 2


def average_precision(probability: Floats, happened: Bools) -> float:
    """For each event, the share of events among the cases that were thought at least as likely; averaged."""
    of_events = np.sort(probability[happened])
    events_as_likely = len(of_events) - np.searchsorted(of_events, of_events)
    cases_as_likely = len(probability) - np.searchsorted(np.sort(probability), of_events)
    return float(np.mean(events_as_likely / cases_as_likely))


def _measure_regions(predictor: Predictor, drawn: CasesWithTruth) -> tuple[Floats, Bools]:
    history, forecast = predictor.forecast(drawn.cases)
    last_step = np.array([len(history.timing.leads_s) - 1])
    regions = region_table(predictor, drawn.cases, history, forecast, last_step, land=None)
    lat, lon = history.frames.locate(drawn.truth_m[:, -1:])
    shapes = shapely.from_wkb(regions["geometry"].to_numpy())
    return regions["area_km2"].to_numpy(), shapely.contains_xy(shapes, wrap_180(lon[:, 0]), lat[:, 0])


def _measure_leaving(predictor: Predictor, drawn: CasesWithTruth, seed: int) -> tuple[Floats, Bools]:
    leads_s = predictor.model.timing.leads_s
    steps = np.unique(np.linspace(0, len(leads_s) - 1, _MOST_LEADS_FOR_LEAVING).round().astype(int))
    probability = np.zeros(len(drawn))
    for batch in draw_batches(predictor, drawn.cases, PATHS_PER_CASE, leads_s[steps], seed):
        probability[batch.rows] = _has_left(batch.paths_m).mean(axis=1)
    return probability, _has_left(drawn.truth_m[:, steps])


def _has_left(paths_m: Floats) -> Bools:
    return length(paths_m).max(axis=-1) > LEFT_M


def _under_way_figures(outcome: DistributionOutcome) -> dict[str, float]:
    return {
        "sampled_cases": len(outcome.energy_m),
        "energy_m": outcome.energy_m.mean(),
        # A plain mean would tell only of the few largest regions.
        "region_km2": np.exp(np.log(np.maximum(outcome.region_km2, _LEAST_AREA_KM2)).mean()),
        "region_coverage": outcome.in_region.mean(),
    }


def _leaving_figures(outcome: DistributionOutcome) -> dict[str, float]:
    has_left = outcome.has_left
    figures = {"sampled_cases": len(has_left), "leave_share": has_left.mean()}
    if has_left.all() or not has_left.any():
        return figures
    brier_score = np.mean((outcome.leave_probability - has_left) ** 2)
    return figures | {
        "leave_precision": average_precision(outcome.leave_probability, has_left),
        "leave_skill": 1 - brier_score / has_left.var(),
    }
