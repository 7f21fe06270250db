"""Judges a claim by the 95% interval of each ratio that it speaks of, from runs that converged."""

import math
from typing import NamedTuple

from wakecast.reproduction.declarations import Claim
from wakecast.reproduction.findings import Finding
from wakecast.reproduction.scores import Ratio

HOLDS = "holds"
DIRECTION_HOLDS = "only the direction holds"
FAILS = "does not hold"
NOISE = "within noise"
UNDERTRAINED = "undertrained"
UNTESTABLE = "not testable on this data"
NOT_RUN = "not run"

_MIN_CONVERGED_SHARE = 0.9
_MIN_CONVERGED_SEEDS = 2
_MIN_BLOCKS = 5
# To confirm a size, the whole interval must show this share of the claimed gain.
_CONFIRMING_SHARE = 0.8


class Verdict(NamedTuple):
    claim: str
    verdict: str
    reason: str
    frame: str | None = None
    direction: str | None = None  # whether there is a gain at all
    size: str | None = None  # whether it is as large as claimed, if the claim gives a size
    runs: int | None = None  # of the networks that the claim compares
    converged: int | None = None


def judge_direction(ratio: Ratio) -> str:
    if ratio.low > 1:
        return FAILS
    return HOLDS if ratio.high < 1 else NOISE


def judge_size(ratio: Ratio, by: float) -> str:
    """An interval that is merely wide enough to hold the claimed gain does not confirm it."""
    if ratio.low > 1 - by:
        return FAILS
    return HOLDS if ratio.high <= 1 - _CONFIRMING_SHARE * by else NOISE


def judge(claim: Claim, finding: Finding) -> Verdict:
    scores = finding.scores
    frame = finding.experiment.frame
    labels = claim.labels
    if not finding.was_run or {*labels, claim.where} & set(finding.experiment.left_out):
        reason = "it takes --full or --batches"
        if not finding.experiment.headline:
            reason += ", without --main-only"
        return Verdict(claim.text, NOT_RUN, reason, frame)
    if any(math.isnan(scores.values(label, claim.metric, claim.where).mean()) for label in labels):
        return Verdict(claim.text, UNTESTABLE, _why_untestable(claim, finding), frame)

    # [subject, seed] of each network. A yardstick has nothing to converge.
    networks = {label: scores.converged(label, claim.where) for label in labels if scores.is_network(label)}
    runs = sum(flags.size for flags in networks.values())
    converged = sum(int(flags.sum()) for flags in networks.values())
    lacks_seeds = any(flags.all(axis=0).sum() < _MIN_CONVERGED_SEEDS for flags in networks.values())
    if converged < _MIN_CONVERGED_SHARE * runs or lacks_seeds:
        late = ", ".join(label for label, flags in networks.items() if not flags.all())
        reason = f"{converged} of {runs} runs converged; more batches are needed for {late}"
        return Verdict(claim.text, UNDERTRAINED, reason, frame, UNDERTRAINED, None, runs, converged)

    if (blocks := scores.count_blocks(claim.where)) < _MIN_BLOCKS:
        reason = f"an interval takes {_MIN_BLOCKS} blocks of test cases, and there are {blocks}"
        return Verdict(claim.text, UNTESTABLE, reason, frame)

    ratios = [scores.ratio(lower, than, claim.metric, claim.where) for lower, than in claim.pairs]
    direction = _combined([judge_direction(ratio) for ratio in ratios], claim.most)
    size = _combined([judge_size(ratio, claim.by) for ratio in ratios], claim.most) if claim.by else None
    reason = _evidence(claim, ratios)
    if converged < runs:
        reason += f"; {runs - converged} of {runs} runs did not converge, and their seeds are left out"
    return Verdict(claim.text, _overall(direction, size), reason, frame, direction, size, runs, converged)


def _overall(direction: str, size: str | None) -> str:
    if direction == HOLDS:
        return HOLDS if size in (None, HOLDS) else DIRECTION_HOLDS
    return FAILS if size == FAILS else direction


def _combined(verdicts: list[str], most: bool) -> str:
    """One verdict from those of all pairs. All must hold, or with `most` more than half."""
    needed = len(verdicts) // 2 + 1 if most else len(verdicts)
    if verdicts.count(HOLDS) >= needed:
        return HOLDS
    if verdicts.count(HOLDS) + verdicts.count(NOISE) >= needed:
        return NOISE
    return FAILS


def _evidence(claim: Claim, ratios: list[Ratio]) -> str:
    parts = [
        f"{lower} / {than} = {ratio.value:.2f} ({ratio.low:.2f} to {ratio.high:.2f})"
        for (lower, than), ratio in zip(claim.pairs, ratios, strict=True)
    ]
    if claim.by:
        parts.append(f"claimed {1 - claim.by:.2f}")
    return f"{claim.metric.name}: {'; '.join(parts)}"


def _why_untestable(claim: Claim, finding: Finding) -> str:
    if finding.problems:
        return "; ".join(dict.fromkeys(finding.problems))
    reason = f"the data gives no {claim.metric.name}"
    return f"{reason} for {claim.where}" if claim.where else reason
