"""The distribution of `wake`: its lines, its paths, and the one path that it serves."""

import numpy as np
import polars as pl
import pytest
import torch
from traffic import KNOT, minute, reports, round_the_bend

import wakecast
from wakecast.core.arrays import length
from wakecast.core.timing import Timing
from wakecast.forecasters.wake.features import network_inputs
from wakecast.forecasters.wake.forecaster import Wake
from wakecast.forecasters.wake.forks import parting_from
from wakecast.forecasters.wake.mixture import features
from wakecast.forecasters.wake.mixture.lines import PASSAGES, coordinates_on, points_on
from wakecast.forecasters.wake.mixture.loss import TrainableMixture
from wakecast.forecasters.wake.mixture.median import towards_median_m
from wakecast.forecasters.wake.mixture.network import MixtureNetwork
from wakecast.forecasters.wake.mixture.weighed import Weighed
from wakecast.forecasters.wake.network import WakeNetwork
from wakecast.forecasters.wake.settings import WakeSettings
from wakecast.memory.used_water import on_used_water
from wakecast.pipeline.inputs import InputBuilder
from wakecast.training.network import load_weights, to_batch

NOW = 2000
NEWCOMER = round_the_bend(mmsi=5, begin=NOW)[:12]
LEADS_S = Timing().leads_s
SEED = np.array([7])


def past_ships(make):
    return pl.concat(make(ship, mmsi=2 * ship + 100, begin=10 * ship) for ship in range(40))


def turning(ship, **options):
    """Every other ship turns to port."""
    return round_the_bend(offset_m=ship % 7 * 5, side=(-1) ** ship, **options)


def stopping(ship, mmsi, begin):
    """Due north. Every other ship stops for good after 5 km."""
    seconds = np.arange(0, 4200, 60)
    run_m = np.minimum(seconds * 10 * KNOT, 5000 if ship % 2 else np.inf)
    sog = np.where(run_m == 5000, 0.0, 10.0)
    return reports(seconds + 60 * begin, run_m, ship % 7 * 5.0, mmsi=mmsi, sog=sog, cog=0.1, vessel_type=70)


def asked(traffic):
    """The base model, and the examples of the newcomer's last report."""
    wake = Wake(Timing(), WakeSettings())
    tracks = wakecast.clean(pl.concat([traffic, NEWCOMER], how="vertical_relaxed"))
    row = np.flatnonzero(tracks.mmsi == 5)[-1:]
    return wake, InputBuilder(wake.needs, wake.timing, tracks).examples(row)


@pytest.fixture(scope="module")
def fork():
    wake, examples = asked(past_ships(turning))
    return wake.distribution(examples.history)


def test_paths_take_either_branch_and_hardly_any_runs_between(fork):
    ends_m = fork.draw(400, LEADS_S, SEED)[0, :, -1]
    on_a_branch = (np.abs(ends_m[:, 0] - 3600) < 300) & (np.abs(ends_m[:, 1]) > 1500)
    assert on_a_branch.mean() > 0.7
    assert 0.25 < np.mean(ends_m[on_a_branch, 1] > 0) < 0.75


def test_a_path_keeps_its_branch_and_a_speed_that_a_ship_can_sail(fork):
    paths_m = fork.draw(400, LEADS_S, SEED)[0]
    has_turned = np.abs(paths_m[:, 19, 1]) > 1000
    assert (np.sign(paths_m[has_turned, 19, 1]) == np.sign(paths_m[has_turned, -1, 1])).all()
    speed_kn = np.linalg.norm(np.diff(paths_m, axis=1, prepend=0), axis=-1) / 60 / KNOT
    assert np.quantile(speed_kn.max(axis=1), 0.98) < 25
    assert np.median(np.abs(np.diff(speed_kn, axis=1))) < 0.5


