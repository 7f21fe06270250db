import datetime as dt

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from traffic import START, minute, straight

import wakecast

FLEET = pl.concat(straight(30, mmsi=mmsi, origin=(50 + mmsi / 10, 4.0)) for mmsi in (1, 2, 3))


def with_times(*times):
    """The fleet, and copies of its first reports with these times."""
    return pl.concat([FLEET, FLEET[: len(times)].with_columns(time=pl.Series(times))])


@pytest.mark.parametrize(
    "times",
    [
        [minute(50)],
        [minute(500)],
        [minute(500), minute(501), minute(9000), minute(400_000)],
        [minute(-500)],
        [minute(-90_000), minute(90_000)],
        [START.replace(year=2000)],
        [dt.datetime(1900, 1, 1, tzinfo=dt.UTC)] * 10,
    ],
)
def test_lone_time_stamps_set_neither_the_cut_off_nor_the_period(times):
    spoiled = with_times(*times)
    assert wakecast.clean(spoiled).period == (minute(0).timestamp(), minute(30).timestamp())
    for options in ({}, {"every": "10m"}):
        found = wakecast.predict(spoiled, "dead-reckoning", **options)
        assert_frame_equal(found, wakecast.predict(FLEET, "dead-reckoning", **options))


def test_a_model_and_the_alerts_keep_to_the_period(fairway):
    odd = fairway[:2].with_columns(time=pl.Series([START.replace(year=1995), START.replace(year=2025)]))
    spoiled = pl.concat([fairway, odd])
    record = wakecast.train(spoiled, "dead-reckoning", horizon="10m").record
    assert (record.start_s, record.end_s) == (
        fairway["time"].min().timestamp(),
        fairway["time"].max().timestamp(),
    )
    assert_frame_equal(
        wakecast.encounters(spoiled, "dead-reckoning"), wakecast.encounters(fairway, "dead-reckoning")
    )


def test_a_cut_off_that_is_asked_for_uses_a_lone_report():
    forecast = wakecast.predict(with_times(minute(500)), "dead-reckoning", at=minute(501))
    assert forecast["issued"][0] == minute(500)


def test_a_last_report_counts_if_its_ship_has_sailed_on():
    ship = straight(300).filter((pl.col("time") <= minute(30)) | (pl.col("time") == minute(300)))
    assert wakecast.clean(ship).period.end_s == minute(300).timestamp()


def test_a_last_report_counts_where_such_silences_are_usual():
    passes = straight(360, knots=0.0).filter(
        pl.col("time").dt.minute() < 5, pl.col("time").dt.hour() % 2 == 0
    )
    assert wakecast.clean(passes).period.end_s == minute(360).timestamp()


def test_new_traffic_after_a_silence_counts():
    tracks = wakecast.clean(pl.concat([FLEET, straight(2, mmsi=7, begin=900)]))
    assert tracks.period.end_s == minute(902).timestamp()
