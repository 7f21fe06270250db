import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from traffic import KNOT, apart_m, error_m, minute, reports, round_the_bend, straight
from typer.testing import CliRunner

import wakecast
from wakecast.cli.main import app
from wakecast.core.errors import OutputError, SettingError, TooLittleDataError
from wakecast.core.geodesy import to_lat_lon
from wakecast.evaluation.gap_cases import cut_gaps, scored, scored_times
from wakecast.filling import archive
from wakecast.places.seas import at_sea
from wakecast.tracks import buckets

OCEAN = (45.0, -30.0)


def without(table, first_minute, last_minute):
    return table.filter(~pl.col("time").is_between(minute(first_minute), minute(last_minute), "none"))


def others(origin=OCEAN):
    return pl.concat(
        round_the_bend(mmsi=200 + ship, begin=100 + 10 * ship, origin=origin) for ship in range(6)
    )


def filled_rows(*tables, **options):
    return wakecast.fill(pl.concat(tables, how="diagonal_relaxed"), **options).filter("filled")


SHIP = round_the_bend(mmsi=5, knots=9.0, origin=OCEAN)
GAPPY = without(SHIP, 5, 43)


@pytest.mark.parametrize("origin", [OCEAN, (45.0, 179.98), (50.0, 10.0)], ids=["sea", "180", "river"])
def test_a_gap_follows_the_route_of_other_ships(origin):
    ship = round_the_bend(mmsi=5, knots=9.0, origin=origin)
    rows = filled_rows(without(ship, 5, 43), others(origin))
    assert rows["time"].to_list() == [minute(count) for count in range(6, 43)]
    # The straight line is 3 km from the bend.
    assert error_m(rows, ship).max() < 300
    assert (error_m(rows, ship) < rows["major_m"].to_numpy()).all()
    assert rows["sog"].median() == pytest.approx(9, abs=0.5)
    assert rows["cog"][-3] == pytest.approx(90, abs=5)


def test_a_models_memory_serves_as_the_other_ships(fairway):
    ship = round_the_bend(mmsi=5, knots=9.0, begin=1000)
    rows = wakecast.train(fairway, "routes").fill(without(ship, 1005, 1043)).filter("filled")
    assert error_m(rows, ship).max() < 300


def test_reports_are_kept_and_one_track_runs_through_the_gap():
    table = wakecast.fill(GAPPY)
    heard = table.filter(~pl.col("filled"))
    assert_frame_equal(heard.select(GAPPY.columns), wakecast.read(GAPPY))
    assert table["track"].unique().to_list() == [0]
    assert table["time"].is_sorted()
    assert heard["major_m"].max() == 0
    major_m = table.filter("filled")["major_m"]
    assert major_m[18] > 3 * max(major_m[0], major_m[-1]) > 0


def test_a_way_round_land_is_put_together_from_short_passages():
    """Round the tip of Jutland. No passage covers a fifth of the way, and the ends point at each other."""
    corners = np.array([[57.66, 10.30], [57.80, 10.55], [57.78, 10.72], [57.66, 10.62]])
    lat, lon = (np.interp(np.linspace(0, 3, 151), range(4), part) for part in corners.T)
    way = pl.DataFrame({"time": [minute(count) for count in range(151)], "lat": lat, "lon": lon})
    passages = [way[start : start + 14].with_columns(mmsi=200 + start) for start in range(0, 140, 10)]
    assert not at_sea(np.array([57.66]), np.array([10.46]))[0]
    rows = filled_rows(*passages, way[[0, -1]].with_columns(mmsi=5), mmsi=5)
    assert len(rows) == 149
    assert at_sea(rows["lat"].to_numpy(), rows["lon"].to_numpy()).all()


def test_a_ship_that_lay_still_stays():
    moored = reports([0, 180, 7200, 7380], [0, 5, 20, 22], mmsi=5, origin=OCEAN, sog=0.0, cog=10.0)
    rows = filled_rows(moored, others())
    assert len(rows) == 116
    assert rows["stopped"].all()
    assert apart_m(rows, moored[0]).max() < 21
    assert rows["major_m"].max() < 100


def test_a_gap_over_the_pole():
    run_m = (np.arange(121) - 60.5) * 60 * 10 * KNOT
    lat, lon = to_lat_lon(np.column_stack([run_m, np.zeros(121), np.full(121, 6_371_008.8)]))
    ship = pl.DataFrame({"mmsi": 5, "time": [minute(count) for count in range(121)], "lat": lat, "lon": lon})
    rows = filled_rows(without(ship, 30, 90))
    assert error_m(rows, ship).max() < 200
    assert np.cos(np.radians(rows["cog"][[5, -5]])).to_list() == pytest.approx([1, -1], abs=0.01)


