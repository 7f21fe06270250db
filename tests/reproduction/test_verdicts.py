"""Verdicts on made-up errors, and on small networks that really train."""

import numpy as np
import polars as pl
import pytest

from wakecast.reproduction import metrics
from wakecast.reproduction.budget import Budget
from wakecast.reproduction.declarations import Arm, Claim, Experiment, Study
from wakecast.reproduction.findings import Finding
from wakecast.reproduction.metrics import Outcome
from wakecast.reproduction.schedule import Entry, Schedule
from wakecast.reproduction.scores import Ratio, Scores
from wakecast.reproduction.series import Series
from wakecast.reproduction.subjects import HeldOutCases
from wakecast.reproduction.tasks import Worker
from wakecast.reproduction.verdicts import (
    DIRECTION_HOLDS,
    FAILS,
    HOLDS,
    NOISE,
    NOT_RUN,
    UNDERTRAINED,
    UNTESTABLE,
    judge,
    judge_size,
)

TRUTH = np.zeros((30, 1, 2))
STEADY = [1.0, 1.01, 0.99]
ONE_BAD_BLOCK = np.r_[20, np.full(29, 0.9)]


def finding(undertrained=(), **errors):
    """For each arm, one error per seed: a number, or one for each of 30 cases in blocks of their own."""
    cases = HeldOutCases(np.arange(30), TRUTH, np.arange(30), pl.DataFrame({"part": [0] * 30}))
    outcomes = {
        ("ship", label): [
            Outcome(
                TRUTH + np.reshape(error, (-1, 1, 1)),
                TRUTH,
                np.ones(2),
                converged=(label, seed) not in undertrained,
            )
            for seed, error in enumerate(seeds)
        ]
        for label, seeds in errors.items()
    }
    experiment = Experiment("", subjects=None, arms=list(map(Arm, errors)), metrics=[])
    return Finding(experiment, Scores(list(errors), {"ship": cases}, outcomes))


def claim(lower="a", than=("b",), **options):
    return Claim("", metric=metrics.MAE, lower=[lower], than=than, **options)


@pytest.mark.parametrize(
    ("rival", "by", "verdict", "direction", "size"),
    [
        ([2.0, 2.1, 1.9], 0, HOLDS, HOLDS, None),
        ([2.0, 2.1, 1.9], 0.5, HOLDS, HOLDS, HOLDS),
        ([2.0, 2.1, 1.9], 0.9, DIRECTION_HOLDS, HOLDS, FAILS),
        ([1.6, 2.0, 2.4], 0.5, DIRECTION_HOLDS, HOLDS, NOISE),
        ([0.5, 0.51, 0.49], 0, FAILS, FAILS, None),
        ([0.6, 2.0, 1.3], 0, NOISE, NOISE, None),
        (STEADY, 0, NOISE, NOISE, None),
        (STEADY, 0.5, FAILS, NOISE, FAILS),
        ([ONE_BAD_BLOCK] * 3, 0, NOISE, NOISE, None),
        ([np.nan], 0, UNTESTABLE, None, None),
    ],
)
def test_direction_and_size(rival, by, verdict, direction, size):
    judged = judge(claim(by=by), finding(a=STEADY, b=rival))
    assert (judged.verdict, judged.direction, judged.size) == (verdict, direction, size)


def test_a_gain_of_2_to_65_per_cent_does_not_confirm_55():
    assert judge_size(Ratio(0.59, 0.35, 0.98), by=0.55) == NOISE


def test_a_claim_needs_all_its_rivals_unless_it_says_most():
    found = finding(a=STEADY, b=[2.0] * 2, c=[3.0] * 2, d=[0.5] * 2)
    verdicts = [judge(claim(than=list("bcd"), most=most), found).verdict for most in (False, True)]
    assert verdicts == [FAILS, HOLDS]


def test_a_claim_about_an_arm_or_a_subject_that_was_left_out_is_not_run():
    found = finding(a=STEADY, b=[2.0, 2.1, 1.9])
    found.experiment = found.experiment.without(["c", "ferry"])
    claims = [claim(where="ship"), claim(where="ferry"), claim(than=["b", "c"])]
    assert [judge(one, found).verdict for one in claims] == [HOLDS, NOT_RUN, NOT_RUN]


def test_a_few_hours_of_test_give_no_verdict():
    found = finding(a=STEADY, b=[2.0, 2.1, 1.9])
    found.scores.cases["ship"].block[:] //= 8
    assert judge(claim(), found).verdict == UNTESTABLE


