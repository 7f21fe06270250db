"""The options --type, --min-length and --local-time, and the Python keywords behind them."""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from traffic import meeting, straight

import wakecast
from wakecast.core.errors import SettingError, TooLittleDataError

FLEET = pl.concat(
    [
        straight(5, mmsi=1, vessel_type=70, length=200.0),
        straight(5, mmsi=2, vessel_type=80, length=90.0, origin=(51, 4)),
        straight(5, mmsi=3, vessel_type=[52] + [None] * 5, length=[None, 30.0] + [None] * 4, origin=(52, 4)),
        straight(5, mmsi=4, origin=(53, 4)),
    ],
    how="diagonal_relaxed",
)


@pytest.mark.parametrize(
    ("picks", "ships"),
    [
        ({"ship_type": "Cargo, tankers"}, [1, 2]),
        ({"ship_type": ["tug", 80]}, [2, 3]),
        ({"ship_type": "unknown"}, [4]),
        ({"min_length": 30}, [1, 2, 3]),
        ({"ship_type": "cargo,tanker", "min_length": 100}, [1]),
    ],
)
def test_ships_are_picked_by_type_and_length(picks, ships, tmp_path):
    prepared = wakecast.prepare(FLEET, tmp_path / "a.parquet", **picks)
    for table in (
        wakecast.predict(FLEET, "dead-reckoning", **picks),
        wakecast.inspect(FLEET, **picks).tracks.table,
        wakecast.read(prepared.path),
    ):
        assert table["mmsi"].unique().sort().to_list() == ships


@pytest.mark.parametrize(
    ("picks", "error", "message"),
    [
        ({"ship_type": "tankr"}, SettingError, "did you mean 'tanker'"),
        ({"ship_type": ""}, SettingError, "give a ship type"),
        ({"min_length": float("nan")}, SettingError, "number of metres"),
        ({"min_length": 300}, TooLittleDataError, "at least 300 m; ships that give no length: 1"),
    ],
)
def test_a_pick_that_cannot_work_says_why(picks, error, message):
    with pytest.raises(error, match=message):
        wakecast.predict(FLEET, "dead-reckoning", **picks)


def test_the_other_ships_stay_in_the_route_memory(fairway):
    """The only tanker has not reached the bend, so it can learn of it only from the others."""
    traffic = fairway.with_columns(vessel_type=pl.when(mmsi=230).then(80).otherwise(70))
    at = "2024-03-01T05:12"
    picked = wakecast.predict(traffic, at=at, ship_type="tanker")
    assert_frame_equal(picked, wakecast.predict(traffic, at=at).filter(mmsi=230), abs_tol=1e-2)
    assert picked["cog"][-1] == pytest.approx(90, abs=20)


def test_an_encounter_is_kept_if_either_ship_is_picked():
    traffic = pl.concat([meeting(180.0), meeting(180.0, origin=(51.0, 4.0), ids=(3, 4))])
    alerts = wakecast.encounters(traffic.with_columns(length=50.0 * pl.col("mmsi")), min_length=200)
    assert alerts["mmsi_a", "mmsi_b", "length_a", "length_b"].rows() == [(3, 4, 150, 200)]


def test_only_picked_ships_are_scored(run):
    outcome = run("evaluate past.csv -m dead-reckoning --horizon 2m --type tanker --local-time +8 -o a.csv")
    assert "UTC+8; scored on those after. Only ships of type tanker" in outcome.out
    assert pl.read_csv("a.csv").filter(by="ship type")["group"].to_list() == ["tanker"]


def test_people_get_local_times_and_programs_get_utc(run):
    meeting(180.0).write_csv("meeting.csv")
    options = "meeting.csv --local-time asia/shanghai"
    assert "2024-03-01 08:1" in run(f"encounters {options} -m dead-reckoning").out
    assert "2024-03-01 08:00:00 UTC+8" in run(f"inspect {options}").out
    predict = f"predict {options} -m dead-reckoning --at 2024-03-01T00:10"
    assert "03-01 08:40:00" in run(predict).out
    run(f"{predict} -o a.html")
    assert "00:10:00 UTC" not in Path("a.html").read_text(encoding="utf-8")
    assert "08:10:00 UTC+8" in Path("a.html").read_text(encoding="utf-8")
    assert "Its times are UTC" in run(f"{predict} -o a.csv").log
    assert "2024-03-01T00:10:00Z" in Path("a.csv").read_text()


@pytest.mark.parametrize(("zone", "hint"), [("oslo", "Europe/Oslo"), ("+25", "+08:00"), ("../a", "+08:00")])
def test_an_unknown_zone_gets_one_line(run, zone, hint):
    assert hint in run(f"predict now.parquet --local-time {zone}").exit


def test_inspect_lists_the_ships_and_prepare_exports_their_tracks(run):
    FLEET.write_csv("fleet.csv")
    assert run("inspect fleet.csv -o ships.xlsx").exit == 0
    ships = pl.read_excel("ships.xlsx")
    assert ships["ship_type"].to_list() == ["cargo", "tanker", "tug or tow", "unknown"]
    assert ships["lat"][0] == pytest.approx(FLEET["lat"][5])
    assert run("prepare fleet.csv --type cargo -o tracks.xlsx").exit == 0
    assert len(wakecast.read("tracks.xlsx")) == 6
    assert run("prepare fleet.csv --type cargo --step 30s -o grid.csv").exit == 0
    assert len(pl.read_csv("grid.csv")) == 11


@pytest.mark.parametrize("suffix", ["xlsx", "csv", "geojson", "geoparquet"])
@pytest.mark.parametrize("command", ["predict -m dead-reckoning", "anomalies -m dead-reckoning", "inspect"])
def test_a_result_among_its_inputs_is_skipped_and_replaced(run, command, suffix):
    Path("day").mkdir()
    straight(5, name="中远海运").write_csv("day/reports.csv")
    line = f"{command} day -o day/result.{suffix}"
    assert run(line).exit == 0
    again = run(line)
    assert again.exit == 0
    assert "Skipped day" in again.log


@pytest.mark.parametrize("command", ["predict --land", "arrivals --places", "evaluate --places"])
def test_a_result_that_is_given_as_shapes_is_kept(run, command):
    wakecast.write(wakecast.forecast(straight(5), "dead-reckoning").regions(), "zone.geojson")
    assert "over the input" in run(f"{command} zone.geojson now.parquet -o zone.geojson").exit
