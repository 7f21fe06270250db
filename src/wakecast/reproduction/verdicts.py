"""Judges a claim by the 95% interval of each ratio that it speaks of."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from wakecast.reproduction.declarations import Claim
from wakecast.reproduction.findings import Finding, Ratio

HOLDS = "holds"
FAILS = "does not hold"
NOISE = "within noise"
UNTESTABLE = "not testable on this data"


class Verdict(NamedTuple):
    claim: str
    verdict: str
    reason: str


def judge_ratio(ratio: Ratio, by: float) -> str:
    """It fails if the interval rules out the claimed gain, and holds if it allows that and rules out none."""
    if ratio.low > 1 - by:
        return FAILS
    return HOLDS if ratio.high < 1 else NOISE


def judge(claim: Claim, finding: Finding) -> Verdict:
    pairs = list(zip(*(side.tolist() for side in np.broadcast_arrays(claim.lower, claim.than)), strict=True))
    ratios = [finding.ratio(lower, than, claim.metric, claim.where) for lower, than in pairs]
    if any(math.isnan(ratio.value) for ratio in ratios):
        absent = f"the data gives no {claim.metric.name}" + f" for {claim.where}" * bool(claim.where)
        return Verdict(claim.text, UNTESTABLE, "; ".join(dict.fromkeys(finding.problems)) or absent)
    each = [judge_ratio(ratio, claim.by) for ratio in ratios]
    needed = len(each) // 2 + 1 if claim.most else len(each)
    verdict = (
        HOLDS if each.count(HOLDS) >= needed else FAILS if len(each) - each.count(FAILS) < needed else NOISE
    )
    shown = [
        f"{lower} / {than} = {ratio.value:.2f} ({ratio.low:.2f} to {ratio.high:.2f})"
        for (lower, than), ratio in zip(pairs, ratios, strict=True)
    ]
    claimed = f"; claimed {1 - claim.by:.2f}" * bool(claim.by)
    return Verdict(claim.text, verdict, f"{claim.metric.name}: {'; '.join(shown)}{claimed}")
