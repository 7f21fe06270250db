import dataclasses
import json
import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from traffic import meeting, straight

import wakecast
from wakecast.pipeline.model_file import FORMAT


def test_train_predict_evaluate(run):
    code, out, log = run("train past.csv -o a.wake --horizon 10m --epochs 1 --set width=24")
    assert code == 0
    assert "width=24" in out
    assert "holds tracks" in log
    assert run("models a.wake").out == out
    assert run("predict now.parquet -m a.wake --at 2024-03-01T17:40 -o a.parquet").exit == 0
    assert (
        pl.read_parquet("a.parquet")
        .drop("vessel_type", "ship_type", "geometry")
        .equals(wakecast.load("a.wake").predict("now.parquet", at="2024-03-01T17:40"))
    )
    code, out, _ = run("evaluate now.parquet -m a.wake -o scores.csv")
    assert code == 0
    labels = pl.read_csv("scores.csv")["model"].unique(maintain_order=True)
    assert labels.to_list() == ["a.wake", "dead-reckoning"]
    assert all(
        word in out for word in ("a.wake", "dead-reckoning", "by lead time", "tanker", "turning", "stopped")
    )
    assert not list(Path().glob("*checkpoint"))


def test_tune_saves_the_best_and_extends_its_study(run):
    assert run("tune past.csv -m routes -o a.wake --horizon 5m --trials 2").exit == 0
    code, out, log = run("tune past.csv -m routes -o a.wake --horizon 5m --trials 3")
    assert code == 0
    assert "The best of 3 trials" in out
    assert "Resuming after 2" in log
    assert wakecast.load("a.wake").name == "routes"


def test_reproduce_prints_its_verdicts(run):
    code, out, _ = run("reproduce ab-lgru past.csv --seeds 1")
    assert "seeds must be" in code
    assert out == ""
    pl.concat(straight(90, begin=120 * trip) for trip in range(8)).write_csv("ferry.csv")
    code, out, _ = run("reproduce tcn-abilstm ferry.csv --batches 1 --seeds 2 --workers 1 -o found")
    assert code == 0
    assert all(text in out for text in ("Scaled down", "It has the highest R²", "undertrained", "--full"))
    assert Path("found/report.html").exists()


def test_inspect_shows_what_was_assumed(run):
    straight(9).with_columns(pl.col("time").dt.replace_time_zone(None)).rename({"lat": "Breite"}).write_csv(
        "a.csv"
    )
    code, out, _ = run("inspect a.csv --columns lat=Breite --time-zone +01:00 --map a.html")
    facts = [
        "lat = Breite",
        "no zone are +01:00",
        "2024-02-29 23:00:00 UTC to",
        "every 60 s",
        "4.000,50.000,4.000,50.025",
    ]
    assert code == 0
    assert [fact for fact in facts if fact not in out] == []
    assert Path("a.html").exists()


def test_prepared_tracks_serve_other_commands(run):
    assert "tracks of 71 ships" in run("prepare p*.csv now.parquet --step 1m -o tracks.parquet").log
    assert "prepared tracks" in run("inspect tracks.parquet").out
    assert run("evaluate tracks.parquet -m routes --horizon 5m").exit == 0


def test_compare_takes_a_list_of_models(run):
    code, out, _ = run("compare past.csv -m routes,kalman --horizon 5m --split ship --folds 2")
    assert code == 0
    assert all(word in out for word in ("routes", "kalman", "dead-reckoning", "in 2 folds"))


def test_predict_counts_what_it_leaves_out(run):
    code, out, log = run("predict now.parquet -m kalman --mmsi 300,309 --start 2024-03-01 --bbox 3,49,5,51")
    assert code == 0
    assert "309" in out
    assert "300 " not in out
    assert "not heard lately (see --max-age, or wakecast locate): 1" in log


@pytest.mark.parametrize(
    "command",
    [
        "train -o a.wake",
        "tune -o a.wake",
        "inspect",
        "prepare -o a.parquet",
        "predict",
        "evaluate",
        "compare",
    ],
)
@pytest.mark.parametrize(
    "narrowing", ["--bbox 0,0,1,1", "--start 2030-01-01", "--end 2020-01-01", "--mmsi 7"]
)
def test_filters_work_on_every_command(run, command, narrowing):
    assert "no report passes the filters" in run(f"{command} past.csv {narrowing}").exit


def test_a_name_cannot_steer_the_terminal(run):
    straight(3, name="[red]A\x1b[2JB").write_csv("named.csv")
    out = run("predict named.csv -m kalman").out
    assert r"[red]A\x1b[2JB" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train empty.csv -o out.wake", "empty.csv: the file is empty"),
        ("predict no-lat.csv -o out.csv", "no column for lat"),
        ("train short.csv -m gru -o out.wake", "too little data to train"),
        ("predict now.parquet -m cut.wake -o out.csv", "cut.wake is cut short"),
        ("predict now.parquet -m newer.wake -o out.csv", "newer wakecast"),
        ("predict now.parquet -m gone.wake", "no model file gone.wake"),
        ("prepare past.csv empty.csv now.parquet -o out.parquet", "cannot read empty.csv"),
        ("prepare *.parquet -o now.parquet", "will not write over the input"),
        ("predict *.csv -o past.csv", "will not write over the input"),
        ("predict gone.csv", "no such file"),
        ("predict past.csv -o past.csv", "will not write over the input"),
        ("train past.csv -o past.csv", "will not write over the input"),
        ("predict past.csv -o nowhere/out.csv", "no folder nowhere"),
        ("predict past.csv -o out.txt", "must end in"),
        ("predict past.csv -m kalman --at 2025-01-01 -o out.csv", "no ship was heard"),
        ("train past.csv -o out.wake --horizon 30", "horizon must be a duration"),
        ("train past.csv -o out.wake --set epochs=3", "epochs is not a setting"),
        ("evaluate past.csv --split random", "unknown split"),
        ("demo --out past.csv", "cannot make the folder"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(run, trained, line, cause):
    Path("empty.csv").touch()
    straight(5).drop("lat").write_csv("no-lat.csv")
    straight(50).write_csv("short.csv")
    trained("kalman").save("whole.wake")
    Path("cut.wake").write_bytes(Path("whole.wake").read_bytes()[:-9])
    dataclasses.replace(FORMAT, version=99).write("newer.wake", *FORMAT.read("whole.wake"))
    before = {path: path.read_bytes() for path in Path().iterdir()}

    message, out, log = run(line)
    assert message.startswith("error: ")
    assert cause in message
    assert "\n" not in message
    assert out == ""
    assert log == ""
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("argument", ["--help", "models"])
def test_help_imports_nothing_heavy(argument):
    command = [sys.executable, "-X", "importtime", "-m", "wakecast", argument]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "numba", "polars", "numpy"}


