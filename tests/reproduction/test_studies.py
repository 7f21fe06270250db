import dataclasses

import numpy as np
import polars as pl
import pytest
from traffic import fairway, minute, round_the_bend, straight

import wakecast
from wakecast.core.errors import InputError, SettingError, TooLittleDataError
from wakecast.core.timing import Timing
from wakecast.forecasters import registry
from wakecast.reproduction import protocols, series
from wakecast.reproduction.budget import RATES, Budget, is_network
from wakecast.reproduction.result import FILE_NAMES
from wakecast.reproduction.series_file import read_series
from wakecast.reproduction.studies import STUDIES
from wakecast.reproduction.subjects import Job, StudyData
from wakecast.reproduction.tasks import Task, Worker
from wakecast.reproduction.traffic import Traffic
from wakecast.reproduction.verdicts import NOT_RUN, UNDERTRAINED, UNTESTABLE
from wakecast.training.run import Run


@pytest.fixture(scope="module")
def two_ferries():
    """One sails the bend, and one a straight line, every three hours for two days."""
    bend = [round_the_bend(mmsi=1, begin=180 * trip, knots=5 + trip % 3 / 4) for trip in range(16)]
    line = [straight(80, mmsi=2, begin=180 * trip + 7, course=200.0 + trip % 2) for trip in range(16)]
    return pl.concat([*bend, *line], how="diagonal")


# The other studies have so many arms that each takes about a minute.
QUICK_STUDY = "tcn-abilstm"


@pytest.mark.parametrize(
    "paper",
    [pytest.param(name, marks=() if name == QUICK_STUDY else pytest.mark.slow) for name in registry.PAPERS],
)
def test_no_claim_is_judged_after_one_batch_and_a_second_run_trains_nothing(
    paper, two_ferries, tmp_path, monkeypatch
):
    monkeypatch.setattr("wakecast.reproduction.budget.RATES", dict.fromkeys(RATES, (0.006,)))
    monkeypatch.setattr("wakecast.reproduction.budget._WAKE_EPOCHS", 0)
    options = {"out": tmp_path, "batches": 1, "seeds": 2}
    # Writing every chart to files would take longer than the rest.
    charts = []
    monkeypatch.setattr("wakecast.reproduction.result.save_charts", lambda new, _: charts.extend(new.items()))
    result = wakecast.reproduce(paper, two_ferries, **options)
    assert len(dict(charts)) == len(charts) == (tmp_path / FILE_NAMES[0]).read_text("utf-8").count("<figure>")
    study = STUDIES[paper]
    claims = sum(len(experiment.claims) for experiment in study.in_frames)
    assert len(result.verdicts) == claims + len(study.untestable)
    for frame in ("paper", "ship"):
        verdicts = pl.read_csv(tmp_path / "verdicts.csv").filter(frame=frame)["verdict"]
        assert verdicts[0] == UNDERTRAINED
        assert set(verdicts) <= {UNDERTRAINED, UNTESTABLE}
    assert not result.figures["converged"].any()
    assert result.verdicts["reason"].str.len_chars().min() > 10
    assert {paper, "dead-reckoning", "wake"} <= set(result.figures["model"])
    page, *tables = ((tmp_path / name).read_text(encoding="utf-8") for name in FILE_NAMES)
    assert all(text in page for text in ("<svg", "scaled down", "heading is missing in 100%"))
    assert all(tables)
    written = pl.read_csv(tmp_path / "figures.csv")["value"]
    assert written.to_list() == pytest.approx(result.figures["value"].to_list(), rel=1e-5)

    monkeypatch.setattr(Worker, "__call__", None)
    assert wakecast.reproduce(paper, two_ferries, **options).verdicts.equals(result.verdicts)


def test_a_default_run_without_the_ship_frame_says_so_in_its_report(two_ferries, tmp_path, monkeypatch):
    study = STUDIES[QUICK_STUDY]
    small = dataclasses.replace(study, batches=1, ship_frame_by_default=False, variants=["wake"])
    monkeypatch.setitem(STUDIES, QUICK_STUDY, small)
    monkeypatch.setattr("wakecast.reproduction.budget.RATES", dict.fromkeys(RATES, (0.006,)))
    monkeypatch.setattr("wakecast.reproduction.result.save_charts", lambda *_: None)
    result = wakecast.reproduce(QUICK_STUDY, two_ferries, out=tmp_path, seeds=2)
    assert set(result.verdicts.filter(frame="ship")["verdict"]) == {NOT_RUN}
    assert set(result.figures["frame"].drop_nulls()) == {"paper"}
    assert NOT_RUN in (tmp_path / FILE_NAMES[0]).read_text("utf-8")


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("paper", registry.PAPERS)
def test_rivals_get_the_same_set_up_and_search_in_each_frame(paper, full):
    budget = Budget.of(STUDIES[paper], full=full)
    shared = "frame hidden learning_rate batch_size max_epochs epoch_batches schedule optimiser roll"

    def set_up(job):
        own = vars(registry.settings_of(job.model, job.settings))
        return job.timing, job.run, *(own[name] for name in shared.split())

    for experiment, frame in zip(budget.study.in_frames, ["paper", "ship"], strict=False):
        arms = [arm for arm in experiment.arms if not arm.settings and is_network(arm.name)]
        jobs = [[*budget.trials(arm, experiment), *budget.jobs(arm, experiment)] for arm in arms]
        [set_ups] = {tuple(map(set_up, of_one_arm)) for of_one_arm in jobs}
        assert len(set_ups) == len(RATES[frame]) + (5 if full else 3)
        assert frame in set_ups[0]


