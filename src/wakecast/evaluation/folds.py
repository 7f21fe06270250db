"""What each fold of a comparison trains on, and which reports it may score."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Bools, Ints
from wakecast.core.clock import spell_duration, spell_moment
from wakecast.core.errors import SettingError
from wakecast.evaluation.candidates import Candidates
from wakecast.evaluation.cases import timing_for_sparse
from wakecast.forecasters import registry
from wakecast.tracks.splits import Fold, make_folds
from wakecast.tracks.tracks import Tracks


class FoldTracks(NamedTuple):
    training: Tracks | None  # None when every model is trained already
    scored: Tracks
    allowed: Bools  # the reports of `scored` that a case may start from


def plan_folds(
    tracks: Tracks, candidates: Candidates, split: str, folds: int, seed: int
) -> tuple[Iterable[FoldTracks], str]:
    """The folds, made one at a time, and a sentence that describes them."""
    if candidates.records and split == "ship":
        raise SettingError("a trained model cannot be split by ship: give the model's name, to train it here")
    plan = make_folds(tracks.time_s, tracks.mmsi, split, folds, seed)
    is_all_trained = candidates.records and candidates.settings.keys() <= {registry.BASELINE}
    if is_all_trained and folds == 1:
        whole = FoldTracks(training=None, scored=tracks, allowed=outside_training(tracks, candidates))
        return [whole], "Scored outside the period of training."
    return (_tracks_of_fold(tracks, fold, candidates) for fold in plan), f"{_describe(plan)}."


def scoring_only(folds: Iterable[FoldTracks], mmsi: Ints) -> Iterable[FoldTracks]:
    """The same folds, with cases from these ships alone."""
    ships = np.unique(mmsi)
    return (fold._replace(allowed=fold.allowed & np.isin(fold.scored.mmsi, ships)) for fold in folds)


def why_no_cases(tracks: Tracks, candidates: Candidates) -> str:
    horizon = spell_duration(candidates.timing.horizon_s)
    reason = f"nothing to score: no ship is under way and tracked for {horizon}"
    if timing_for_sparse(tracks, candidates.timing):
        return f"nothing to score: reports are too far apart to check {horizon} ahead. Set no horizon or step"
    if outside_training(tracks, candidates).all():
        return f"{reason} in the part of these reports that is scored"
    start = spell_moment(min(record.start_s for record in candidates.records))
    end = spell_moment(max(record.end_s for record in candidates.records))
    return f"{reason} outside the period that the model trained on, {start} to {end}"


def _tracks_of_fold(tracks: Tracks, fold: Fold, candidates: Candidates) -> FoldTracks:
    is_held_out = np.isin(tracks.mmsi, [] if fold.held_out is None else fold.held_out)
    earlier = tracks.select((tracks.time_s < fold.start_s) & ~is_held_out)
    # Only a history's worth of earlier reports, or a held-out ship's old trips would reach the memory.
    scored = tracks.select(tracks.time_s >= fold.start_s - candidates.timing.history_s)
    allowed = (scored.time_s >= fold.start_s) & (scored.time_s < fold.end_s)
    allowed &= outside_training(scored, candidates)
    if fold.held_out is not None:
        allowed &= np.isin(scored.mmsi, fold.held_out)
    return FoldTracks(training=earlier, scored=scored, allowed=allowed)


def outside_training(tracks: Tracks, candidates: Candidates, ahead_s: float | None = None) -> Bools:
    """Reports whose next horizon, or `ahead_s`, lies outside the period of every model trained already."""
    outside = np.ones(len(tracks), bool)
    horizon_end_s = tracks.time_s + (ahead_s or candidates.timing.horizon_s)
    for record in candidates.records:
        outside &= (tracks.time_s > record.end_s) | (horizon_end_s < record.start_s)
    return outside


def _describe(plan: Sequence[Fold]) -> str:
    start = spell_moment(plan[0].start_s)
    if plan[0].held_out is not None:
        folds = f", in {len(plan)} folds" if len(plan) > 1 else ""
        return f"Trained on reports before {start}; scored after it, on ships left out of training{folds}"
    if len(plan) > 1:
        return f"Scored on {len(plan)} periods from {start}, each after training on all reports before it"
    return f"Trained on reports before {start}; scored on those after"