@pytest.mark.parametrize("back", [(100, 110), (110, 100)])
def test_two_ships_with_one_mmsi_each_keep_their_own_gap(back):
    twins = [straight(140, mmsi=5, origin=(45.0, lon)) for lon in (-30.0, -29.8)]
    table = wakecast.fill(pl.concat(without(twin, 20, end) for twin, end in zip(twins, back, strict=True)))
    tracks = table.group_by("track").agg(pl.len(), width=pl.col("lon").max() - pl.col("lon").min())
    assert tracks["len"].to_list() == [141, 141]
    assert tracks["width"].max() < 0.01


@pytest.mark.parametrize(
    "second", [{"origin": (46.0, -30.0), "length": 90.0}, {"origin": OCEAN, "length": 20.0}]
)
def test_a_ship_is_not_joined_to_one_too_far_or_of_another_size(second, caplog):
    caplog.set_level("INFO")
    first = straight(20, mmsi=5, origin=OCEAN, length=90.0)
    assert filled_rows(first, straight(20, mmsi=5, begin=140, **second)).is_empty()
    assert "1 that may lie between two ships" in caplog.text


def test_which_silences_are_filled_and_how_finely():
    ship = straight(1600, knots=6.0, origin=OCEAN)
    gappy = without(without(without(ship, 10, 15), 30, 750), 800, 1521)
    rows = filled_rows(gappy, step="30m")
    assert rows["time"].to_list() == [minute(count) for count in range(60, 750, 30)]
    assert error_m(rows, ship).max() < 2000
    assert len(filled_rows(gappy, shortest="2m", longest="1h")) == 4


@pytest.mark.parametrize(
    "options", [{"longest": "13h"}, {"shortest": "12h"}, {"step": "0.1s"}, {"step": "5"}]
)
def test_wrong_limits_are_refused(options):
    with pytest.raises(SettingError):
        wakecast.fill(GAPPY, **options)


def test_one_report_or_none():
    assert len(wakecast.fill(SHIP.head(1))) == 1
    with pytest.raises(TooLittleDataError, match="no report passes"):
        wakecast.fill(SHIP, mmsi=6)


def test_batches_tracks_and_files_give_the_same(monkeypatch, tmp_path):
    traffic = pl.concat([GAPPY, without(others(), 120, 135)])
    whole = wakecast.fill(traffic)
    assert_frame_equal(wakecast.fill(wakecast.clean(traffic)), whole)
    monkeypatch.setattr(buckets, "_ROWS_AT_ONCE", 60)
    monkeypatch.setattr(buckets, "_ROWS_IN_MEMORY", 60)
    monkeypatch.setattr(archive, "_STEPS_AT_ONCE", 30)
    assert_frame_equal(wakecast.fill(traffic), whole, rel_tol=1e-4)
    done = wakecast.fill_to_file(traffic, tmp_path / "tracks.parquet")
    written = pl.read_parquet(done.path).sort("mmsi", "time")
    assert_frame_equal(written.drop("track"), whole.drop("track"), rel_tol=1e-4)
    assert (done.rows, done.filled, written["track"].n_unique()) == (len(whole), whole["filled"].sum(), 7)


@pytest.mark.parametrize("suffix", ["parquet", "csv", "xlsx", "geojson", "geoparquet"])
def test_filled_rows_are_never_read_as_reports(tmp_path, caplog, suffix):
    caplog.set_level("INFO")
    GAPPY.write_csv(tmp_path / "raw.csv")
    out = tmp_path / f"tracks.{suffix}"
    result = CliRunner().invoke(app, ["fill", str(tmp_path / "raw.csv"), "-o", str(out), "--json"])
    assert json.loads(result.stdout)["filled"] == 37
    assert wakecast.read(out)["time"].equals(GAPPY["time"])
    assert "Skipped on reading: 37 filled row" in caplog.text


def test_nor_from_a_dataframe_or_another_programs_copy(tmp_path):
    table = wakecast.fill(GAPPY)
    table.write_ndjson(tmp_path / "copy.json")
    table.cast({"filled": pl.Int8}).write_csv(tmp_path / "copy.csv")
    for copy in (table, table.lazy(), table.to_pandas(), tmp_path / "copy.json", tmp_path / "copy.csv"):
        assert len(wakecast.clean(copy)) == len(GAPPY)
    assert len(wakecast.read(tmp_path / "copy.csv", columns="mmsi,time,lat,lon").drop_nulls()) == len(GAPPY)
    assert_frame_equal(wakecast.fill(table), table)


def test_the_input_is_not_written_over(tmp_path):
    GAPPY.write_parquet(tmp_path / "raw.parquet")
    with pytest.raises(OutputError, match="will not write over"):
        wakecast.fill_to_file(tmp_path / "raw.parquet", tmp_path / "raw.parquet")


def test_on_real_traffic_the_ellipses_hold_nine_in_ten():
    tracks = wakecast.clean(wakecast.read(wakecast.sample_reports(), start="2020-12-07T12:00"))
    cut = cut_gaps(tracks, 600, 7200, 3600, np.random.default_rng(0))
    rows = scored(scored_times(tracks, cut), wakecast.fill(cut.shown, longest="3h"))
    assert len(rows) > 1000
    assert 0.84 < rows["inside"].mean() < 0.95
