"""The plain install works as the README says. `make smoke` runs this in a venv that has no extras."""

import importlib.util
import json
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import httpx
import polars as pl
import pytest

import wakecast

ROOT = Path(__file__).parent.parent
PROGRAM = Path(sys.executable).with_name("wakecast")
# Enough for a first run, which compiles.
PATIENCE_S = 180


def run(line, folder):
    arguments = shlex.split(line, comments=True)
    return subprocess.run([PROGRAM, *arguments], cwd=folder, capture_output=True, text=True)


def commands_in(page):
    return re.findall(r"(?m)^wakecast (.*)", (ROOT / page).read_text(encoding="utf-8"))


def wait_for(check):
    deadline_s = time.monotonic() + PATIENCE_S
    while not check():
        assert time.monotonic() < deadline_s
        time.sleep(0.2)


@pytest.mark.parametrize("package", ["torch", "optuna", "pandas", "ray"])
def test_no_extra_is_installed(package):
    assert importlib.util.find_spec(package) is None


@pytest.mark.parametrize("name", wakecast.__all__)
def test_every_public_name_can_be_imported(name):
    assert getattr(wakecast, name) is not None


def test_the_commands_of_the_readme_run(tmp_path):
    for line in commands_in("README.md"):
        if line.startswith("evaluate"):
            line += " -o scores.csv"
        if not line.startswith("serve"):
            result = run(line, tmp_path)
            assert result.returncode == 0, f"{line}\n{result.stderr}"
    assert (tmp_path / "wakecast-demo" / "report.html").exists()
    assert (tmp_path / "map.html").exists()
    scores = pl.read_csv(tmp_path / "scores.csv").filter(by="state", group="under way")
    assert scores["gain"].max() > 2


def test_the_commands_of_the_tutorial_run(tmp_path):
    (tmp_path / "noaa").mkdir()
    # Two afternoons are enough here, as the README's commands get the whole week.
    is_kept = pl.col("time").dt.day().is_in([5, 7]) & pl.col("time").dt.hour().is_between(12, 14)
    reports = pl.read_parquet(wakecast.sample_reports()).filter(is_kept)
    as_noaa = reports.select(MMSI="mmsi", BaseDateTime="time", LAT="lat", LON="lon")
    as_noaa.write_csv(tmp_path / "noaa" / "AIS_2020_12.csv", datetime_format="%Y-%m-%dT%H:%M:%S")
    for line in commands_in("docs/tutorial.md"):
        result = run(line, tmp_path)
        assert result.returncode == 0, f"{line}\n{result.stderr}"
    assert {path.name for path in tmp_path.glob("*.html")} == {"traffic.html", "map.html", "report.html"}


def test_json_output_holds_the_figures(tmp_path):
    result = run(f"inspect {shlex.quote(str(wakecast.sample_reports()))} --json", tmp_path)
    assert json.loads(result.stdout)["ships"] == 140


def test_serve_answers_with_forecasts(tmp_path):
    command = [PROGRAM, "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(filter(None, (re.search(r"http://\S+", line) for line in server.stderr)))
            client = httpx.Client(base_url=address[0], timeout=PATIENCE_S, trust_env=False)
            wait_for(lambda: any(ship["forecast"] for ship in client.get("/api/vessels").json()))
            for endpoint in ("/", "/api/alerts", "/api/status", "/metrics", "/openapi.json"):
                assert client.get(endpoint).status_code == 200, endpoint
            report = "mmsi,time,lat,lon,sog,cog\n367000001,2020-06-30T00:10:00,40.6,-74.04,10,0\n"
            [ship] = client.post("/api/forecast", content=report).json()
            assert ship["forecast"][-1]["lat"] > 40.6
        finally:
            server.kill()


@pytest.mark.parametrize(
    "line", ["tune FILE -o out.wake", "train FILE -m lstm -o out.wake", "reproduce ab-lgru"]
)
def test_other_jobs_name_the_extra_in_one_line(line, tmp_path):
    result = run(line.replace("FILE", shlex.quote(str(wakecast.sample_reports()))), tmp_path)
    assert result.returncode != 0
    [message] = result.stderr.splitlines()
    assert "[train]" in message
