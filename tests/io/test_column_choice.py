import polars as pl
import pytest
from polars.testing import assert_frame_equal
from traffic import minute, straight

import wakecast
from wakecast.core.errors import InputError

FLEET = pl.concat(
    straight(20, knots=8.0 + ship, course=20.0 + 50 * ship, mmsi=257000001 + ship, origin=(50 + ship, 4))
    for ship in range(3)
)
TIME = pl.col("time")
EPOCH_S = pl.col("time").dt.epoch("s")
BAD_TIMES = {
    "static": pl.lit(minute(-120)),
    "hourly": TIME.dt.truncate("1h"),
    "rounded text": pl.lit("1.71E+12"),
    "rounded number": pl.lit(1_710_000_000_000),
    "single precision": EPOCH_S.cast(pl.Float32),
    "1970": pl.from_epoch(EPOCH_S, "ms"),
    "second of the minute": EPOCH_S % 59,
    "empty": pl.lit(None, pl.String),
}


@pytest.fixture(params=["dataframe", "pandas", "csv", "parquet", "ndjson"])
def read(request, tmp_path):
    def read(table, **options):
        if request.param in ("dataframe", "pandas"):
            return wakecast.read(table if request.param == "dataframe" else table.to_pandas(), **options)
        getattr(table, f"write_{request.param}")(tmp_path / "reports")
        return wakecast.read(tmp_path / "reports", **options)

    return read


@pytest.mark.parametrize("fault", [fault for fault in BAD_TIMES if fault != "single precision"])
@pytest.mark.parametrize("good_name", ["last_seen", "Zeit"])
def test_the_time_is_the_one_that_moves_with_the_positions(read, fault, good_name):
    table = FLEET.with_columns(timestamp=BAD_TIMES[fault]).rename({"time": good_name})
    assert_frame_equal(read(table), FLEET)


def test_with_one_report_a_ship_the_time_of_the_position_wins(read):
    last = FLEET.unique("mmsi", keep="last", maintain_order=True)
    table = last.with_columns(timestamp=minute(-120)).rename({"time": "position_timestamp"})
    assert_frame_equal(read(table), last)


@pytest.mark.parametrize("fault", ["rounded text", "rounded number", "single precision", "1970"])
def test_a_ruined_time_with_no_other_is_refused(fault):
    with pytest.raises(InputError, match=r"'time' is (rounded|stuck in 1970)"):
        wakecast.read(FLEET.with_columns(time=BAD_TIMES[fault]))


def test_a_snapshot_may_have_a_round_time():
    assert len(wakecast.read(FLEET.unique("mmsi").with_columns(time=1_700_000_000))) == 3


def test_an_arrival_time_is_not_the_time_of_a_report():
    with pytest.raises(InputError, match="--columns time=NAME"):
        wakecast.read(FLEET.rename({"time": "ETA"}))


def test_unknown_names_are_told_by_their_values(read, caplog):
    names = {"mmsi": "Schiff", "time": "Zeit", "sog": "Fahrt", "cog": "Kurs"}
    assert_frame_equal(read(FLEET.with_columns(Besatzung=4, Hafen=pl.lit("Kiel")).rename(names)), FLEET)
    assert all(repr(name) in caplog.text for name in names.values())


def test_ids_that_are_no_mmsis_are_told_by_their_tracks(read):
    named = FLEET.with_columns(mmsi=pl.format("boat {}", pl.col("mmsi") % 10))
    assert_frame_equal(read(named.rename({"mmsi": "Boot"}).with_columns(Hafen=pl.lit("Kiel"))), named)


def test_a_row_number_named_id_gives_way_to_mmsis(read):
    assert_frame_equal(read(FLEET.rename({"mmsi": "Schiff"}).with_row_index("id", 1)), FLEET)


def test_two_columns_that_could_be_the_time_are_left_to_the_user(read):
    table = FLEET.with_columns(Eingang=TIME + pl.duration(seconds=3)).rename({"time": "Zeit"})
    with pytest.raises(InputError, match="--columns time=NAME"):
        read(table)
    assert_frame_equal(read(table, columns="time=Zeit"), FLEET)


def test_ids_that_differ_in_every_row_are_taken_when_named(read):
    table = FLEET.drop("mmsi").with_row_index("id", 1)
    with pytest.raises(InputError, match="--columns mmsi=NAME"):
        read(table)
    assert read(table, columns="mmsi=id")["mmsi"].n_unique() == len(FLEET)
