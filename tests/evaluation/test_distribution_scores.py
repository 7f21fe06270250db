import numpy as np
import polars as pl
import pytest
from ferries import harbour

import wakecast
from wakecast.evaluation import distribution_scores
from wakecast.evaluation.distribution_scores import (
    DistributionOutcome,
    average_precision,
    energy_score_m,
    summarise_distributions,
)
from wakecast.report.score_tables import distribution_table


def test_the_energy_score_agrees_with_a_sum_by_hand():
    certain_m = [[30.0, 40.0], [30.0, 40.0]]
    either_m = [[0.0, 100.0], [0.0, 300.0]]
    assert energy_score_m(np.array([certain_m, either_m]), np.zeros((2, 2))).tolist() == [50, 200 - 200 / 2]


def test_average_precision_rewards_ranking_and_gives_a_constant_the_share():
    happened = np.array([True, False, True, False, False])
    assert average_precision(np.array([0.9, 0.8, 0.7, 0.1, 0.1]), happened) == pytest.approx((1 + 2 / 3) / 2)
    assert average_precision(np.zeros(5), happened) == pytest.approx(0.4)


def test_folds_are_pooled():
    def fold(region_km2, in_region, probability, has_left):
        return DistributionOutcome(
            *map(np.array, ([10.0], [region_km2], [in_region], [probability], [has_left]))
        )

    folds = [fold(1.0, True, 0.75, True), fold(100.0, False, 0.25, False)]
    under_way, stopped = summarise_distributions({"model": folds}).rows(named=True)
    assert (under_way["region_km2"], under_way["region_coverage"]) == pytest.approx((10, 0.5))
    assert (stopped["leave_share"], stopped["leave_skill"]) == (0.5, 1 - 0.25**2 / 0.25)


def test_every_model_is_scored_on_one_bounded_subset(fairway, monkeypatch):
    monkeypatch.setattr(distribution_scores, "MAX_UNDER_WAY_CASES", 30)
    evaluation = wakecast.compare(fairway, ["routes"], horizon="10m", mpc=2)
    routes, corrected, reckoning = evaluation.summary.rows(named=True)
    assert routes["cases"] > routes["sampled_cases"] == reckoning["sampled_cases"] == 30
    assert routes["energy_m"] < reckoning["energy_m"] / 2
    assert routes["region_km2"] < reckoning["region_km2"]
    assert routes["region_coverage"] > 0.7
    assert corrected["energy_m"] is None
    assert routes["leave_skill"] is None

    table = distribution_table(evaluation)
    assert [row[0] for row in table.rows] == ["routes", "dead-reckoning"]
    assert len(table.header) == len(table.rows[0]) == 4


def test_leaving_is_scored_for_stopped_ships():
    evaluation = wakecast.evaluate(harbour(3), "routes", horizon="10m", epochs=0)
    stopped = evaluation.by("state").filter(group="stopped", model="routes").row(0, named=True)
    assert 0.02 < stopped["leave_share"] < 0.2
    assert stopped["leave_precision"] >= stopped["leave_share"] - 0.01
    assert evaluation.summary.filter(model="routes")["leave_skill"][0] == stopped["leave_skill"]
    assert evaluation.by("lead").select(pl.col("leave_skill", "energy_m").count()).row(0) == (0, 0)
    assert "stopped cases" in distribution_table(evaluation).note