def test_every_public_name_resolves():
    assert all(callable(getattr(wakecast, name)) for name in wakecast.__all__)


def test_the_demo_beats_dead_reckoning_on_real_traffic(tmp_path, monkeypatch):
    """On the first day. `make smoke` runs the demo on the whole week."""
    wakecast.read(wakecast.sample_reports(), end="2020-12-02").write_parquet(tmp_path / "day.parquet")
    monkeypatch.setattr("wakecast.demonstration.sample_reports", lambda: tmp_path / "day.parquet")
    gains = dict(wakecast.demo(tmp_path / "demo", epochs=1).summary.select("model", "gain").rows())
    assert gains["wake"] > gains["routes"] > 2
    page = (tmp_path / "demo" / "report.html").read_text(encoding="utf-8")
    assert "40 cases, drawn at random" in page
    assert "was not tuned" not in page


def test_the_demo_without_pytorch_prints_one_table_and_claims_no_tuning(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setattr("wakecast.demonstration.sample_reports", lambda: Path("past.csv"))
    code, out, _ = run("demo")
    assert code == 0
    assert "mean error" in out
    assert "by lead time" not in out
    page = Path("wakecast-demo/report.html").read_text(encoding="utf-8")
    assert "by lead time" in page
    assert "wake was not tuned" in page


@pytest.mark.parametrize(
    ("line", "key"),
    [
        ("inspect past.csv", "bbox"),
        ("prepare past.csv -o t.parquet", "rows"),
        ("train past.csv -o a.wake --epochs 0", "record"),
        ("tune past.csv -m routes -o a.wake --trials 1", "trials"),
        ("predict now.parquet --routes", "probability"),
        ("evaluate past.csv -m routes --horizon 10m", "summary"),
        ("models", "wake"),
        ("models wake", "settings"),
        ("encounters meeting.csv", "closest_m"),
        ("anomalies jump.csv", "reason"),
    ],
)
def test_json_is_all_that_is_printed(run, line, key):
    meeting(180.0).write_csv("meeting.csv")
    straight(20).with_columns(pl.col("lon") + pl.when(pl.int_range(21) > 10).then(1).otherwise(0)).write_csv(
        "jump.csv"
    )
    code, out, _ = run(f"{line} --json")
    printed = json.loads(out)
    assert code == 0
    assert key in (printed[0] if isinstance(printed, list) else printed)


def test_remember_and_list_alerts(run):
    meeting(180.0).write_csv("meeting.csv")
    assert run("train past.csv -o a.wake --epochs 0").exit == 0
    assert "over the input" in run("remember now.parquet -m a.wake -o a.wake").exit
    assert "70 passages" in run("remember now.parquet -m a.wake -o b.wake").out
    assert "Head-on" in run("encounters meeting.csv -m b.wake").out
    assert "Alerts: 0 in" in run("anomalies past.csv -o none.csv").log
    assert pl.read_csv("none.csv").is_empty()


def test_a_plugin_file_adds_a_model(run, monkeypatch):
    monkeypatch.setattr("wakecast.forecasters.registry._REGISTERED", {})
    Path("mine.py").write_text(
        "import wakecast.forecasters.baselines.routes as r, wakecast\nwakecast.register('mine', r.Routes)"
    )
    assert "mine" in run("--plugin mine.py compare past.csv -m mine --horizon 10m").out


def test_the_shell_can_complete_commands():
    asked = {"_WAKECAST_COMPLETE": "complete_bash", "COMP_WORDS": "wakecast enc", "COMP_CWORD": "1"}
    done = subprocess.run(
        [sys.executable, "-m", "wakecast"], env=os.environ | asked, capture_output=True, text=True, check=True
    )
    assert done.stdout.split() == ["encounters"]


def test_a_foreign_locale_a_pattern_and_a_chinese_path(tmp_path):
    """As on Windows: the shell expands nothing, and text is not UTF-8 unless a program says so."""
    folder = tmp_path / "船 舶"
    folder.mkdir()
    meeting(180.0).with_columns(name=pl.lit("海龙")).write_csv(folder / "一月 1.csv")
    latin = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0", "PYTHONIOENCODING": "cp1252"}
    for arguments in (
        ["encounters"],
        ["predict", "-o", folder / "图.html"],
        ["prepare", "-o", folder / "迹.parquet"],
    ):
        subprocess.run(
            [sys.executable, "-m", "wakecast", *arguments, folder / "*.csv"],
            env=os.environ | latin,
            check=True,
        )
    assert "\\u6d77\\u9f99" in (folder / "图.html").read_text(encoding="utf-8")


def test_a_spawned_process_forecasts_as_this_one_does(trained, later):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(wakecast.predict, [later, trained("wake")]).equals(trained("wake").predict(later))
