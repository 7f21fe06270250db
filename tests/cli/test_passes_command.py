import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from traffic import DEGREE_M, meeting, straight

import wakecast

TRAFFIC = meeting(180.0, miss_m=60.0).with_columns(length=200.0, width=30.0, name=pl.lit("ANNA"))


def map_data(path):
    return json.loads(
        re.search(r'id="map-data"[^>]*>(.*?)</script>', Path(path).read_text("utf-8"), re.DOTALL)[1]
    )


def test_the_terminal_and_json_give_the_same_pass(run):
    TRAFFIC.write_csv("meeting.csv")
    shown = run("passes meeting.csv --local-time +08:00").out
    assert "2024-03-01 08:19" in shown
    assert "Head-on. The hulls passed 30 ± 15 m apart" in shown
    [row] = json.loads(run("passes meeting.csv --json").out)
    assert (row["clearance_m"], row["uncertainty_m"]) == (30, 15)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx", "geojson", "geoparquet"])
def test_a_written_table_is_not_taken_for_reports(run, suffix):
    TRAFFIC.write_csv("meeting.csv")
    assert run(f"passes meeting.csv -o out.{suffix}").exit == 0
    assert "passes that wakecast made" in run(f"passes out.{suffix}").exit


def test_the_map_draws_hulls_to_scale(run):
    TRAFFIC.write_csv("meeting.csv")
    assert run("passes meeting.csv -o map.html").exit == 0
    data = map_data("map.html")
    [event] = data["events"]
    unit_m = DEGREE_M / data["basemap"]["unitsPerDegree"] * np.array([np.cos(np.radians(50)), 1])
    west, east = (np.reshape(hull["lines"][0], (-1, 2)).cumsum(axis=0) * unit_m for hull in event["shapes"])
    assert np.ptp(west, axis=0) == pytest.approx([30, 200], abs=2)
    assert east[:, 0].min() - west[:, 0].max() == pytest.approx(30, abs=2)


def test_a_map_of_no_passes_is_empty(run):
    assert "Close passes listed: 0" in run("passes past.csv -o map.html").log
    assert map_data("map.html")["events"] == []


def test_a_map_needs_the_same_reports_and_every_column(tmp_path):
    found = wakecast.passes(TRAFFIC)
    with pytest.raises(wakecast.OutputError, match="do not show ship 2"):
        wakecast.write(found, tmp_path / "map.html", reports=straight(30))
    with pytest.raises(wakecast.OutputError, match="all of its columns"):
        wakecast.write(found.drop("reason"), tmp_path / "map.html", reports=TRAFFIC)
