import numpy as np
import polars as pl
import pytest
from traffic import KNOT, straight

import wakecast
from wakecast.core.errors import SettingError
from wakecast.evaluation.displacement import METRICS, sample_errors
from wakecast.forecasters import registry
from wakecast.forecasters.papers.shared.sizes import size_of
from wakecast.tracks.windows import build_truth

SHORT = {"horizon": "5m", "history": "5m", "epochs": 2}


@pytest.fixture(scope="module")
def two_seeds(fairway):
    return wakecast.compare(fairway, ["cnn"], seeds=2, seed=3, **SHORT)


def test_the_best_ade_and_the_best_fde_may_be_of_different_samples():
    early_m = [[0.0, 0.0], [30.0, 40.0]]  # 0 and 50 m off
    late_m = [[60.0, 0.0], [0.0, 10.0]]  # 60 and 10 m off
    errors = sample_errors(np.array([[early_m, late_m]]) + 7, np.full((1, 2, 2), 7))
    assert errors.min_ade_m.tolist() == [[0, 25]]
    assert errors.min_fde_m.tolist() == [[0, 10]]
    # Only starboard at the second step has both samples on one side: 25 less half of 30.
    assert errors.crps_m.tolist() == [[0, 10 / 4]]


def test_the_crps_of_few_samples_is_that_of_their_gaussian():
    paths_m = np.random.default_rng(0).normal(0, 100, (20_000, 5, 1, 2))
    exact_m = 100 * (2**0.5 - 1) / np.pi**0.5
    assert sample_errors(paths_m, np.zeros((20_000, 1, 2))).crps_m.mean() == pytest.approx(exact_m, rel=0.02)


def test_ade_fde_and_rmse_agree_with_sums_by_hand():
    # Each ship says 12 knots and makes 10, so it falls behind by 1, 2 and 3 times this.
    behind_m = 120 * KNOT
    ships = [straight(60, begin=20 * ship, mmsi=ship + 1).with_columns(sog=12.0) for ship in range(20)]
    evaluation = wakecast.evaluate(pl.concat(ships), "dead-reckoning", horizon="3m")
    by_lead = evaluation.by("lead").select("ade_m", "fde_m", "rmse_m").to_numpy() / behind_m
    expected = np.array([[1, 1, 1], [1.5, 2, (5 / 2) ** 0.5], [2, 3, (14 / 3) ** 0.5]])
    assert by_lead == pytest.approx(expected, abs=1e-3)
    assert evaluation.summary.select(METRICS).row(0) == evaluation.by("lead").select(METRICS).row(-1)


def test_the_best_of_k_is_of_the_samples_that_users_get(trained, later):
    model = trained("routes")
    case = wakecast.evaluate(later, model, best_of=7).cases.filter(model="routes").row(0, named=True)
    prediction = model.forecast(later, at=case["issued"], mmsi=case["mmsi"])
    history, _ = prediction.batches[0]
    rows = wakecast.clean(later).table.with_row_index().filter(mmsi=case["mmsi"], time=case["issued"])
    truth_m = build_truth(
        wakecast.clean(later), rows["index"].to_numpy().astype(int), history.frames, model.timing.leads_s
    )
    paths_m = prediction.predictor.draw(prediction.cases, 7, model.timing.leads_s, seed=0)
    distances_m = np.linalg.norm(paths_m[0] - truth_m, axis=-1)
    assert case["min_ade_m"] == pytest.approx(distances_m.mean(axis=1).min(), rel=1e-3)
    assert case["min_fde_m"] == pytest.approx(distances_m[:, -1].min(), rel=1e-3)


def test_scores_are_the_mean_and_spread_of_the_seeds_and_their_cases(two_seeds):
    network, reckoning = two_seeds.summary.rows(named=True)
    assert two_seeds.by_seed.select("model", "seed").rows() == [("cnn", 3), ("cnn", 4), ("dead-reckoning", 3)]
    cases = two_seeds.cases.filter(model="cnn", state="under way")
    first_m, second_m = (cases.filter(seed=seed)["fde_m"].mean() for seed in (3, 4))
    assert len(cases) == 2 * network["cases"]
    assert first_m != second_m
    assert network["fde_m"] == pytest.approx((first_m + second_m) / 2)
    assert network["fde_sd_m"] == pytest.approx(abs(first_m - second_m) / 2**0.5)
    assert network["rmse_m"] == pytest.approx(two_seeds.by_seed.filter(model="cnn")["rmse_m"].mean())
    assert network["ade_m"] == pytest.approx(network["error_m"])
    assert network["sampled_cases"] == reckoning["sampled_cases"]
    assert (reckoning["seeds"], reckoning["ade_sd_m"]) == (1, None)
    assert two_seeds.losses.select("seed", "epoch").rows() == [(3, 1), (3, 2), (4, 1), (4, 2)]


def test_rows_keep_their_names_and_every_output_says_what_ran(two_seeds, tmp_path):
    rows = two_seeds.summary.select("model", "frame", "size").rows()
    assert rows == [("cnn", "ship", "small"), ("dead-reckoning", None, None)]
    for name in ("table.md", "table.tex", "page.html"):
        wakecast.write(two_seeds, tmp_path / name)
        text = (tmp_path / name).read_text(encoding="utf-8")
        assert "cnn (ship frame, small)" in text
        assert "minADE20" in text


def test_every_figure_is_written_as_pdf_and_png(two_seeds, tmp_path):
    paths = wakecast.write_figures(two_seeds, tmp_path / "new")
    assert [path.stem for path in paths[::2]] == ["error", "coverage", "cases", "loss-cnn"]
    assert {(path.suffix, path.read_bytes()[:4]) for path in paths} == {
        (".pdf", b"%PDF"),
        (".png", b"\x89PNG"),
    }


@pytest.mark.parametrize("frame", ["ship", "paper"])
def test_either_size_runs_in_either_frame(frame):
    for size, expected in {"small": (32, 1, 64), "paper": (256, 4, 256)}.items():
        settings = registry.settings_of("dqe-stien", {"frame": frame, "size": size})
        assert (settings.frame, settings.width, settings.layers, settings.hidden) == (frame, *expected)
        assert size_of(settings, registry.kind_of("dqe-stien").paper.settings) == size
    settings = registry.settings_of("dqe-stien", {"frame": frame, "size": "paper", "layers": 2})
    assert size_of(settings, registry.kind_of("dqe-stien").paper.settings) == "custom"


def test_a_model_file_keeps_its_losses_and_its_size(fairway, tmp_path):
    model = wakecast.train(fairway, "cnn", size="paper", **SHORT)
    model.save(tmp_path / "model.wake")
    loaded = wakecast.load(tmp_path / "model.wake")
    assert loaded.losses["epoch"].to_list() == [1, 2]
    assert loaded.losses.equals(model.losses)
    assert loaded.forecaster.architecture()[:2] == ("ship", "paper")


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("cnn", {"seeds": 0}, "seeds must be"),
        ("dead-reckoning", {"seeds": 2}, "no model learns"),
        ("cnn", {"best_of": 1}, "best_of must be"),
        ("cnn", {"size": "huge"}, "size"),
    ],
)
def test_wrong_options_are_refused_before_reading(model, options, message):
    with pytest.raises(SettingError, match=message):
        wakecast.evaluate("missing.csv", model, **options)
