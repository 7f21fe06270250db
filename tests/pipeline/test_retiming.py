"""One model, asked for other horizons and steps than its own, which is 10 minutes in steps of one."""

import numpy as np
import polars as pl
import pytest
from traffic import KNOT, apart_m, error_m, meeting, minute, reports, straight

import wakecast
from wakecast.core.errors import SettingError
from wakecast.memory.passages import Passages
from wakecast.memory.waits import with_long_waits

MODELS = ["wake", "routes", "kalman", "dead-reckoning", "gru"]


@pytest.mark.parametrize("name", MODELS)
def test_a_shorter_horizon_and_another_step_are_read_off_the_own_forecast(name, trained, later):
    own = trained(name).predict(later, at=minute(1080))
    other = trained(name).predict(later, at=minute(1080), horizon="6m", step="20s")
    assert len(other) == 18 * own["mmsi"].n_unique()
    shared = other.join(own, on=["mmsi", "time"], how="semi")
    expected = own.join(other, on=["mmsi", "time"], how="semi")
    assert len(shared) == len(other) / 3
    assert apart_m(shared, expected).max() < 0.01
    assert shared["major_m"].to_numpy() == pytest.approx(expected["major_m"].to_numpy(), rel=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_every_model_reaches_three_hours_with_growing_ellipses(name, trained):
    track = straight(200, origin=(40.0, -30.0))
    forecast = wakecast.predict(track, trained(name), at=minute(20), horizon="3h", step="10m")
    assert forecast["time"][-1] == minute(200)
    assert forecast["major_m"][-1] > 5 * forecast["major_m"][0]
    assert np.isfinite(forecast.select("lat", "lon", "minor_m").to_numpy()).all()


def test_past_its_horizon_a_fitted_model_goes_on_at_its_last_velocity(trained):
    track = straight(80)
    assert error_m(trained("kalman").predict(track, at=minute(20), horizon="1h"), track).max() < 5


@pytest.mark.parametrize("name", ["wake", "routes"])
def test_route_memory_finds_a_bend_that_lies_past_the_trained_horizon(name, trained, later):
    forecast = trained(name).predict(later, at=minute(1055), horizon="30m", mmsi=305)
    straight_on = wakecast.predict(later, "dead-reckoning", at=minute(1055), mmsi=305)
    assert error_m(forecast, later)[-1] < error_m(straight_on, later)[-1] / 3


def test_a_horizon_past_three_hours_is_refused(trained):
    with pytest.raises(SettingError, match="at most 3h ahead"):
        trained("kalman").predict(straight(5), horizon="4h")


def test_trained_models_of_different_horizons_are_compared_at_the_one_asked_for(trained, fairway, later):
    longer = wakecast.train(fairway, "dead-reckoning", horizon="20m", step="2m")
    evaluation = wakecast.compare(later, [trained("routes"), longer], horizon="15m", step="5m")
    assert evaluation.timing.leads_s.tolist() == [300, 600, 900]
    assert evaluation.summary["gain"].max() > 2


def test_collision_risk_looks_past_the_trained_horizon(trained):
    risks = wakecast.encounter_risk(trained("kalman"), meeting(180.0), at=minute(5), end="20m")
    assert risks["closest_time"][0].timestamp() == pytest.approx(minute(20).timestamp(), abs=5)


def test_a_remembered_wait_lasts_until_the_ship_sails_again():
    knots = np.r_[np.full(10, 10.0), np.zeros(60), np.full(10, 10.0)]
    track = reports(60 * np.arange(80), np.cumsum(60 * KNOT * knots), sog=pl.Series(knots), cog=0.0)
    tracks = wakecast.clean(track)
    short = Passages.from_tracks(tracks, horizon_s=600)
    whole = Passages.from_tracks(tracks, horizon_s=7200)
    assert len(short.start_s) == 2
    np.testing.assert_array_equal(with_long_waits(short).xyz, whole.xyz)
