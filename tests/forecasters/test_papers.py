"""What is particular to each paper's network, and to the two frames."""

import numpy as np
import polars as pl
import pytest
import torch
from polars.testing import assert_frame_equal
from traffic import apart_m, error_m, fairway, minute, round_the_bend, straight

import wakecast
from wakecast.core.errors import SettingError
from wakecast.core.history import HEADING
from wakecast.core.timing import Timing
from wakecast.forecasters import registry
from wakecast.forecasters.papers.shared.frame import Inputs, Sizes
from wakecast.forecasters.papers.shared.gaussian import gaussian, gaussian_loss, gaussian_spread
from wakecast.forecasters.papers.shared.network import FramedNetwork
from wakecast.pipeline.inputs import InputBuilder

FIVE = ["tcn-abilstm", "seq2seq-ca", "ab-lgru", "atten-lstm", "dqe-stien"]
SIZES = Sizes(window=12, inputs=4, position_inputs=2, steps=5, means=2, outputs=5)
TRAFFIC = fairway(12)


def layers(name, **settings):
    torch.manual_seed(0)
    return registry.kind_of(name).Layers(SIZES, registry.settings_of(name, settings)).eval()


def inputs():
    return Inputs(3 * torch.randn(8, SIZES.window, SIZES.inputs), torch.randn(8, SIZES.means))


def test_the_tcn_cannot_see_forward():
    tcn = layers("tcn-abilstm", blocks=3).tcn
    steps = torch.randn(2, 4, 12)
    changed = steps.clone()
    changed[:, :, 7] += 1
    moved = (tcn(steps) != tcn(changed)).any(0).any(0)
    assert moved.tolist() == [False] * 7 + [True] * 5


@pytest.mark.parametrize("kind", ["concat", "dot", "cosine", "additive", "bilinear"])
def test_attention_differs_between_decoder_steps(kind):
    network = layers("seq2seq-ca", attention=kind)
    weights = []
    network.attention.register_forward_hook(lambda module, given, scores: weights.append(scores.softmax(-1)))
    network(inputs())
    # A linear score would leave only rounding, of about 1e-8.
    assert (weights[0] - weights[-1]).abs().max() > 1e-5


def test_the_backward_pass_of_ab_lgru_is_a_gru_that_ends_at_the_first_step():
    both_ways = layers("ab-lgru").both_ways
    assert isinstance(both_ways.ahead, torch.nn.LSTM)
    assert isinstance(both_ways.back, torch.nn.GRU)
    states, ends = both_ways(inputs().past)
    assert torch.equal(ends, torch.cat([states[:, -1, :64], states[:, 0, 64:]], -1))


def test_dqe_stien_has_the_papers_sizes_and_each_ablation_changes_it():
    network = layers("dqe-stien", frame="paper")
    assert network.convolution.weight.shape == (64, 4, 3)
    assert [len(encoder.layers) for encoder in network.encoders] == [4, 4]
    ablations = ["", "-no-motion", "-no-convolution", "-no-encoders", "-lstm"]
    networks = [layers(f"dqe-stien{ablation}") for ablation in ablations]
    parameter_counts = {sum(part.numel() for part in network.parameters()) for network in networks}
    assert len(parameter_counts) == len(ablations)


def test_only_training_is_taught_the_truth():
    network = wakecast.train(TRAFFIC, "seq2seq-ca", frame="paper", horizon="5m", epochs=1).forecaster.network
    batches = [{"past": torch.ones(3, 20, 4), "truth": torch.full((3, 5, 4), truth)} for truth in (0.0, 1.0)]
    assert torch.equal(*map(network, batches))
    assert not torch.equal(*map(network.train(), batches))


@pytest.mark.parametrize(("miles", "matters"), [(5.9, True), (6.1, False)])
def test_a_neighbour_matters_only_within_six_miles(trained, miles, matters):
    ship = straight(10)
    model = trained("atten-lstm")
    other = straight(10, mmsi=2, origin=(50 + miles * 1852 / 111_195, 4.0))
    moved_m = apart_m(model.predict(pl.concat([ship, other])).filter(mmsi=1), model.predict(ship)).max()
    if matters:
        assert moved_m > 0.1
    else:
        assert moved_m < 0.005


def test_the_gaussian_loss_and_ellipse_agree_with_torch():
    torch.manual_seed(0)
    numbers = torch.randn(50, 3, dtype=torch.float64)
    miss = torch.randn(50, 2, dtype=torch.float64)
    deviation, correlation = gaussian(numbers)
    covariance = (
        deviation[:, :, None]
        * deviation[:, None]
        * torch.where(torch.eye(2) == 1, 1, correlation[:, None, None])
    )
    normal = torch.distributions.MultivariateNormal(torch.zeros(2, dtype=torch.float64), covariance)
    torch.testing.assert_close(gaussian_loss(miss, numbers), -normal.log_prob(miss))
    reach = np.linalg.solve(gaussian_spread(numbers), normal.sample((400,)).numpy()[..., None])
    assert (np.linalg.norm(reach[..., 0], axis=-1) <= 1).mean() == pytest.approx(0.9, abs=0.01)


