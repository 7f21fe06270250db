"""What `wake` does beyond the contract: base weights, routes, and a memory that grows."""

import json
import logging
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import torch
import traffic
from pretraining import mixture, path, views
from traffic import apart_m, error_m, minute, round_the_bend

import wakecast
from wakecast.core.errors import SettingError
from wakecast.forecasters.wake.features import network_inputs
from wakecast.forecasters.wake.loss import TrainableWake
from wakecast.forecasters.wake.network import WakeNetwork
from wakecast.forecasters.wake.weights import BASE_FILE, BASE_FORMAT, Weights
from wakecast.memory.merging import merged, to_minutes
from wakecast.pipeline import archive
from wakecast.pipeline.predictor import Predictor
from wakecast.training.network import load_weights, to_batch
from wakecast.training.run import Run

NEWCOMER = round_the_bend(mmsi=5, begin=2000)


def miss_m(model, seen=NEWCOMER[:12], **options):
    """Over the next quarter of an hour, which takes it round the bend."""
    return error_m(wakecast.predict(seen, model, **options).filter(mmsi=5), NEWCOMER)[:15].mean()


@pytest.fixture(scope="module")
def fork():
    """Ships bound north, of which every other turns to port."""
    return pl.concat(
        round_the_bend(mmsi=2 * ship + 100, begin=10 * ship, offset_m=ship % 7 * 5, side=(-1) ** ship)
        for ship in range(40)
    )


def test_the_base_weights_are_small_and_hold_nothing_else():
    header, arrays = BASE_FORMAT.read(BASE_FILE)
    assert BASE_FILE.stat().st_size < 5e6
    assert all(name.endswith((".weight", ".bias", "_seen")) for name in arrays)
    assert len(header["left out"]) == 4


def test_with_no_model_the_files_own_past_is_the_memory(fairway):
    both = pl.concat([fairway, NEWCOMER[:12]])
    assert miss_m("wake", both) < miss_m("dead-reckoning") / 3
    assert miss_m("wake") > 3 * miss_m("wake", both)


