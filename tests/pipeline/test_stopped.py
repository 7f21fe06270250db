"""Stopped ships that leave, in the forecasts that are served."""

import numpy as np
import polars as pl
import pytest
from traffic import KNOT, apart_m, error_m, minute, reports

import wakecast

ROUND_TRIPS = 40
# The ferry came in five minutes ago, and will leave in five more.
AT_THE_BERTH = minute(60 * (ROUND_TRIPS - 1) + 5)


@pytest.fixture(scope="module")
def harbour():
    """A ferry that lies ten minutes at each end of a crossing of twenty, and a ship that never moves."""
    one_way = np.r_[np.zeros(10), np.full(20, 12.0)]
    north_kn = np.tile(np.r_[one_way, -one_way], ROUND_TRIPS)
    seconds = 60 * np.arange(len(north_kn))
    course = np.where(north_kn < 0, 180.0, 1.0)
    north_m = np.cumsum(60 * KNOT * north_kn)
    ferry = reports(seconds, north_m, sog=np.abs(north_kn), cog=course, vessel_type=60)
    return pl.concat([ferry, reports(seconds[::3], 0.0, 9000.0, mmsi=2, sog=0.0, cog=7.0, vessel_type=70)])


def test_a_ferry_that_is_due_to_leave_is_forecast_to_leave(harbour):
    ferry = wakecast.predict(harbour, at=AT_THE_BERTH, horizon="20m", mmsi=1)
    staying = wakecast.predict(harbour, "routes", at=AT_THE_BERTH, horizon="20m", mmsi=1)
    assert staying["sog"].max() == 0
    assert error_m(ferry, harbour)[-1] < error_m(staying, harbour)[-1] / 2
    assert error_m(ferry, harbour)[-1] < ferry["major_m"][-1]


def test_a_ship_that_has_long_lain_still_stays_in_a_small_ellipse(harbour):
    moored = wakecast.predict(harbour, at=AT_THE_BERTH, mmsi=2)
    assert error_m(moored, harbour).max() < 1
    assert moored["major_m"].max() < 100


def test_samples_leave_as_often_as_the_forecast_says_and_such_regions_are_drawn(harbour):
    prediction = wakecast.forecast(harbour, at=AT_THE_BERTH)
    [(_, forecast)] = prediction.batches
    leads_s = prediction.timing.leads_s
    drawn_m = prediction.predictor.draw(prediction.cases, 200, leads_s, seed=0)
    has_left = np.linalg.norm(drawn_m, axis=-1).max(axis=-1) > 500
    assert has_left.mean(axis=1) == pytest.approx(forecast.leave_probability, abs=0.02)
    assert prediction.predictor.is_elliptic(prediction.cases, leads_s)[:, -1].tolist() == [False, True]


def test_the_model_of_leaving_is_tuned_and_saved(harbour, tmp_path):
    model = wakecast.train(harbour, epochs=1, width=24)
    model.save(tmp_path / "harbour.wake")
    before = model.predict(harbour, at=AT_THE_BERTH, mmsi=1)
    after = wakecast.load(tmp_path / "harbour.wake").predict(harbour, at=AT_THE_BERTH, mmsi=1)
    untuned = wakecast.predict(harbour, at=AT_THE_BERTH, mmsi=1)
    assert apart_m(before, after).max() == 0
    assert error_m(after, harbour).mean() < error_m(untuned, harbour).mean()
