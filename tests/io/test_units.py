import logging
import re
import shlex

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from traffic import KNOT, reports, straight

import wakecast
from wakecast.core.errors import InputError
from wakecast.io.formats import delimited
from wakecast.io.interpret import units

SHIP = 257000001
FLEET = pl.concat(
    straight(30, knots=8.0 + ship, course=20.0 + 50 * ship, mmsi=SHIP + ship, origin=(50 + ship / 10, 4))
    for ship in range(6)
)


@pytest.fixture(params=["dataframe", "pandas", "by time", "file", "folder"])
def read(request, tmp_path):
    """Reads the same rows in each form, and gives them in one order."""

    def read(table, **options):
        source = {"pandas": table.to_pandas(), "by time": table.sort("time")}.get(request.param, table)
        if request.param == "file":
            source = tmp_path / "a.csv"
            table.write_csv(source)
        if request.param == "folder":
            for number, minute in enumerate(table.partition_by("time")):
                minute.write_csv(tmp_path / f"{number:03}.csv")
            source = tmp_path
        return wakecast.read(source, **options).sort("mmsi", "time")

    return read


def as_suggested(read, table):
    with pytest.raises(InputError) as refusal:
        read(table)
    option, value = shlex.split(re.search(r"--[^;]*", str(refusal.value))[0])
    return read(table, **{option.removeprefix("--"): value})


def snapshot(sog, cog):
    return pl.concat(
        reports([0], 1000 * ship, mmsi=SHIP + ship, sog=float(speed), cog=cog)
        for ship, speed in enumerate(sog)
    )


@pytest.mark.parametrize("per_knot", [1, 10, 1.852, KNOT, 1000 * KNOT, 1852 / 1609.344])
def test_the_unit_of_speed_is_found_in_every_form(read, caplog, per_knot):
    assert_frame_equal(read(FLEET.with_columns(pl.col("sog") * per_knot)), FLEET)
    assert len(caplog.records) == (per_knot != 1)


@pytest.mark.parametrize(("every_s", "count"), [(2, 300), (3600, 15)])
def test_the_unit_is_found_however_often_ships_report(every_s, count):
    seconds = np.arange(count) * every_s
    track = reports(seconds, seconds * 10 * KNOT, sog=18.52)
    assert wakecast.read(track)["sog"].to_numpy() == pytest.approx(10)


def test_a_large_table_is_checked_by_a_sample_in_any_order():
    seconds = np.arange(1500) * 20
    fleet = pl.concat(reports(seconds, seconds * 10 * KNOT, mmsi=ship + 1, sog=100.0) for ship in range(30))
    for table in (fleet, fleet.sort("time")):
        assert wakecast.read(table)["sog"].unique().to_list() == [10]


def test_a_finding_holds_for_later_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(units, "WINDOW_ROWS", 60)
    monkeypatch.setattr(delimited, "BATCH_ROWS", 60)
    FLEET.with_columns(pl.col("sog") * 1.852).write_csv(tmp_path / "a.csv")
    assert_frame_equal(wakecast.read(tmp_path / "a.csv"), FLEET)


def test_a_folder_may_mix_units(tmp_path):
    FLEET.head(93).write_csv(tmp_path / "a.csv")
    FLEET.tail(93).with_columns(pl.col("sog") * 1.852).write_csv(tmp_path / "b.csv")
    assert_frame_equal(wakecast.read(tmp_path), FLEET)


def test_the_code_for_no_speed_is_not_converted():
    sog = pl.when(pl.int_range(pl.len()) == 5).then(102.3).otherwise(pl.col("sog") * 1.852)
    assert wakecast.read(FLEET.with_columns(sog=sog))["sog"][5] is None


