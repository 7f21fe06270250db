"""Choosing the cases to learn from, and keeping them apart from the cases to validate and test on."""

import itertools
from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints
from wakecast.core.errors import require_choice, require_count
from wakecast.tracks.tracks import Tracks

TEST_SHARE = 0.2
SPLITS = ("time", "ship")
MAX_FOLDS = 20

# The share of the reports that several folds by time score between them.
_FOLDED_TEST_SHARE = 0.5
# A single fold by ship holds out one of this many groups.
_SHIP_GROUPS = 3
# Ships that report every few seconds would otherwise drown out the rest.
_MIN_SPACING_S = 30.0
# With fewer, chance would spoil a calibration more than reusing the validation cases does.
_MIN_VOYAGES_PER_HALF = 20


class Split(NamedTuple):
    """Rows to forecast from. Nothing that is learned from `training` may use a report from `at_s` on."""

    training: Ints
    validation: Ints
    at_s: float


def learnable_rows(tracks: Tracks, among: Bools, step_s: float) -> Ints:
    """Reports, evenly spread in time, that at least one step of truth follows."""
    rows = np.flatnonzero(among & tracks.usable & ~tracks.stray)
    rows = rows[tracks.remaining_s(rows) >= step_s]
    slot = tracks.time_s[rows] // min(_MIN_SPACING_S, step_s)
    # The last of each slot: the first would favour reports that end a silence.
    is_last = (np.diff(slot, append=np.inf) != 0) | (np.diff(tracks.track[rows], append=-1) != 0)
    return rows[is_last]


def split_by_time(tracks: Tracks, rows: Ints, horizon_s: float, share: float) -> Split:
    """The newest cases validate: enough of them to include some with a whole horizon of truth."""
    time_s = tracks.time_s[rows]
    whole = tracks.remaining_s(rows) >= horizon_s
    at_s = float(np.quantile(time_s[whole], 1 - share)) if whole.any() else np.inf
    return Split(rows[time_s < at_s], rows[time_s >= at_s], at_s)


def halve_by_voyage(tracks: Tracks, rows: Ints) -> tuple[Ints, Ints]:
    """Two halves that share no voyage. With too few voyages for that, each half is all of the rows."""
    _, voyage, case_counts = np.unique(tracks.track[rows], return_inverse=True, return_counts=True)
    if len(case_counts) < 2 * _MIN_VOYAGES_PER_HALF:
        return rows, rows
    # Dealt out in turn from the longest, so that both halves get a like share of the long ones.
    rank = np.argsort(np.argsort(-case_counts, kind="stable"))
    is_first = rank[voyage] % 2 == 1
    return rows[is_first], rows[~is_first]


def at_most(rows: Ints, count: int, random: np.random.Generator) -> Ints:
    """All rows, or a sorted random sample of `count` if there are more."""
    return rows if len(rows) <= count else np.sort(random.choice(rows, count, replace=False))


class Fold(NamedTuple):
    """Train on every report before `start_s`, except the held-out ships'. Score from then until `end_s`."""

    start_s: float
    end_s: float
    held_out: Ints | None = None  # if given, only these ships are scored


def make_folds(time_s: Floats, mmsi: Ints, split: str, folds: int, seed: int) -> list[Fold]:
    """Every fold is scored on a later period than it trains on, also when it holds out ships.

    By time, one fold scores the last fifth of the reports; several share the last half, each training on
    all that came before it. By ship, the last fifth is scored, for a third of the ships or for each of
    `folds` groups in turn.
    """
    require_choice("split", split, SPLITS)
    require_count("folds", folds, 1, MAX_FOLDS)
    if split == "ship":
        return _folds_by_ship(time_s, mmsi, folds, seed)
    return _folds_by_time(time_s, folds)


def _folds_by_ship(time_s: Floats, mmsi: Ints, folds: int, seed: int) -> list[Fold]:
    start_s = float(np.quantile(time_s, 1 - TEST_SHARE))
    ships = np.random.default_rng(seed).permutation(np.unique(mmsi[time_s >= start_s]))
    groups = np.array_split(ships, _SHIP_GROUPS if folds == 1 else folds)
    return [Fold(start_s, np.inf, held_out=group) for group in groups[:folds]]


def _folds_by_time(time_s: Floats, folds: int) -> list[Fold]:
    test_share = TEST_SHARE if folds == 1 else _FOLDED_TEST_SHARE
    starts_s = np.quantile(time_s, np.linspace(1 - test_share, 1, folds, endpoint=False))
    return [Fold(start_s, end_s) for start_s, end_s in itertools.pairwise([*starts_s.tolist(), np.inf])]
