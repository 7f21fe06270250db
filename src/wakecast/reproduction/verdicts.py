"""Judges a claim by the 95% interval of each ratio that it speaks of."""

from __future__ import annotations

import math
from typing import NamedTuple

from wakecast.reproduction.declarations import Claim
from wakecast.reproduction.findings import Finding
from wakecast.reproduction.scores import Ratio

HOLDS = "holds"
FAILS = "does not hold"
NOISE = "within noise"
UNTESTABLE = "not testable on this data"


class Verdict(NamedTuple):
    claim: str
    verdict: str
    reason: str


def judge_ratio(ratio: Ratio, by: float) -> str:
    """A claim fails if the interval rules out a gain of the share `by`. It holds if some gain is certain."""
    if ratio.low > 1 - by:
        return FAILS
    return HOLDS if ratio.high < 1 else NOISE


def judge(claim: Claim, finding: Finding) -> Verdict:
    ratios = [finding.scores.ratio(lower, than, claim.metric, claim.where) for lower, than in claim.pairs]
    if any(math.isnan(ratio.value) for ratio in ratios):
        return Verdict(claim.text, UNTESTABLE, _why_untestable(claim, finding))
    verdict = _combined([judge_ratio(ratio, claim.by) for ratio in ratios], most=claim.most)
    return Verdict(claim.text, verdict, _evidence(claim, ratios))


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