def test_cases_are_paired_so_a_small_gain_shows_among_very_unequal_cases():
    difficulty = np.random.default_rng(0).lognormal(0, 2, 30)
    errors = [difficulty * luck for luck in STEADY]
    assert judge(claim(), finding(a=errors, b=[1.05 * error for error in errors])).verdict == HOLDS


def test_one_run_in_ten_may_be_undertrained_and_it_does_not_count():
    errors = {"a": [1, 1.01, 0.99, 1, 50], "b": [2, 2.1, 1.9, 2, 2]}
    assert judge(claim(), finding(**errors)).verdict == NOISE
    judged = judge(claim(), finding([("a", 4)], **errors))
    assert (judged.verdict, judged.converged, judged.runs) == (HOLDS, 9, 10)
    assert "a / b = 0.50" in judged.reason
    judged = judge(claim(), finding([("a", 4), ("b", 0)], **errors))
    assert judged.verdict == UNDERTRAINED
    assert "a / b" not in judged.reason


def test_equal_arms_are_told_apart_about_one_time_in_twenty():
    random = np.random.default_rng(0)

    def seeds(difficulty):
        """An arm suits some cases by chance, and each seed is lucky as a whole and in each case."""
        luck = random.normal(0, 0.2, 30) + random.normal(0, 0.1, (5, 1)) + random.normal(0, 0.2, (5, 30))
        return list(difficulty * np.exp(luck))

    verdicts = [
        judge(claim(), finding(a=seeds(difficulty), b=seeds(difficulty))).verdict
        for difficulty in random.lognormal(0, 0.5, (200, 30))
    ]
    assert 0.92 <= verdicts.count(NOISE) / len(verdicts) < 1


# The first two columns repeat the other two, one step later and with noise.
DRIVERS = np.random.default_rng(0).normal(size=(700, 2))
DRIVEN = np.roll(DRIVERS, 1, axis=0) + np.random.default_rng(1).normal(0, 0.5, DRIVERS.shape)
SERIES = Series("driven", np.hstack([DRIVEN, DRIVERS]), "")
TINY = {"timing": {"history": "2m", "horizon": "1m"}, "model": "dqe-stien-no-encoders"}


@pytest.fixture
def train(tmp_path, monkeypatch):
    monkeypatch.setattr("wakecast.reproduction.budget.EPOCH_BATCHES", 3)
    monkeypatch.setattr("wakecast.reproduction.budget.TRIAL_BATCHES", 6)
    monkeypatch.setattr("wakecast.reproduction.budget.RATES", {"paper": (1e-6, 0.2)})

    def train(arms, batches):
        claims = [claim(than=[arm.label for arm in arms[1:]])]
        experiment = Experiment("", subjects=None, arms=arms, metrics=[], claims=claims, headline=True)
        empty = {"interpolation": "", "experiments": [], "untestable": {}, "notes": []}
        study = Study("dqe-stien", "", batches=batches, smaller={"hidden": 4, "convolution": False}, **empty)
        budget = Budget.of(study, device="cpu")
        cases = SERIES.held_out(budget.timing.changed(**TINY["timing"]), 200)
        entries = [Entry(experiment, arm, 0) for arm in arms]
        results = Schedule(budget, [(SERIES, cases)], tmp_path).run(entries, workers=1)
        outcomes = {("driven", arm.label): seeds for arm, seeds in zip(arms, results, strict=True)}
        return Finding(experiment, Scores([arm.label for arm in arms], {"driven": cases}, outcomes))

    return train


def test_twins_are_within_noise_and_a_crippled_network_is_caught_but_only_after_convergence(
    train, monkeypatch
):
    # Without encoders `width` is unused, so the twin is the same network, trained again.
    twin = Arm("twin", settings={"width": 8}, **TINY)
    arms = [Arm("a", **TINY), twin, Arm("crippled", settings={"motion": False}, **TINY)]
    assert judge(claim(than=["crippled"]), train(arms, batches=6)).verdict == UNDERTRAINED

    found = train(arms, batches=1000)
    assert judge(claim(than=["twin"]), found).verdict == NOISE
    assert judge(claim(than=["crippled"]), found).verdict == HOLDS
    assert judge(claim("crippled", ["a"]), found).verdict == FAILS
    assert found.scores.values("a", metrics.LEARNING_RATE) == pytest.approx(0.2)

    # A larger budget has nothing to add to runs that converged.
    monkeypatch.setattr(Worker, "__call__", None)
    assert judge(claim(than=["crippled"]), train(arms, batches=2000)).verdict == HOLDS