def test_forecasting_does_not_load_torch():
    script = (
        "import sys, wakecast; wakecast.predict(wakecast.sample_reports()); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_numpy_answers_as_torch_does(trained, later):
    model, tracks = trained("wake"), wakecast.clean(later)
    inputs = network_inputs(
        Predictor.of(model, tracks).builder.examples(np.flatnonzero(tracks.moving)[::7]).history
    )
    load_weights(network := TrainableWake(model.forecaster.sizes, 0.0, 0), model.forecaster.weights.path)
    with torch.no_grad():
        expected = network.network()(to_batch(inputs))
    for found, part in zip(WakeNetwork(model.forecaster.weights.path)(inputs), expected, strict=True):
        assert found == pytest.approx(part.numpy(), abs=1e-3)


@pytest.mark.parametrize("epochs", [0, 1])
def test_the_base_weights_stay_unless_validation_improves(fairway, epochs, monkeypatch):
    monkeypatch.setattr(TrainableWake, "loss", lambda network, batch: -network.score(batch))
    model = wakecast.train(fairway, epochs=epochs)
    assert all(
        np.array_equal(model.forecaster.weights.path[name], part)
        for name, part in Weights.of(BASE_FORMAT.read(BASE_FILE)[1]).path.items()
    )
    assert model.record.validation_cases > 0
    assert miss_m(model) < miss_m("dead-reckoning") / 3


def test_thin_history_still_gives_a_model(caplog, tmp_path):
    with caplog.at_level(logging.WARNING):
        wakecast.train(round_the_bend(mmsi=7)).save(tmp_path / "thin.wake")
    assert "Keeping the base weights" in caplog.text
    assert miss_m(tmp_path / "thin.wake") < miss_m("dead-reckoning") / 2


@pytest.mark.parametrize(("horizon", "step", "steps"), [("1m", "10s", 6), ("5m", "1m", 5), ("3h", "10m", 18)])
def test_the_base_weights_serve_any_timing(horizon, step, steps):
    ship = traffic.straight(260)
    forecast = wakecast.predict(ship, at=minute(60), horizon=horizon, step=step)
    assert len(forecast) == steps
    assert (
        error_m(forecast, ship) < forecast.filter(pl.col("time").dt.second() == 0)["major_m"].to_numpy()
    ).all()


@pytest.mark.parametrize("every_s", [2, 60, 600])
@pytest.mark.parametrize("columns", [pl.all(), pl.col("mmsi", "time", "lat", "lon")])
def test_any_rate_of_reports_will_do(fairway, every_s, columns):
    seen = round_the_bend(mmsi=5, begin=2000, every_s=every_s).filter(pl.col("time") <= minute(2010))
    assert miss_m("wake", pl.concat([fairway, seen]).select(columns)) < miss_m("dead-reckoning", seen) / 3


def test_a_fork_gives_two_routes_and_the_passages_behind_them(fork, tmp_path):
    prediction = wakecast.forecast(pl.concat([fork, NEWCOMER[:12]]))
    ends = prediction.routes.group_by("route", maintain_order=True).last()
    assert ends["probability"].sum() == pytest.approx(1)
    assert ends["lon"].min() < 3.97
    assert ends["lon"].max() > 4.03
    assert ends.filter((pl.col("lon") - 4).abs() > 0.03)["probability"].is_between(0.2, 0.8).all()
    assert prediction.routes.filter(route=0).select(prediction.table.columns).equals(prediction.table)

    passages = prediction.passages
    assert 0 < passages["weight"].sum() <= 1
    assert (passages["passed"] < minute(420)).all()
    assert apart_m(passages.select(pl.col("lat", "lon").list.first()), NEWCOMER[11]).max() < 50

    wakecast.write(prediction, tmp_path / "a.geojson", routes=True)
    features = json.loads((tmp_path / "a.geojson").read_text())["features"]
    assert [feature["properties"]["route"] for feature in features] == ends["route"].to_list()


def test_the_ellipse_is_wide_at_a_fork_and_narrow_in_a_lane(fork, fairway):
    def area(traffic):
        return wakecast.predict(pl.concat([traffic, NEWCOMER[:12]])).select(
            pl.col("major_m") * pl.col("minor_m")
        )[-1, 0]

    assert area(fork) > 2 * area(fairway)


def test_paths_stay_on_the_water_that_ships_use(trained, later):
    off_water = dict(wakecast.evaluate(later, trained("wake")).summary.select("model", "off_water").rows())
    assert off_water["wake"] < 0.01 < 0.1 < off_water["dead-reckoning"]


def test_remembering_adds_routes_once_and_changes_no_weight(fairway):
    elsewhere = wakecast.train(traffic.fairway(first=60, origin=(10.0, 10.0)), epochs=0)
    grown = elsewhere.remember(fairway)
    assert miss_m(grown) < miss_m(elsewhere) / 3
    assert grown.forecaster is elsewhere.forecaster
    assert len(grown.remember(fairway).memory.xyz) == len(grown.memory.xyz) > len(elsewhere.memory.xyz)
    with pytest.raises(SettingError, match="no route memory"):
        wakecast.train(fairway, "kalman").remember(fairway)


def test_a_full_memory_forgets_the_oldest_passages_of_the_busiest_water(trained):
    quiet = wakecast.train(round_the_bend(mmsi=7, begin=-9000, origin=(20.0, 20.0))).memory
    kept = merged([to_minutes(trained("wake").memory), to_minutes(quiet)], max_minutes=500)
    assert 400 < len(kept.xyz) <= 500
    assert 7 in kept.mmsi
    assert kept.mmsi[kept.mmsi != 7].min() > 240


def test_an_archive_too_large_to_hold_is_sampled_but_remembered_whole(monkeypatch):
    many = traffic.fairway(100)
    whole = wakecast.train(many, epochs=0)
    monkeypatch.setattr(archive, "MAX_REPORTS", 2000)
    sampled = wakecast.train(many, epochs=0)
    assert (sampled.record.reports, sampled.record.ships) == (whole.record.reports, whole.record.ships)
    assert sampled.record.validation_cases < whole.record.validation_cases
    assert np.array_equal(sampled.memory.xyz, whole.memory.xyz)


def test_pretraining_is_seeded_and_fits_the_default_networks(fairway, monkeypatch):
    monkeypatch.setattr(views, "VALIDATING_SHIPS", 0.2)
    monkeypatch.setattr(views, "VIEWS", views.VIEWS[2:5])
    run = Run(epochs=1, max_cases=300, progress=False)

    def pretrained():
        path_weights = path.pretrain_path(fairway, run)
        return Weights(path_weights, mixture.pretrain_mixture(fairway, path_weights, run)).arrays()

    first = pretrained()
    second = pretrained()
    _, shipped = BASE_FORMAT.read(BASE_FILE)
    assert all(np.array_equal(first[name], second[name]) for name in first)
    assert {name: part.shape for name, part in first.items()} == {
        name: part.shape for name, part in shipped.items()
    }
