"""Commands keep users' files, and their terminals, safe."""

import json
import os
import shutil
import sys
from pathlib import Path

import polars as pl
import pytest
import shapely
from traffic import as_nmea, meeting, straight, write_land

import wakecast

ESCAPE = "\x1b]0;title\x07"


def unknown_columns(path):
    straight(9).select(Boot=pl.lit("anna"), Wann="time", Hoch="lat", Quer="lon").write_csv(path)


@pytest.mark.parametrize(
    ("line", "make"),
    [
        ("train past.csv -m kalman -o kept.csv", lambda path: straight(9).write_csv(path)),
        ("train past.csv -m kalman -o kept.csv", unknown_columns),
        ("train past.csv -m kalman -o kept.wake", lambda path: path.write_bytes(as_nmea(straight(9)))),
        ("tune past.csv -m routes -o kept.parquet", lambda path: wakecast.prepare(straight(9), path)),
        ("predict now.parquet -o kept.parquet", lambda path: wakecast.prepare(straight(9), path)),
        ("prepare past.csv -o kept.parquet", lambda path: straight(9).write_parquet(path)),
        ("compare past.csv -o kept.csv", lambda path: straight(9).write_csv(path)),
        ("encounters past.csv -o kept.csv", lambda path: path.symlink_to("past.csv")),
        ("anomalies now.parquet -o kept.csv", lambda path: path.symlink_to("past.csv")),
    ],
)
def test_no_command_replaces_reports(run, line, make):
    kept = Path(line.split()[-1])
    make(kept)
    before = kept.read_bytes()
    assert run(line).exit.startswith("error: will not write over")
    assert kept.read_bytes() == before


def test_a_file_with_the_inputs_header_is_kept(run):
    unknown_columns("a.csv")
    shutil.copy("a.csv", "b.csv")
    code, _, _ = run("predict -o a.csv b.csv --columns mmsi=Boot,time=Wann,lat=Hoch,lon=Quer")
    assert "will not write over a.csv" in code


def test_standard_input_is_an_input(run, monkeypatch):
    wakecast.prepare("past.csv", "tracks.parquet")
    with Path("tracks.parquet").open() as given:
        monkeypatch.setattr(sys, "stdin", given)
        assert "over the input" in run("prepare - -o tracks.parquet").exit


@pytest.mark.parametrize(("command", "name"), [("demo", "report.html"), ("reproduce ab-lgru", "figures.csv")])
def test_reports_in_a_folder_of_results_are_kept(run, command, name):
    Path("results").mkdir()
    shutil.copy("past.csv", f"results/{name}")
    assert "which holds reports" in run(f"{command} -o results").exit


@pytest.mark.parametrize(
    "command",
    [
        *(f"predict -m dead-reckoning -o out.{suffix}" for suffix in ("csv", "parquet", "geojson", "html")),
        "predict -m dead-reckoning --routes -o out.csv",
        "encounters -m dead-reckoning -o out.csv",
        "anomalies -m dead-reckoning -o out.csv",
        "anomalies -m dead-reckoning -o out.parquet",
        "evaluate -m dead-reckoning --horizon 2m -o out.csv",
        "train -m kalman --horizon 2m -o out",
        "prepare -o out.parquet",
        "prepare --step 1m -o out.parquet",
    ],
)
def test_a_command_replaces_its_own_earlier_output(run, command):
    meeting(180.0).write_csv("meeting.csv")
    assert run(f"{command} now.parquet").exit == 0
    assert run(f"{command} meeting.csv now.parquet").exit == 0
    assert run(f"{command} past.csv").exit == 0


@pytest.mark.skipif(os.name == "nt", reason="such names are not allowed")
def test_escapes_in_names_and_cells_do_not_reach_the_terminal(run):
    straight(9, name=ESCAPE).write_csv(f"{ESCAPE}.csv")
    Path("header.csv").write_text(f"{ESCAPE},b\n1,2\n")
    for line in (
        f"predict {ESCAPE}.csv -m dead-reckoning",
        f"predict {ESCAPE}.csv -m dead-reckoning -o {ESCAPE}.html",
        f"predict missing{ESCAPE}.csv",
        f"prepare now.parquet -o {ESCAPE}/a.parquet",
        "inspect header.csv",
    ):
        said = "".join(map(str, run(line)))
        assert "title" in said
        assert not {"\x1b", "\x07"} & set(said)


def test_predict_keeps_paths_and_regions_off_the_land(run):
    straight(5).write_csv("ship.csv")
    coast = shapely.box(3, 50.05, 5, 51)
    land = write_land(Path(), coast)
    assert run(f"predict ship.csv -m dead-reckoning --land {land} --regions 30m -o a.geojson").exit == 0
    features = json.loads(Path("a.geojson").read_text())["features"]
    path, region = (shapely.geometry.shape(feature["geometry"]) for feature in features)
    assert 50.04 < path.bounds[3] < 50.05
    assert 50.04 < region.bounds[3] <= 50.05
    assert ".geojson or .html file" in run("predict ship.csv --regions 30m -o a.csv").exit