def test_the_genetic_algorithm_improves_the_starting_weights():
    def error_m(generations):
        options = {"frame": "paper", "epochs": 0, "hidden": 8, "generations": generations}
        return wakecast.train(TRAFFIC, "ga-bp", **options).record.validation_error_m

    assert error_m(30) < 0.8 * error_m(0)


@pytest.mark.parametrize("name", FIVE)
def test_the_papers_frame_learns_and_saves_even_across_180_degrees(name, tmp_path):
    waters = {"origin": (10.0, 179.97)}
    small = {"width": 16, "layers": 1, "epoch_batches": 0} if name == "dqe-stien" else {}
    options = {
        "frame": "paper",
        "hidden": 24,
        "learning_rate": 0.01,
        "windows": "all",
        "roll": 0,
        "epochs": 4,
    }
    model = wakecast.train(
        fairway(24, **waters), name, horizon="3m", step="1m", history="4m", **options, **small
    )
    ship = round_the_bend(mmsi=5, begin=2000, **waters)
    forecast = model.predict(ship, at=minute(2030))
    assert error_m(forecast, ship).mean() < 500
    model.save(tmp_path / "model")
    assert_frame_equal(
        wakecast.load(tmp_path / "model").predict(ship, at=minute(2030)), forecast, check_exact=True
    )


def test_the_papers_frame_brings_the_papers_timing():
    timings = {name: registry.default_timing(name, {"frame": "paper"}) for name in FIVE}
    assert timings["ab-lgru"] == Timing(horizon_s=600, step_s=5, history_s=60)
    assert timings["atten-lstm"] == Timing(horizon_s=600, step_s=120, history_s=720)
    assert registry.default_timing("ab-lgru", {}) == Timing()


@pytest.mark.parametrize(("name", "frame"), [("gru", "paper"), ("gru", "ship"), ("atten-lstm", "ship")])
def test_a_rolling_forecast_feeds_on_itself(name, frame, monkeypatch):
    model = wakecast.train(
        TRAFFIC, name, frame=frame, horizon="5m", step="1m", history="4m", roll=2, epochs=1
    )
    predict = FramedNetwork.predict
    calls = []

    def watched(network, window):
        future, spread_m = predict(network, window)
        calls.append((window.past, future))
        return future, spread_m

    monkeypatch.setattr(FramedNetwork, "predict", watched)
    assert len(model.predict(pl.concat([straight(9), straight(9, mmsi=2, course=90.0)]))) == 10
    (first, forecast), (second, _), _ = calls
    assert np.array_equal(second[..., :2], np.concatenate([first[:, 2:], forecast], axis=1)[..., :2])


def test_fixes_are_the_reports_and_a_missing_heading_loses_only_itself():
    track = straight(20, course=30.0).with_columns(heading=pl.when(pl.int_range(21) < 12).then(33.0))
    forecaster = registry.create("ab-lgru", Timing(180, 60, 180), {})
    examples = InputBuilder(forecaster.needs, forecaster.timing, wakecast.clean(track)).examples(
        np.array([10])
    )
    fixes = np.concatenate([examples.history.past_fixes[0], examples.true_fixes[0]])
    np.testing.assert_allclose(
        fixes, track[8:14].select("lon", "lat", "sog", "cog", "heading").to_numpy(), atol=1e-5
    )
    assert np.isnan(fixes[:, HEADING]).sum() == 2


def test_window_offsets_choose_what_is_learned_from():
    def weights(windows):
        model = wakecast.train(TRAFFIC, "gru", horizon="5m", history="5m", windows=windows, epochs=3)
        return model.forecaster.state()["layers.dense.linear.bias"].tobytes()

    assert len({weights(windows) for windows in ("all", "random", "fixed")}) == 3


@pytest.mark.parametrize(
    ("name", "settings", "hint"),
    [
        ("seq2seq-cs", {}, "did you mean 'seq2seq-ca'"),
        ("tcn-abilstm", {"kernal": 3}, "did you mean 'kernel'"),
        ("seq2seq-ca", {"attention": "cosin"}, "did you mean 'cosine'"),
        ("dqe-stien", {"width": 30}, "multiple of 8"),
    ],
)
def test_a_wrong_name_gets_the_nearest_right_ones(name, settings, hint):
    with pytest.raises(SettingError, match=hint):
        wakecast.train(TRAFFIC, name, **settings)