@pytest.mark.parametrize(
    ("name", "wrong"),
    [("cog", (pl.col("cog") + 180) % 360), ("cog", pl.lit(0.0)), ("sog", pl.lit(0.0)), ("sog", pl.lit(3.0))],
)
def test_a_contradicted_column_gives_way(read, caplog, name, wrong):
    table = FLEET.with_columns(wrong.alias(name))
    assert_frame_equal(read(table), FLEET.with_columns(pl.lit(None, pl.Float64).alias(name)))
    assert f"--scale {name}=1 keeps them" in caplog.text
    assert_frame_equal(read(table, scale=f"{name}=1"), table)


def test_courses_may_be_signed():
    assert_frame_equal(wakecast.read(FLEET.with_columns((pl.col("cog") + 180) % 360 - 180)), FLEET)


def test_one_broken_ship_does_not_speak_for_the_fleet():
    table = pl.concat([FLEET, straight(600, course=90.0, mmsi=9).with_columns(cog=200.0)])
    assert_frame_equal(wakecast.read(table), table)


def test_later_reports_cannot_discredit_earlier_ones():
    late = pl.col("time").dt.minute() > 5
    table = FLEET.with_columns((pl.col("cog") + 180 * late) % 360)
    assert_frame_equal(wakecast.read(table), table)


@pytest.mark.parametrize("knots", [0.1, 1, 4])
@pytest.mark.parametrize("noise_m", [10, 50, 200])
def test_slow_and_jittery_ships_keep_their_courses(knots, noise_m):
    random = np.random.default_rng(0)
    seconds = np.arange(200) * 30
    noise = random.normal(0, noise_m, (20, 2, len(seconds)))
    fleet = pl.concat(
        reports(seconds, north_m, seconds * knots * KNOT + east_m, mmsi=ship + 1, sog=float(knots), cog=90.0)
        for ship, (north_m, east_m) in enumerate(noise)
    )
    assert_frame_equal(wakecast.read(fleet), fleet)


def test_placeholder_zeros_are_no_evidence(read):
    table = straight(40, course=85.0).with_columns(sog=0.0, cog=0.0)
    assert_frame_equal(read(table), table)


def test_speeds_in_tenths_follow_the_courses(read):
    table = snapshot([0, 2, 48, 61, 75, 125, 1023], 900.0)
    assert read(table, scale="cog=0.1")["sog"].to_list() == [0, 0.2, 4.8, 6.1, 7.5, 12.5, None]


@pytest.mark.parametrize("cog", [90.0, 900.0])
def test_speeds_that_no_fleet_sails_are_refused_with_the_scale(read, cog):
    found = as_suggested(read, snapshot([0, 0, 0, 0, 61, 75, 91], cog))
    assert found.select("sog", "cog").row(-1) == (9.1, 90)


def test_a_few_corrupt_speeds_are_no_fleet():
    table = snapshot([0, 11, 12, 13, 14, 63, 63, 63, 80, 90, 99], 90.0)
    assert_frame_equal(wakecast.read(table), table)


def test_one_suggested_scale_mends_every_column(read):
    raw = FLEET.with_columns((pl.col("lat", "lon") * 600_000).round(), pl.col("sog", "cog") * 10)
    assert_frame_equal(as_suggested(read, raw), FLEET)


def test_the_suggested_columns_undo_a_swap(read):
    swapped = FLEET.rename({"lat": "Longitude (deg)", "lon": "Latitude (deg)"})
    assert_frame_equal(as_suggested(read, swapped), FLEET)


@pytest.mark.parametrize("options", [{}, {"scale": "sog=1"}, {"mmsi": SHIP}])
def test_reading_twice_changes_nothing(options):
    once = wakecast.read(FLEET.with_columns(pl.col("sog") * 1.852), **options)
    assert_frame_equal(wakecast.read(once), once)


def test_a_converted_table_needs_no_second_notice(caplog):
    once = wakecast.read(FLEET.with_columns(pl.col("sog") * 10))
    caplog.clear()
    with caplog.at_level(logging.WARNING):
        assert_frame_equal(wakecast.read(once.clone()), once)
    assert not caplog.records
