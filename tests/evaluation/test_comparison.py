import numpy as np
import polars as pl
import pytest
from traffic import KNOT, reports, round_the_bend, straight

import wakecast
from wakecast.core.errors import SettingError, TooLittleDataError
from wakecast.core.timing import Timing
from wakecast.evaluation import scoreboard
from wakecast.evaluation.cases import classify
from wakecast.evaluation.scores import means, resample_voyages
from wakecast.tracks.windows import build_history, build_truth


def test_models_share_their_cases_with_dead_reckoning(fairway):
    evaluation = wakecast.compare(fairway, ["routes", "kalman"], horizon="10m")
    summary = {row["model"]: row for row in evaluation.summary.iter_rows(named=True)}
    assert list(summary) == ["routes", "kalman", "dead-reckoning"]
    assert evaluation.scores.group_by("by", "group").agg(pl.col("cases").n_unique())["cases"].max() == 1
    assert 3 < summary["routes"]["gain_low"] < summary["routes"]["gain"] < summary["routes"]["gain_high"]
    assert evaluation.by("ship type")["group"].unique(maintain_order=True).to_list() == ["cargo", "tanker"]


def test_the_sample_is_forecast_by_the_best_model(fairway):
    evaluation = wakecast.compare(fairway, ["kalman", "routes"], horizon="10m")
    assert evaluation.summary.sort("error_m")["model"][0] == "routes"
    assert evaluation.sample.model_name == "routes"


def test_errors_agree_with_a_sum_by_hand_and_stopped_ships_are_apart():
    # Each ship says 12 knots and makes 10, so it falls 2 knots behind its reckoning.
    ships = [straight(60, begin=20 * ship, mmsi=ship + 1).with_columns(sog=12.0) for ship in range(20)]
    moored = reports(np.arange(0, 26_000, 180), -900, mmsi=99, sog=0.0, cog=5.0)
    evaluation = wakecast.evaluate(pl.concat([*ships, moored]), "dead-reckoning", horizon="5m")
    assert evaluation.by("lead")["error_m"].to_numpy() == pytest.approx(120 * KNOT * np.arange(1, 6), abs=0.1)
    states = dict(evaluation.by("state").select("group", "error_m").rows())
    assert states == pytest.approx({"under way": 360 * KNOT, "stopped": 0}, abs=0.1)


@pytest.mark.parametrize(("split", "folds"), [("time", 1), ("time", 3), ("ship", 1), ("ship", 2)])
def test_no_fold_scores_what_it_trained_on(fairway, monkeypatch, split, folds):
    score = scoreboard._score
    seen = []

    def watched(predictor, drawn, *others):
        model = predictor.model
        tracks = predictor.builder.tracks
        rows = drawn.cases.row
        seen.append(tracks.time_s[rows].min() - model.record.end_s)
        if split == "ship" and model.memory:
            assert not set(tracks.mmsi[rows]) & set(model.memory.mmsi)
        return score(predictor, drawn, *others)

    monkeypatch.setattr(scoreboard, "_score", watched)
    wakecast.evaluate(fairway, "routes", horizon="10m", split=split, folds=folds)
    assert len(seen) == 2 * folds
    assert min(seen) > 0


def test_a_trained_model_is_scored_only_outside_its_period(trained, fairway, later):
    model = trained("routes")
    with pytest.raises(TooLittleDataError, match="outside the period that the model trained on"):
        wakecast.evaluate(fairway, model)
    both = wakecast.evaluate(pl.concat([fairway, later]), model)
    alone = wakecast.evaluate(later, model)
    assert both.summary["cases"].equals(alone.summary["cases"])


def test_a_trained_model_can_meet_its_namesake(trained, fairway, later):
    evaluation = wakecast.compare(pl.concat([fairway, later]), [trained("routes"), "routes"])
    assert evaluation.summary["model"].to_list() == ["routes'", "routes", "dead-reckoning"]


def test_a_setting_that_no_model_has_is_refused_before_training(fairway):
    with pytest.raises(SettingError, match="did you mean 'width'"):
        wakecast.compare(fairway, with_=3)


def test_intervals_widen_with_few_voyages_not_narrow_with_many_cases():
    def spread(cases_each):
        voyage = np.repeat(np.arange(10), cases_each)
        return means(voyage.astype(float), voyage, resample_voyages(10, seed=0))[1:].std()

    assert spread(500) == pytest.approx(spread(1))
    assert spread(1) == pytest.approx(np.arange(10).std() / 10**0.5, rel=0.1)


def test_motion_is_told_from_what_the_ship_did():
    about_turn = reports(np.arange(30) * 60, 300 * (22 - abs(np.arange(30) - 22)), mmsi=3)
    tracks = wakecast.clean(pl.concat([straight(30), round_the_bend(mmsi=2), about_turn], how="diagonal"))
    rows = tracks.bounds[:-1] + 18
    history = build_history(tracks, rows, Timing(horizon_s=600))
    kinds = classify(history, build_truth(tracks, rows, history.frames, history.timing.leads_s))
    assert kinds["motion"].to_list() == ["straight", "turning", "sharp change"]
