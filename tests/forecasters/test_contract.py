"""What every model promises. A new model is tested here as soon as it is in the registry."""

import functools

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from traffic import KNOT, apart_m, error_m, minute, reports, round_the_bend, straight

import wakecast
from wakecast.core.timing import Timing
from wakecast.forecasters import registry
from wakecast.forecasters.registry import kind_of

CUTOFF = minute(1060)
COLUMNS = ["mmsi", "issued", "time", "lat", "lon", "sog", "cog", "major_m", "minor_m", "bearing_deg", "twin"]


# Single-precision sums depend a little on the size of the batch.
BATCH_ROUNDING_M = 0.05
WITH_ROUTE_MEMORY = [name for name in wakecast.models() if registry.create(name, Timing(), {}).needs.passages]
NETWORKS = [name for name in wakecast.models() if kind_of(name).needs_training or name == "wake"]


@pytest.fixture(params=wakecast.models())
def model(request, trained):
    return trained(request.param)


@pytest.fixture(scope="module")
def past(later):
    return later.filter(pl.col("time") <= CUTOFF)


@pytest.fixture(scope="module")
def with_another_future(later, past):
    """After the cut-off, the same ships are elsewhere and faster, and new ships turn the other way."""
    future = later.filter(pl.col("time") > CUTOFF)
    moved = future.with_columns(lat=pl.col("lat") + 0.002, sog=pl.col("sog") + 3)
    to_port = [round_the_bend(mmsi=900 + ship, begin=1061 + ship, side=-1) for ship in range(4)]
    return pl.concat([past, moved, *to_port])


@pytest.fixture(scope="module")
def scores(trained, later):
    """The figures of each model by name, on the later ships."""
    return functools.cache(lambda name: wakecast.evaluate(later, trained(name)).summary.row(0, named=True))


@pytest.fixture(scope="module")
def forecast_from_past(trained, past):
    return functools.cache(lambda name: trained(name).predict(past, at=CUTOFF))


def assert_same(found, expected):
    assert not expected.is_empty()
    assert_frame_equal(found, expected, check_exact=True)


def assert_same_but_for_rounding(found, expected):
    assert_same(found.select("mmsi", "issued", "time"), expected.select("mmsi", "issued", "time"))
    assert apart_m(found, expected).max() < BATCH_ROUNDING_M
    for half_axis in ("major_m", "minor_m"):
        assert found[half_axis].to_numpy() == pytest.approx(expected[half_axis].to_numpy(), rel=1e-3)


def test_one_sound_row_per_ship_and_step(model, later):
    forecast = model.predict(later, at=CUTOFF)
    heard = later.filter(pl.col("time").is_between(minute(1050), CUTOFF)).group_by("mmsi").agg(pl.max("time"))
    assert forecast.columns == COLUMNS
    assert sorted(forecast.select("mmsi", "issued").unique().rows()) == sorted(heard.rows())
    leads = (forecast["time"] - forecast["issued"]).dt.total_minutes()
    assert leads.to_list() == list(range(1, 11)) * len(heard)
    assert np.isfinite(forecast.select(pl.col(pl.Float64)).to_numpy()).all()
    assert ((forecast["major_m"] >= forecast["minor_m"]) & (forecast["minor_m"] > 0)).all()


def test_at_leaves_out_the_reports_after_the_cutoff(model, forecast_from_past, with_another_future):
    expected = forecast_from_past(model.name)
    assert_same(model.predict(with_another_future, at=CUTOFF), expected)
    assert_same(model.predict(wakecast.clean(with_another_future), at=CUTOFF), expected)


def test_a_model_that_is_given_the_future_does_not_use_it(
    model, later, forecast_from_past, with_another_future
):
    """With `every`, the tracks are not cut: the model, its neighbours and its route memory get them whole."""
    expected = forecast_from_past(model.name)
    for traffic in (later, wakecast.clean(with_another_future)):
        assert_same_but_for_rounding(model.predict(traffic, every="20m").filter(cutoff=CUTOFF), expected)