def test_a_seed_gives_the_same_paths_at_any_leads(fork):
    whole_m = fork.draw(30, LEADS_S, SEED)
    np.testing.assert_allclose(fork.draw(30, LEADS_S[[9, 29]], SEED), whole_m[:, :, [9, 29]], atol=0.01)
    assert not np.allclose(fork.draw(30, LEADS_S, SEED + 1), whole_m)


def test_coordinates_on_a_line_lead_back_to_their_point(fork):
    vertices = np.ascontiguousarray(fork.lines.vertices[:, PASSAGES][:, :1])
    along_m = np.array([[[-200, 500, 2000, 7000, 40_000]]], np.float32)
    across_m = np.array([[[10, -40, 0, 80, 5]]], np.float32)
    points_m = points_on(vertices, along_m, across_m)[:, 0]
    found = coordinates_on(vertices, points_m, along_m[:, 0])
    np.testing.assert_allclose(found, [along_m, across_m], atol=1)


def test_where_half_of_the_ships_stop_the_served_path_does_not_crawl():
    traffic = pl.concat([past_ships(stopping), NEWCOMER], how="vertical_relaxed")
    sog = wakecast.predict(traffic)["sog"]
    assert sog.is_between(1, 6).sum() <= 5

    wake, examples = asked(past_ships(stopping))
    run_m = wake.distribution(examples.history).draw(400, LEADS_S, SEED)[0, :, -1, 0]
    assert np.mean(np.abs(run_m - 1600) < 400) > 0.1
    assert np.mean(run_m > 8000) > 0.15


def test_at_a_fork_the_served_path_takes_one_branch():
    table = wakecast.predict(pl.concat([past_ships(turning), NEWCOMER]))
    assert abs(table["lon"][-1] - 4) > 0.04
    assert table["sog"].min() > 6


def test_water_is_used_only_once_that_is_known():
    _, examples = asked(round_the_bend(mmsi=7))
    history = examples.history
    points_m = np.array([[[1000, 0], [1000, 40], [1000, 600], [9000, 0]]])

    def used(cutoff):
        cutoff_s = np.array([cutoff.timestamp()])
        return on_used_water(history.precedents.memories, history.frames, cutoff_s, points_m)[0].tolist()

    assert used(minute(NOW)) == [True, True, False, False]
    assert used(minute(5)) == [False] * 4


def test_numpy_weighs_the_lines_as_torch_does():
    wake, examples = asked(past_ships(turning))
    arrays = features.training_arrays(wake.weights.path, examples)
    trainable = TrainableMixture(arrays, dropout=0.0, seed=0)
    load_weights(trainable, wake.weights.mixture)
    with torch.no_grad():
        expected = trainable.network()(to_batch(arrays))
    found = MixtureNetwork(wake.weights.mixture)(
        {name: part.astype(np.float32) for name, part in arrays.items()}
    )
    for own, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(own, theirs.numpy(), atol=1e-3, rtol=1e-4)


def test_the_step_towards_the_median_lowers_the_mean_distance_to_the_drawn_paths():
    wake, examples = asked(past_ships(turning))
    history = examples.history
    inputs = network_inputs(history)
    weighed = Weighed.of(
        wake.weights.mixture, *features.describe(history, inputs, WakeNetwork(wake.weights.path)(inputs))
    )
    nodes_s = history.timing.nodes_s
    drawn_m = weighed.mixture().draw(400, nodes_s, SEED)[0]
    far_off_m = 2 * history.dead_reckoning_m(nodes_s)
    before_m = length(drawn_m - far_off_m).mean(axis=0)
    after_m = length(drawn_m - towards_median_m(weighed, far_off_m)).mean(axis=0)
    assert (after_m < 0.7 * before_m).all()


def test_another_path_sets_out_as_the_forecast_does():
    nodes_s = np.array([60.0, 180.0, 600.0, 1800.0])
    parted_m = parting_from(np.zeros((4, 2)), np.full((4, 2), 100.0), nodes_s)[:, 0]
    assert parted_m[0] < 10
    assert parted_m[1:].tolist() == pytest.approx([50, 100, 100])
