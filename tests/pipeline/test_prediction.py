import logging

import numpy as np
import polars as pl
import pytest
from traffic import KNOT, apart_m, error_m, fairway, minute, reports, round_the_bend, straight

import wakecast
from wakecast.core.errors import SettingError, TooLittleDataError


def reckon(source, **options):
    return wakecast.forecast(source, "dead-reckoning", **options)


@pytest.mark.parametrize("origin", [(50.0, 4.0), (0.0, 179.95), (85.0, 179.0)])
def test_dead_reckoning_holds_the_reported_course_and_speed(origin):
    track = straight(30, course=70.0, knots=20.0, origin=origin)
    forecast = reckon(track[:1]).table
    assert error_m(forecast, track).max() < 0.5
    assert forecast["sog"].to_numpy() == pytest.approx(20, abs=0.01)
    assert forecast["cog"].to_numpy() == pytest.approx(70, abs=0.2)
    assert forecast["bearing_deg"][0] == pytest.approx(70, abs=0.1)


def test_an_untrained_ellipse_is_the_stated_default():
    last = reckon(straight(5)).table.row(-1, named=True)
    run_m = 10 * KNOT * 1800
    assert (last["major_m"], last["minor_m"]) == pytest.approx((555 + 0.45 * run_m, 555 + 0.35 * run_m))


def test_kalman_sees_through_a_noisy_course():
    random = np.random.default_rng(0)
    tracks = pl.concat(straight(60, begin=30 * ship, mmsi=ship + 1, course=90.0) for ship in range(12))
    noisy = tracks.with_columns(pl.col("cog") + random.normal(0, 8, len(tracks)))
    assert wakecast.evaluate(noisy, "kalman", horizon="10m").summary["gain"][0] > 5


def test_silent_ships_are_left_out_and_counted_unless_that_is_lifted():
    two = pl.concat([straight(5), straight(40, mmsi=2)])
    prediction = reckon(two)
    assert (prediction.table["mmsi"].unique().to_list(), prediction.left_out) == ([2], 1)
    lifted = reckon(two, max_age=None).table.select("mmsi", "issued").unique().sort("mmsi")
    assert lifted.rows() == [(1, minute(5)), (2, minute(40))]


def test_a_forecast_starts_from_the_last_usable_report():
    spoiled = pl.concat([straight(5), straight(0, begin=6, origin=(55.0, 4.0))])
    assert reckon(spoiled).table["issued"].unique().to_list() == [minute(5)]


def test_a_ship_whose_position_was_put_right_gets_one_forecast():
    corrected = pl.concat([straight(5), straight(3, begin=6, origin=(55.0, 4.0))])
    assert reckon(corrected).table["issued"].unique().to_list() == [minute(9)]


def test_two_ships_on_one_mmsi_each_get_a_forecast():
    twins = pl.concat([straight(9), straight(9, begin=0.5, origin=(50.0, 5.0))])
    assert reckon(twins).table.select("twin", pl.col("lon").round(3)).unique().sort("twin").rows() == [
        (0, 4),
        (1, 5),
    ]


def test_a_picked_forecast_keeps_its_twin():
    twins = pl.concat([straight(9), straight(9, begin=0.5, origin=(50.0, 5.0))])
    picked = reckon(twins).of([1]).table
    assert picked.select("twin", pl.col("lon").round(3)).unique().rows() == [(1, 5)]


@pytest.mark.parametrize("cases", [[-1], [2], [1, 0], [False, True], [0.5], 1])
def test_only_rising_rows_can_be_picked(cases):
    prediction = reckon(pl.concat([straight(9), straight(9, mmsi=2)]))
    with pytest.raises(SettingError, match="cases must be"):
        prediction.of(cases)


def test_reports_in_place_of_the_model_are_refused():
    with pytest.raises(SettingError, match="a model file or a name, not DataFrame"):
        wakecast.predict("harbour.wake", straight(9))


@pytest.mark.parametrize("name", ["routes", "wake"])
def test_memory_takes_a_new_ship_round_the_bend(trained, name):
    ship = round_the_bend(mmsi=5, begin=2000)
    errors = {
        model: error_m(trained(model).predict(ship, at=minute(2018)), ship)[-1]
        for model in (name, "dead-reckoning")
    }
    assert errors[name] < 150
    assert errors["dead-reckoning"] > 2000


def test_a_name_alone_learns_from_the_past_of_the_reports(caplog):
    traffic = fairway(12)
    forecast = wakecast.predict(traffic, horizon="5m", at=minute(130))
    assert not caplog.records
    assert (
        error_m(forecast, traffic).mean()
        < error_m(reckon(traffic, horizon="5m", at=minute(130)).table, traffic).mean()
    )


@pytest.mark.parametrize("options", [{}, {"every": "5m"}])
def test_where_it_cannot_train_it_says_so_and_uses_dead_reckoning(caplog, options):
    with caplog.at_level(logging.WARNING):
        prediction = wakecast.forecast(straight(10), "gru", **options)
    assert prediction.model_name == "dead-reckoning"
    assert "in place of an untrained gru" in caplog.text


def test_positions_alone_serve_a_model_that_trained_on_more(trained):
    ship = round_the_bend(mmsi=5, begin=2000).select("mmsi", "time", "lat", "lon")
    assert error_m(trained("wake").predict(ship, at=minute(2018)), ship)[-1] < 200


def test_a_field_that_training_never_saw_is_ignored(fairway):
    ship = round_the_bend(mmsi=5, begin=2000)[:18]
    model = wakecast.train(fairway.filter(pl.col("time") < minute(200)), epochs=1, width=24)
    assert apart_m(model.predict(ship), model.predict(ship.with_columns(heading=33.0))).max() == 0


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"model": "wak"}, SettingError, "did you mean 'wake'"),
        ({"at": "2020-01-01"}, TooLittleDataError, "before the first report"),
        ({"max_age": "10"}, SettingError, "max_age must be a duration"),
    ],
)
def test_wrong_calls_name_their_cause(options, error, cause):
    with pytest.raises(error, match=cause):
        wakecast.predict(reports([0], 0), **options)


def test_picking_ships_keeps_the_others_as_memory(later):
    everyone = wakecast.predict(later, "routes", at=minute(1080))
    picked = wakecast.forecast(later, "routes", at=minute(1080), mmsi=307)
    assert picked.table.equals(everyone.filter(mmsi=307))
    assert picked.left_out == 0
    alone = wakecast.predict(later.filter(mmsi=307), "routes", at=minute(1080))
    assert apart_m(picked.table, alone)[-1] > 2000


def test_a_picked_ship_that_left_earlier_is_forecast_from_its_last_report(later):
    table = wakecast.predict(later, "routes", mmsi="301")
    assert table.select("mmsi", "issued").unique().rows() == [(301, later.filter(mmsi=301)["time"].max())]


def test_a_ship_that_is_heard_every_20_minutes_sails_on():
    ship = straight(270, knots=14.0, course=60.0)
    table = wakecast.predict(ship[:241:20].drop("sog", "cog"))
    assert apart_m(table[-1], ship[-1])[0] < 1500