@pytest.mark.parametrize("name", WITH_ROUTE_MEMORY)
def test_a_route_memory_that_holds_the_future_does_not_use_it(
    trained, name, later, past, with_another_future
):
    one = trained(name).remember(later)
    another = trained(name).remember(with_another_future)
    assert_same_but_for_rounding(another.predict(past, at=CUTOFF), one.predict(past, at=CUTOFF))

    # The memories do differ, for a ship that nears the bend once all that has happened.
    newcomer = round_the_bend(mmsi=7, begin=2000).filter(pl.col("time") <= minute(2018))
    assert apart_m(another.predict(newcomer), one.predict(newcomer)).max() > 10


def test_row_order_does_not_matter(model, later):
    clashing = pl.concat([later, later.with_columns(pl.col("lon") + 0.0002)])
    shuffled = clashing.sample(fraction=1, shuffle=True, seed=1)
    assert_same(model.predict(shuffled, at=CUTOFF), model.predict(clashing, at=CUTOFF))


def test_saving_and_loading_change_nothing(model, later, tmp_path):
    model.save(tmp_path / "model.wake")
    loaded = wakecast.load(tmp_path / "model.wake")
    assert loaded.record == model.record
    assert_same(loaded.predict(later, at=CUTOFF), model.predict(later, at=CUTOFF))


@pytest.mark.parametrize("name", NETWORKS)
def test_every_network_learns_the_bend(scores, name):
    assert scores(name)["gain"] > 2


def test_a_stopped_ship_stays_put_while_the_model_moves_the_others(model):
    moored = reports([0, 180, 360], [3000, 3004, 2998], mmsi=1, sog=0.1, cog=200.0)
    # Too far away to be a neighbour.
    under_way = straight(6, mmsi=2, origin=(51.0, 4.0))
    forecast = model.predict(pl.concat([moored, under_way]))

    stopped = forecast.filter(mmsi=1)
    assert apart_m(stopped, moored[-1]).max() < 0.001
    assert stopped["sog"].max() == 0
    assert stopped["major_m"].max() < 100
    assert_same_but_for_rounding(forecast.filter(mmsi=2), model.predict(under_way))


def test_a_ship_that_is_almost_stopped_is_not_sent_off_at_speed(model):
    """At 0.6 knots it just counts as moving, so the model itself forecasts it."""
    creeping = straight(15, knots=0.6, course=200.0, origin=(51.0, 4.0))
    assert wakecast.clean(creeping).moving.all()
    # It goes 185 m in ten minutes. The ships that the model learned from go 3,000 m.
    assert apart_m(model.predict(creeping), creeping[-1]).max() < 500


@pytest.mark.parametrize("origin", [(-33.0, 151.0), (0.5, 179.99), (82.0, -20.0)])
@pytest.mark.parametrize("minutes", [0, 15])
def test_a_ship_in_strange_water_carries_on(model, origin, minutes):
    track = straight(minutes + 10, course=80.0, origin=origin)
    errors = error_m(model.predict(track, at=minute(minutes)), track)
    run_m = 10 * KNOT * 60 * np.arange(1, 11)
    # position-kalman has no velocity, by its definition.
    allowed_share = 1.15 if model.name == "position-kalman" else 0.5
    assert (errors < allowed_share * run_m).all()


def test_one_bare_position_stays_put_inside_a_wide_ellipse(model):
    only = reports([0], 500)
    forecast = model.predict(only)
    assert apart_m(forecast, only).max() < 0.001
    assert forecast["minor_m"][-1] > 3000


def test_ellipses_hold_most_new_ships_but_not_all(model, scores):
    """They should hold 90%. Ellipses that hold every ship are too wide to be of use."""
    assert 0.75 < scores(model.name)["coverage"] < 0.995
