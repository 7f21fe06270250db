"""What every model promises. A new model is tested here as soon as it is in the registry."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from traffic import apart_m, error_m, minute, reports, straight

import wakecast
from wakecast.forecasters.registry import kind_of

CUTOFF = minute(1060)
COLUMNS = ["mmsi", "issued", "time", "lat", "lon", "sog", "cog", "major_m", "minor_m", "bearing_deg", "twin"]


@pytest.fixture(params=wakecast.models())
def model(request, trained):
    return trained(request.param)


def assert_same(found, expected):
    assert not expected.is_empty()
    assert_frame_equal(found, expected, check_exact=True)


def test_one_sound_row_per_ship_and_step(model, later):
    forecast = model.predict(later, at=CUTOFF)
    heard = later.filter(pl.col("time").is_between(minute(1050), CUTOFF)).group_by("mmsi").agg(pl.max("time"))
    assert forecast.columns == COLUMNS
    assert sorted(forecast.select("mmsi", "issued").unique().rows()) == sorted(heard.rows())
    leads = (forecast["time"] - forecast["issued"]).dt.total_minutes()
    assert leads.to_list() == list(range(1, 11)) * len(heard)
    assert np.isfinite(forecast.select(pl.col(pl.Float64)).to_numpy()).all()
    assert ((forecast["major_m"] >= forecast["minor_m"]) & (forecast["minor_m"] > 0)).all()


def test_reports_after_the_cutoff_change_nothing(model, later):
    after = pl.col("time") > CUTOFF
    moved = later.with_columns(lat=pl.col("lat") + after * 0.002, sog=pl.col("sog") + after * 3)
    expected = model.predict(later.filter(~after), at=CUTOFF)
    assert_same(model.predict(later, at=CUTOFF), expected)
    assert_same(model.predict(moved, at=CUTOFF), expected)


def test_repeating_through_an_archive_equals_asking_at_each_cutoff(model, later):
    repeated = model.predict(later, every="20m")
    for cutoff in (minute(1020), CUTOFF):
        once = model.predict(later.filter(pl.col("time") <= cutoff), at=cutoff)
        within = repeated.filter(cutoff=cutoff)
        assert_same(within.select("mmsi", "issued", "time"), once.select("mmsi", "issued", "time"))
        # Single-precision sums depend a little on the size of the batch.
        assert apart_m(within, once).max() < 0.05


def test_row_order_does_not_matter(model, later):
    clashing = pl.concat([later, later.with_columns(pl.col("lon") + 0.0002)])
    shuffled = clashing.sample(fraction=1, shuffle=True, seed=1)
    assert_same(model.predict(shuffled, at=CUTOFF), model.predict(clashing, at=CUTOFF))


def test_saving_and_loading_change_nothing(model, later, tmp_path):
    model.save(tmp_path / "model.wake")
    loaded = wakecast.load(tmp_path / "model.wake")
    assert loaded.record == model.record
    assert_same(loaded.predict(later, at=CUTOFF), model.predict(later, at=CUTOFF))


@pytest.mark.parametrize(
    "name", [name for name in wakecast.models() if kind_of(name).needs_training or name == "wake"]
)
def test_every_network_learns_the_bend(trained, later, name):
    assert wakecast.evaluate(later, trained(name)).summary["gain"][0] > 2


def test_a_stopped_ship_stays_put(model):
    moored = reports([0, 180, 360], [3000, 3004, 2998], sog=0.1, cog=200.0)
    forecast = model.predict(moored)
    assert apart_m(forecast, moored[-1]).max() < 0.001
    assert forecast["sog"].max() == 0
    assert forecast["major_m"].max() < 100


@pytest.mark.parametrize("origin", [(-33.0, 151.0), (0.5, 179.99), (82.0, -20.0)])
@pytest.mark.parametrize("minutes", [0, 15])
def test_a_ship_in_strange_water_carries_on(model, origin, minutes):
    track = straight(minutes + 10, course=80.0, origin=origin)
    errors = error_m(model.predict(track, at=minute(minutes)), track)
    run_m = 309 * np.arange(1, 11)
    # This one has no velocity, by its definition.
    assert (errors < (1.15 if model.name == "position-kalman" else 0.5) * run_m).all()


def test_one_bare_position_stays_put_inside_a_wide_ellipse(model):
    forecast = model.predict(only := reports([0], 500))
    assert apart_m(forecast, only).max() < 0.001
    assert forecast["minor_m"][-1] > 3000


def test_ellipses_hold_most_new_ships(model, later):
    assert 0.75 < wakecast.evaluate(later, model).summary["coverage"][0] <= 1
