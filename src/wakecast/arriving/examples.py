"""Examples for the network: ships at past cut-offs, places laid at random, and which of them each reached."""

from collections.abc import Iterator

import numpy as np

from wakecast.arriving.asking import Traffic, in_batches
from wakecast.arriving.candidates import TRIPS
from wakecast.arriving.features import Evidence, gather_evidence, to_log_time
from wakecast.arriving.outlines import Outlines
from wakecast.arriving.random_places import RandomPlaces, Sites, lay_places
from wakecast.arriving.truth import true_arrivals_s
from wakecast.core.arrays import Arrays, Bools, Floats, Ints, run_bounds
from wakecast.tracks.splits import at_most
from wakecast.tracks.windows import Cases, cases_at, regular_cutoffs_s

_PAIRS_PER_CASE = 6
_CUTOFFS_EVERY_S = 420.0
_MAX_AGE_S = 600.0
_STOPPED_PER_MOVING = 0.25
# Most stopped ships stay, and teach little. The likeliest to leave of so many are kept.
_STOPPED_LOOKED_AT = 3
_CASES_PER_LAYING = 400
# The odds of being kept, for a pair that a passage comes near.
_ODDS_OF_NEAR = 3.0


def make_examples(
    traffic: Traffic, period_s: tuple[float, float], within_s: float, count: int, random: np.random.Generator
) -> Iterator[Arrays]:
    """About `count` cases whose cut-offs and outcomes all lie in the period, in batches."""
    tracks = traffic.tracks
    cases = _choose_cases(traffic, period_s, within_s, count, random)
    sites = Sites.of(tracks)
    laid_for = _CASES_PER_LAYING
    last_cutoff_s = -np.inf
    for rows in in_batches(tracks.xyz[cases.row], cases.cutoff_s, within_s):
        if laid_for >= _CASES_PER_LAYING and cases.cutoff_s[rows].min() > last_cutoff_s:
            laid = lay_places(tracks, sites, within_s, random)
            outlines = Outlines.of(laid.places)
            laid_for = 0
            last_cutoff_s = float(cases.cutoff_s[rows].max())
        laid_for += len(rows)
        yield _examples(traffic, cases[rows], laid, outlines, within_s, random)


def _choose_cases(
    traffic: Traffic, period_s: tuple[float, float], within_s: float, count: int, random: np.random.Generator
) -> Cases:
    """All ships of a few cut-offs, as those share their joins."""
    tracks = traffic.tracks
    start_s = max(period_s[0], tracks.period.start_s)
    end_s = min(period_s[1], tracks.period.end_s) - within_s
    cutoffs_s = regular_cutoffs_s(start_s, end_s, _CUTOFFS_EVERY_S)
    moving = cases_at(tracks, cutoffs_s, _MAX_AGE_S, among=tracks.moving)
    share = min(count / (1 + _STOPPED_PER_MOVING) / max(len(moving), 1), 1)
    cutoffs_s = np.sort(random.permutation(cutoffs_s)[: int(np.ceil(share * len(cutoffs_s)))])
    moving = moving[np.isin(moving.cutoff_s, cutoffs_s)]
    stopped = cases_at(tracks, cutoffs_s, _MAX_AGE_S, among=~tracks.moving)
    stopped = _likely_to_leave(traffic, stopped, int(_STOPPED_PER_MOVING * len(moving)), within_s, random)
    return Cases(np.r_[moving.row, stopped.row], np.r_[moving.cutoff_s, stopped.cutoff_s])


def _likely_to_leave(
    traffic: Traffic, stopped: Cases, count: int, within_s: float, random: np.random.Generator
) -> Cases:
    stopped = stopped[at_most(np.arange(len(stopped)), _STOPPED_LOOKED_AT * count, random)]
    if not len(stopped):
        return stopped
    odds = traffic.leaving_of(stopped).probability(np.array([within_s]))[:, 0]
    return stopped[np.argsort(random.exponential(size=len(stopped)) / odds)[:count]]


def _examples(
    traffic: Traffic,
    cases: Cases,
    laid: RandomPlaces,
    outlines: Outlines,
    within_s: float,
    random: np.random.Generator,
) -> Arrays:
    tracks = traffic.tracks
    question = traffic.question(cases, laid.places, outlines, within_s)
    evidence = gather_evidence(traffic.memories, question)
    pairs = evidence.pairs
    arrival_s = true_arrivals_s(tracks, cases.row, question, pairs)
    # A place that was laid on the ship's own track would give its future away.
    is_fair = tracks.track[laid.row[pairs.place]] != tracks.track[cases.row[pairs.case]]
    is_near = np.bincount(evidence.inputs["approach_pair"], minlength=len(pairs)) > 1
    # A weighted random order: the pairs with the least keys are kept.
    key = random.exponential(size=len(pairs)) / np.where(is_near, _ODDS_OF_NEAR, 1)
    key[~is_fair] = np.inf
    order = np.lexsort((key, pairs.case))
    bounds = run_bounds(pairs.case)
    slot = np.empty(len(pairs), np.int64)
    slot[order] = np.arange(len(pairs)) - np.repeat(bounds[:-1], np.diff(bounds))
    examples = padded(evidence, arrival_s, slot, is_fair & (slot < _PAIRS_PER_CASE))
    examples["mmsi"] = question.history.mmsi
    has_pairs = examples["is_near"].any(axis=(1, 2))
    return {name: part[has_pairs] for name, part in examples.items()}


def padded(evidence: Evidence, arrival_s: Floats, slot: Ints, is_kept: Bools) -> Arrays:
    """A row per case, for the trainer. Each kept pair goes in its slot, and each approach by its trip."""
    inputs = evidence.inputs
    cases = len(inputs["ship"])
    arrived = np.isfinite(arrival_s)
    true_time = to_log_time(np.where(arrived, arrival_s, 0))
    examples = {
        name: inputs[name].astype(np.float16) for name in ("ship", "log_leaves", "trip", "is_present")
    }

    of_pairs = {
        "pair": inputs["pair"],
        "window": inputs["window"],
        "arrived": arrived,
        "true_time": true_time,
    }
    for name, part in of_pairs.items():
        examples[name] = np.zeros((cases, _PAIRS_PER_CASE, *part.shape[1:]), np.float16)
        examples[name][inputs["pair_case"][is_kept], slot[is_kept]] = part[is_kept]

    pair = inputs["approach_pair"]
    counts = is_kept[pair]
    where = (inputs["pair_case"][pair][counts], slot[pair][counts], inputs["approach_trip"][counts])
    of_approaches = {"approach": inputs["approach"], "times": inputs["times"], "is_near": counts}
    for name, part in of_approaches.items():
        examples[name] = np.zeros((cases, _PAIRS_PER_CASE, TRIPS, *part.shape[1:]), np.float16)
        examples[name][where] = part[counts]
    return examples