def test_the_time_goes_to_the_ship_frame_and_to_the_rows_that_claims_compare():
    def runs(budget):
        """For each row of the main table: its seeds, and the most batches of each."""
        main = budget.study.experiments[0]
        jobs = {arm.label: budget.jobs(arm, main) for arm in main.arms if is_network(arm.name)}
        return {
            label: (len(own), own[0].settings["max_epochs"] * own[0].settings["epoch_batches"])
            for label, own in jobs.items()
        }

    default = runs(Budget.of(STUDIES["tcn-abilstm"]))
    assert (default["lstm"], default["tcn-abilstm, ship frame"]) == ((3, 1200), (1, 2400))
    chosen = runs(Budget.of(STUDIES["seq2seq-ca"], batches=800))
    assert chosen["rnn"] == chosen["means + MPC"] == (5, 800)
    assert (chosen["seq2seq-dot"], chosen["seq2seq-ca, ship frame"]) == ((3, 800), (1, 800))
    assert set(runs(Budget.of(STUDIES["seq2seq-ca"], full=True, batches=800)).values()) == {(5, 800)}


def test_the_full_run_has_the_papers_sizes():
    budget = Budget.of(STUDIES["dqe-stien"], full=True)
    main = budget.study.experiments[0]
    own = registry.settings_of("dqe-stien", budget.jobs(main.arms[0], main)[0].settings)
    assert (own.width, own.layers, own.encoded, own.hidden) == (256, 4, 2, 256)


def test_routes_are_of_harbour_length(two_ferries):
    coaster = [straight(200, mmsi=3, begin=300 * trip, course=90.0 + trip % 2) for trip in range(16)]
    tracks = wakecast.clean(pl.concat([two_ferries, *coaster], how="diagonal"))
    assert wakecast.typical_routes(tracks).routes["length_m"].max() > 50_000
    routes = protocols.two_routes(StudyData(tracks, None, is_bundled=False, full=False, quick=True))
    assert [route.reports["mmsi"].unique().to_list() for route in routes] == [[1], [2]]


def test_only_the_row_that_says_so_knows_the_next_report():
    def first_forecast(reports, interpolation):
        subject = Traffic("", wakecast.clean(reports).table, [minute(300).timestamp()])
        timing = Timing(horizon_s=60, step_s=60, history_s=120)
        cases = subject.held_out(timing, 1000)
        outcome = subject.run_yardstick(Job("dead-reckoning", timing, {}, Run(), interpolation), cases)
        return outcome.forecast[0], cases.kinds["time_s"][0]

    reports = fairway(40)
    issued_s = first_forecast(reports, None)[1]
    afterwards = pl.col("time").dt.epoch("s") > issued_s
    changed = reports.with_columns(lon=pl.when(afterwards).then(pl.col("lon") + 0.001).otherwise("lon"))
    assert np.array_equal(first_forecast(reports, None)[0], first_forecast(changed, None)[0])
    assert not np.array_equal(first_forecast(reports, "cubic")[0], first_forecast(changed, "cubic")[0])


def test_a_network_learns_any_table_of_series(tmp_path):
    phase = np.arange(600) / 4
    pl.DataFrame({"day": "x", "a": np.sin(phase), "b": np.cos(phase)}).write_csv(tmp_path / "waves.csv")
    subject = series.Series("waves", read_series(tmp_path / "waves.csv").to_numpy(), "")
    timing = Timing(horizon_s=300, step_s=60, history_s=600)
    settings = {"frame": "paper", "learning_rate": 0.01, "max_epochs": 2}
    cases = subject.held_out(timing, 100)

    def mean_error(model, settings):
        [outcome] = Worker([(subject, cases)])(Task(0, [Job(model, timing, settings, Run())]))
        return np.abs(outcome.error[..., :2]).mean()

    assert mean_error("cnn", settings) < 0.2 * mean_error("dead-reckoning", {})


@pytest.mark.parametrize(
    ("paper", "options", "error", "cause"),
    [
        ("ab-lgr", {}, SettingError, "did you mean 'ab-lgru'"),
        ("ab-lgru", {"seeds": 1}, SettingError, "seeds must be"),
        ("ab-lgru", {"batches": 0}, SettingError, "batches must be"),
        ("ab-lgru", {"workers": 0}, SettingError, "workers must be"),
        ("ab-lgru", {}, TooLittleDataError, "no two routes"),
        ("tcn-abilstm", {}, TooLittleDataError, "cannot reproduce"),
        ("dqe-stien", {"series": pl.DataFrame({"a": [1.0] * 99})}, InputError, "numeric columns"),
    ],
)
def test_wrong_calls_name_their_cause_and_write_nothing(paper, options, error, cause, tmp_path):
    with pytest.raises(error, match=cause):
        wakecast.reproduce(paper, straight(40), out=tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())
