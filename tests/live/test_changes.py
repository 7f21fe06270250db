"""The watch works only on what has changed, and still says what a file of the same reports would."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from serving import Simulation
from traffic import apart_m, fairway, meeting, minute, reports, round_the_bend, straight

import wakecast
from wakecast.alerts.scene import Scene
from wakecast.core.clock import to_datetime
from wakecast.live import views
from wakecast.live.engine import collision_check, fleet, present
from wakecast.live.engine.kept_forecasts import KeptForecasts
from wakecast.pipeline.predictor import Predictor
from wakecast.tracks.windows import cases_at


def moored(mmsi, minutes):
    return reports(np.arange(0, 60 * minutes, 180), 0.0, 900.0 + 50 * mmsi, mmsi=mmsi, sog=0.0, cog=9.0)


def until(table, second):
    return table.filter(pl.col("time") <= minute(second / 60))


def remember(watch, traffic, second):
    """As `watch.run`, but with no check for collisions."""
    watch.give(0, until(traffic, second).filter(pl.col("time") > minute(watch.second / 60)).sort("time"))
    watch.second = second
    delivery = watch.service.intake.take()
    watch.service.monitor.remember(delivery.reports, delivery.now_s)
    watch.service.monitor.check_minutes()


@pytest.fixture
def heavy_traffic(monkeypatch):
    monkeypatch.setattr(fleet, "MAX_WHOLE_REPORTS", 0)


@pytest.mark.parametrize("minutes", [49, 229], ids=["all reports are held", "the first are only learned"])
def test_forecasts_equal_those_from_a_file_at_any_second(tmp_path, minutes):
    often = [round_the_bend(mmsi=mmsi, begin=minutes - 19 + 3 * mmsi, every_s=10) for mmsi in (1, 2)]
    traffic = pl.concat([fairway(minutes // 5), *often, moored(3, minutes + 9)], how="diagonal")
    watch = Simulation(tmp_path, -60, feeds=1)
    for second in range(19 * 60, 60 * minutes + 1, 1800):
        remember(watch, traffic, second)
    assert watch.service.monitor.learned is not None
    # On both sides of a self-check.
    for step_s in (50, 20):
        watch.run(watch.second + step_s, (0, traffic, 0, 0), step_s=step_s)
        live = watch.service.monitor.snapshot.prediction
        on_file = wakecast.forecast(until(traffic, watch.second), at=to_datetime(live.cutoff_s))
        assert {1, 2, 3} <= set(live.ships["mmsi"])
        assert_frame_equal(live.table, on_file.table, check_exact=True)
        assert_frame_equal(
            live.ships["mmsi", "leave_probability"], on_file.ships["mmsi", "leave_probability"]
        )


@pytest.mark.usefixtures("heavy_traffic")
def test_only_what_is_heard_is_cleaned_and_only_what_is_asked_for_is_forecast(tmp_path, monkeypatch):
    traffic = pl.concat([straight(20, mmsi=mmsi, origin=(50.0, mmsi)) for mmsi in (1, 2, 3)])
    watch = Simulation(tmp_path, 0, feeds=1)
    remember(watch, traffic, 600)
    watch.run(660, (0, traffic, 0, 0))
    before = watch.service.monitor.snapshot.prediction.table
    cleaned = []
    forecast = []
    to_tracks = present.to_tracks
    ask = Predictor.forecast

    def cleaning(table, *arguments, **options):
        cleaned.extend(table["mmsi"].unique())
        return to_tracks(table, *arguments, **options)

    def asking(predictor, cases):
        forecast.extend(predictor.builder.tracks.mmsi[cases.row])
        return ask(predictor, cases)

    monkeypatch.setattr(present, "to_tracks", cleaning)
    monkeypatch.setattr(Predictor, "forecast", asking)
    watch.give(0, reports([665], 3420.0, mmsi=2, origin=(50.0, 2), sog=10.0, cog=20.0))
    watch.step(5)
    assert (cleaned, forecast) == ([2], [])

    snapshot = watch.service.monitor.snapshot
    only = views.prediction_of_chosen(snapshot, None, "2", None).table
    after = snapshot.prediction.table
    assert forecast == [2]
    assert_frame_equal(after.filter(mmsi=2), only)
    assert_frame_equal(after.filter(pl.col("mmsi") != 2), before.filter(pl.col("mmsi") != 2))
    assert apart_m(only, before.filter(mmsi=2)).max() > 500


def test_a_ship_that_shares_its_mmsi_stays_while_only_the_other_is_heard(tmp_path):
    twins = pl.concat([straight(12), straight(5, origin=(51.0, 4.0))])
    watch = Simulation(tmp_path, 0, feeds=1)
    remember(watch, twins, 690)
    watch.run(720, (0, twins, 0, 0), step_s=30)
    watch.give(0, reports([730], 3755.0, sog=10.0, cog=0.0))
    watch.step(10)
    assert sorted(watch.service.monitor.snapshot.ships["time"]) == [minute(5), minute(730 / 60)]


def test_kept_forecasts_are_joined_with_new_ones_and_last_a_minute():
    tracks = wakecast.clean(pl.concat([straight(9, mmsi=1), moored(2, 10), straight(9, mmsi=3, knots=5.0)]))
    predictor = wakecast.forecast(tracks).predictor
    kept = KeptForecasts()
    asked = []

    def ask(cases):
        asked.append(tracks.mmsi[cases.row].tolist())
        return predictor.forecast(cases)

    def at(moment):
        return cases_at(tracks, np.array([minute(moment).timestamp()]), 600.0)

    kept.forecast(tracks, at(9)[1:2], ask)
    joined = kept.forecast(tracks, at(9), ask)
    _, at_once = predictor.forecast(at(9))
    np.testing.assert_allclose(joined.path_m, at_once.path_m, atol=0.1)
    assert joined.leave_probability[1] == at_once.leave_probability[1]
    kept.forecast(tracks, at(9.9), ask)
    kept.forecast(tracks, at(10), ask)
    assert asked == [[2], [1, 3], [1, 2, 3]]


@pytest.mark.parametrize("most_at_once", [0, 50], ids=["by kept routes", "at once"])
def test_collision_risks_are_those_of_a_check_of_all_ships(tmp_path, monkeypatch, most_at_once):
    monkeypatch.setattr(collision_check, "MAX_PAIRS_SCORED_AT_ONCE", most_at_once)
    meetings = [(180.0, 0.0), (90.0, 60.0), (120.0, 250.0), (60.0, 5000.0)]
    traffic = pl.concat(
        meeting(course, miss_m=miss_m, origin=(50.0, pair), ids=(2 * pair, 2 * pair + 1))
        for pair, (course, miss_m) in enumerate(meetings, start=1)
    )
    watch = Simulation(tmp_path, 0, feeds=1)
    remember(watch, traffic, 840)
    monitor = watch.service.monitor
    rule = monitor.encounter_rule
    check = collision_check.CollisionCheck(rule)

    def scene_of(tracks):
        return Scene.of(monitor.model, tracks, recent=monitor.recent)

    def held_open(findings):
        return findings.filter(pl.col("score") >= rule.level / 2).select("mmsi", "other_mmsi", "score")

    for _ in range(3):
        watch.run(watch.second + 30, (0, traffic, 0, 0), step_s=30)
        now = monitor.snapshot.present
        whole = scene_of(now.with_past(monitor.history_s))
        expected = held_open(rule.find_among(whole, now.times.cases(whole.tracks)))
        assert_frame_equal(held_open(check.find(now, scene_of)), expected, rel_tol=1e-3)
    assert len(expected) >= 2
