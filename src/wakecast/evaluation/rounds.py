"""What each round of a comparison trains on, and which reports it may score."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Bools
from wakecast.core.clock import spell_duration, spell_moment
from wakecast.core.errors import SettingError
from wakecast.evaluation.lineup import Lineup
from wakecast.forecasters import registry
from wakecast.tracks.splits import Fold, make_folds
from wakecast.tracks.tracks import Tracks


class Round(NamedTuple):
    training: Tracks | None  # None when every model is trained already
    scored: Tracks
    allowed: Bools


def plan_rounds(
    tracks: Tracks, lineup: Lineup, split: str, folds: int, seed: int
) -> tuple[Iterable[Round], str]:
    """The rounds, and a sentence that describes them."""
    if lineup.records and split == "ship":
        raise SettingError("a trained model cannot be split by ship: give the model's name, to train it here")
    plan = make_folds(tracks.time_s, tracks.mmsi, split, folds, seed)
    if lineup.records and folds == 1 and lineup.settings.keys() <= {registry.BASELINE}:
        return [Round(None, tracks, _untouched(tracks, lineup))], "Scored outside the period of training."
    return (_round(tracks, fold, lineup) for fold in plan), f"{_describe(plan)}."


def why_no_cases(tracks: Tracks, lineup: Lineup) -> str:
    reason = (
        f"nothing to score: no ship is under way and tracked for {spell_duration(lineup.timing.horizon_s)}"
    )
    if _untouched(tracks, lineup).all():
        return f"{reason} in the part of these reports that is scored"
    start = spell_moment(min(record.start_s for record in lineup.records))
    end = spell_moment(max(record.end_s for record in lineup.records))
    return f"{reason} outside the period that the model trained on, {start} to {end}"


def _round(tracks: Tracks, fold: Fold, lineup: Lineup) -> Round:
    is_held_out = np.isin(tracks.mmsi, [] if fold.held_out is None else fold.held_out)
    earlier = tracks.select((tracks.time_s < fold.start_s) & ~is_held_out)
    # Only a history's worth of earlier reports, or a held-out ship's old trips would reach the memory.
    scored = tracks.select(tracks.time_s >= fold.start_s - lineup.timing.history_s)
    allowed = (scored.time_s >= fold.start_s) & (scored.time_s < fold.end_s) & _untouched(scored, lineup)
    if fold.held_out is not None:
        allowed &= np.isin(scored.mmsi, fold.held_out)
    return Round(earlier, scored, allowed)


def _untouched(tracks: Tracks, lineup: Lineup) -> Bools:
    """Reports whose next horizon lies outside the period of every model that is trained already."""
    outside = np.ones(len(tracks), bool)
    for record in lineup.records:
        outside &= (tracks.time_s > record.end_s) | (tracks.time_s + lineup.timing.horizon_s < record.start_s)
    return outside


def _describe(plan: Sequence[Fold]) -> str:
    start = spell_moment(plan[0].start_s)
    if plan[0].held_out is not None:
        folds = f", in {len(plan)} folds" * (len(plan) > 1)
        return f"Trained on reports before {start}; scored after it, on ships left out of training{folds}"
    if len(plan) > 1:
        return f"Scored on {len(plan)} periods from {start}, each after training on all reports before it"
    return f"Trained on reports before {start}; scored on those after"
