from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from traffic import minute, round_the_bend, straight

import wakecast
from wakecast.core.errors import InputError, TooLittleDataError
from wakecast.io.formats.prepared import VERSION, VERSION_KEY
from wakecast.tracks import buckets


def in_order(table):
    return table.drop("track").sort("mmsi", "time")


@pytest.mark.parametrize("step", [None, "2m"])
def test_spilling_to_disk_changes_nothing_and_tracks_run_on_across_files(
    fairway, tmp_path, monkeypatch, step
):
    monkeypatch.setattr(buckets, "_ROWS_IN_MEMORY", 700)
    monkeypatch.setattr(buckets, "_ROWS_AT_ONCE", 400)
    days = tmp_path / "days"
    days.mkdir()
    for (hour,), reports in pl.concat([fairway, fairway[:3]]).group_by(pl.col("time").dt.hour()):
        reports.write_csv(days / f"{hour}.csv")
    out = tmp_path / "tracks.parquet"
    done = wakecast.prepare(days, out, step=step, interpolation="cubic")
    tracks = wakecast.clean(fairway)
    written = pl.read_parquet(out)
    expected = wakecast.resample(tracks, step, "cubic") if step else tracks.marked_table
    assert_frame_equal(in_order(written), in_order(expected))
    assert done.ships == done.tracks == written["track"].n_unique() == 61
    assert done.dropped == {"duplicate": 3}
    assert sorted(tmp_path.iterdir()) == [days, out]


def test_files_may_differ_in_columns_and_in_their_kind_of_id(tmp_path, monkeypatch):
    monkeypatch.setattr(buckets, "_ROWS_AT_ONCE", 1)
    straight(3).write_csv(tmp_path / "a.csv")
    straight(3, name="ANNA").with_columns(mmsi=pl.lit("x1")).drop("sog").write_csv(tmp_path / "b.csv")
    wakecast.prepare(tmp_path / "*.csv", tmp_path / "out.parquet")
    assert sorted(pl.read_parquet(tmp_path / "out.parquet").select("mmsi", "name").unique().rows()) == [
        ("1", None),
        ("x1", "ANNA"),
    ]


def test_resampled_tracks_give_models_only_real_reports(tmp_path, trained):
    ship = round_the_bend(mmsi=5, begin=2000.3, every_s=70)
    cutoff = minute(2018)
    swerved = ship.with_columns(lon=pl.col("lon") + pl.when(pl.col("time") > cutoff).then(0.002).otherwise(0))
    expected = trained("routes").predict(ship, at=cutoff)
    for reports in (ship, swerved):
        out = wakecast.prepare(reports, tmp_path / "tracks.parquet", step="1m", interpolation="cubic").path
        for source in (out, pl.read_parquet(out), pl.read_parquet(out).to_pandas()):
            assert_frame_equal(trained("routes").predict(source, at=cutoff), expected)


def test_nothing_usable_writes_nothing(tmp_path):
    with pytest.raises(TooLittleDataError, match="4 no MMSI"):
        wakecast.prepare(straight(3, mmsi=0), tmp_path / "out.parquet", step="1m")
    assert not list(tmp_path.iterdir())


def test_a_newer_format_is_refused(tmp_path):
    straight(3).write_parquet(tmp_path / "new.parquet", metadata={VERSION_KEY: str(VERSION + 1)})
    with pytest.raises(InputError, match="newer wakecast"):
        wakecast.read(tmp_path / "new.parquet")


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_stored_tracks_open_whole(version):
    """The file is `round_the_bend(mmsi=5, begin=0.5)`, as that version prepared it; 1 with a step of 30 s."""
    stored = wakecast.read(Path(__file__).parent.parent / "stored" / f"tracks-format-{version}.parquet")
    assert_frame_equal(stored, wakecast.read(round_the_bend(mmsi=5, begin=0.5)))


@pytest.mark.parametrize("missing", [(), ("sog", "cog")])
def test_prepared_and_raw_reports_forecast_alike(fairway, tmp_path, missing):
    random = np.random.default_rng(0)
    jump_deg = random.choice([0, 0.01, 0.3], len(fairway), p=[0.9, 0.05, 0.05])
    is_zeroed = random.random(len(fairway)) < 0.3
    raw = fairway.with_columns(pl.col("lon") + jump_deg, pl.col("sog", "cog") * ~is_zeroed).drop(missing)
    done = wakecast.prepare(raw, tmp_path / "tracks.parquet")
    out = done.path
    written = pl.read_parquet(out)
    assert written["stray"].any()
    assert done.rows == len(written.filter(~pl.col("stray"))) == len(wakecast.clean(raw).table)

    expected = wakecast.predict(raw, "routes", every="7m", horizon="5m")
    for source in (out, written, wakecast.clean(raw)):
        found = wakecast.predict(source, "routes", every="7m", horizon="5m")
        assert_frame_equal(found, expected)


def test_a_prepared_file_keeps_its_gap(fairway, tmp_path):
    gappy = straight(100, mmsi=7).filter(~pl.col("time").is_between(minute(31), minute(69)))
    raw = pl.concat([fairway.drop("vessel_type"), gappy])
    out = wakecast.prepare(raw, tmp_path / "a.parquet", max_gap="1h").path
    again = wakecast.prepare(out, tmp_path / "b.parquet").path

    def track_count(source, **options):
        return wakecast.clean(source, **options).table.filter(mmsi=7)["track"].n_unique()

    assert [track_count(out), track_count(again), track_count(out, max_gap="15m")] == [1, 1, 2]
    assert wakecast.train(out, "dead-reckoning", horizon="10m").cleaning.max_gap_s == 3600


@pytest.mark.parametrize("step", [None, "1m"])
def test_tracks_that_were_cleaned_with_later_reports_are_not_scored(fairway, tmp_path, step):
    out = wakecast.prepare(fairway, tmp_path / "a.parquet", cleaning="hmc-lodh", step=step).path
    again = wakecast.prepare(out, tmp_path / "b.parquet").path
    tracks = wakecast.clean(fairway, method="hmc-lodh")
    for source in (out, again, pl.read_parquet(out), tracks, tracks.table):
        with pytest.raises(InputError, match="uses later reports"):
            wakecast.evaluate(source, "kalman", horizon="10m")
