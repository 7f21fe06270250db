import datetime as dt

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from traffic import KNOT, minute, reports, straight

import wakecast
from wakecast.core.timing import Timing
from wakecast.tracks.windows import build_history, cases_at


def changed(table, row, **values):
    here = pl.int_range(pl.len()) == row
    return table.with_columns(pl.when(here).then(v).otherwise(name).alias(name) for name, v in values.items())


def test_every_dropped_report_is_counted_by_its_reason():
    track = straight(20)
    faults = [{"mmsi": 0}, {"time": None}, {"lat": 91.0}, {"lat": 0.0, "lon": 0.0}, {"lat": 51.0}]
    for row, fault in enumerate([*faults, {"time": dt.datetime(2099, 1, 1, tzinfo=dt.UTC)}]):
        track = changed(track, 3 + 2 * row, **fault)
    tracks = wakecast.clean(pl.concat([track, track[:2]]))
    reasons = {"no MMSI": 1, "no time": 1, "no position": 2, "dated in the future": 1}
    assert tracks.dropped == reasons | {"duplicate": 2, "impossible jump": 1}
    assert (len(tracks.table), tracks.table["track"].n_unique()) == (15, 1)


@pytest.mark.parametrize("row", [0, 1, 5, 10])
def test_a_jump_is_dropped_wherever_it_falls(row):
    table = wakecast.clean(changed(straight(10), row, lon=9.0)).table
    assert table["lon"].to_list() == [4.0] * 10
    assert table["track"].n_unique() == 1


def test_a_craft_that_reports_its_high_speed_is_believed():
    assert wakecast.clean(straight(10, knots=80.0)).dropped == {}


@pytest.mark.parametrize("begin", [0, 0.5])
def test_two_ships_on_one_mmsi_are_separated(begin):
    both = pl.concat([straight(10), straight(10, begin=begin, origin=(50.0, 5.0))])
    tracks = wakecast.clean(both).table.group_by("track").agg(pl.len(), pl.col("lon").unique()).sort("track")
    assert tracks.drop("track").rows() == [(11, [4.0]), (11, [5.0])]


def test_a_silence_splits_a_track():
    gappy = straight(60).filter(~pl.col("time").is_between(minute(11), minute(29)))
    assert wakecast.clean(gappy).table["track"].to_list() == [0] * 11 + [1] * 31
    assert wakecast.clean(gappy, max_gap="20m").table["track"].n_unique() == 1


@pytest.mark.parametrize("origin", [(50.0, 4.0), (0.0, 179.99), (80.0, -179.95), (-60.0, 0.0)])
@pytest.mark.parametrize("course", [45.0, 270.0])
def test_speed_and_course_are_derived(origin, course):
    table = wakecast.clean(straight(10, course=course, origin=origin).drop("sog", "cog")).table
    assert table["sog"].to_list() == pytest.approx([None] + [10] * 10, abs=0.01)
    assert table["cog"].to_list() == pytest.approx([None] + [course] * 10, abs=0.05)


def test_zeros_from_an_encoder_without_speed_are_not_a_stop():
    table = wakecast.clean(straight(5, course=90.0).with_columns(sog=0.0, cog=0.0)).table
    assert table.select("sog", "cog", "stopped").row(-1) == pytest.approx((10, 90, False), abs=0.01)


def test_stops():
    sog = [10.0] * 5 + [0.1] * 11 + [10.0] * 5
    north_m = np.cumsum([0, *sog[:-1]]) * 60 * KNOT
    stops = wakecast.clean(reports(np.arange(21) * 60, north_m, sog=sog, cog=1.0)).stops()
    assert stops.select("start", "end").rows() == [(minute(5), minute(15))]


def test_swinging_at_anchor_is_a_stop_and_slow_progress_is_not():
    swinging = reports(np.arange(10) * 60, np.tile([0, 25], 5), sog=0.8, cog=10.0)
    assert wakecast.clean(swinging).table["stopped"][-1]
    assert not wakecast.clean(straight(9, knots=0.8)).table["stopped"].any()


messy_reports = st.lists(
    st.tuples(st.integers(1, 2), st.integers(0, 40), st.sampled_from([0, 40, 500, 1900, 9000, 9100, 70_000])),
    min_size=1,
    max_size=40,
).map(lambda rows: pl.concat(reports([30 * tick], north_m, mmsi=mmsi) for mmsi, tick, north_m in rows))


@given(messy_reports)
def test_reports_are_all_accounted_for_in_any_order(messy):
    tracks = wakecast.clean(messy)
    assert len(tracks.table) + sum(tracks.dropped.values()) == len(messy)
    assert_frame_equal(tracks.table, wakecast.clean(messy.reverse()).table)


@given(messy_reports, st.integers(0, 39))
def test_cutting_after_cleaning_equals_cleaning_after_cutting(messy, row):
    cutoff = messy["time"][row % len(messy)]

    def history_of(source):
        tracks = wakecast.clean(source)
        return build_history(tracks, cases_at(tracks, np.array([cutoff.timestamp()]), np.inf).row, Timing())

    whole = history_of(messy)
    cut = history_of(messy.filter(pl.col("time") <= cutoff))
    assert len(cut) >= 1
    for name in ("mmsi", "issued_s", "state", "speed_m_s", "past_m", "past_velocity_m_s"):
        np.testing.assert_array_equal(getattr(whole, name), getattr(cut, name))


def every_10_s(count):
    seconds = np.arange(count) * 10
    return reports(seconds, seconds * 12 * KNOT, sog=12.1, cog=0.0)


@pytest.mark.parametrize("bad_fixes", [1, 2])
@pytest.mark.parametrize("off_deg", [0.005, 0.02, 0.5])
def test_bad_first_fixes_cost_no_good_report(bad_fixes, off_deg):
    ship = every_10_s(30)
    is_bad = pl.int_range(pl.len()) < bad_fixes
    spoiled = ship.with_columns(pl.col("lon") + pl.when(is_bad).then(off_deg).otherwise(0))
    tracks = wakecast.clean(spoiled)
    assert tracks.table["time"].to_list() == ship["time"][bad_fixes:].to_list()
    assert tracks.dropped == {"impossible jump": bad_fixes}


def test_later_jumps_do_not_make_a_second_ship_of_a_bad_first_fix():
    is_bad = pl.int_range(pl.len()).is_in([0, 10, 14, 18, 22])
    tracks = wakecast.clean(
        every_10_s(30).with_columns(pl.col("lon") + pl.when(is_bad).then(0.015).otherwise(0))
    )
    assert tracks.table["lon"].to_list() == [4.0] * 25


@pytest.mark.parametrize("every_min", [20, 60, 180])
def test_a_ship_that_reports_rarely_has_one_track_and_a_speed(every_min):
    table = wakecast.clean(straight(1800)[::every_min].drop("sog", "cog")).table
    assert table["track"].n_unique() == 1
    assert table["sog"][-1] == pytest.approx(10, abs=0.05)


def test_each_ship_has_its_own_gap():
    rare = straight(400, mmsi=1)[::20]
    often = straight(400, mmsi=2, origin=(51.0, 4.0)).filter(
        ~pl.col("time").is_between(minute(101), minute(119))
    )
    in_bursts = straight(400, mmsi=3, origin=(52.0, 4.0)).filter(pl.col("time").dt.minute() < 2)
    table = wakecast.clean(pl.concat([rare, often, in_bursts])).table.filter(pl.col("time") >= minute(100))
    assert table.group_by("mmsi").agg(pl.n_unique("track")).sort("mmsi")["track"].to_list() == [1, 2, 1]


def test_a_silence_that_is_long_even_for_a_rare_reporter_ends_its_track():
    ship = straight(600)[::20].filter(~pl.col("time").is_between(minute(201), minute(299)))
    assert wakecast.clean(ship).table["track"].n_unique() == 2


def test_a_gap_that_the_user_gives_is_not_fitted():
    assert wakecast.clean(straight(100)[::20], max_gap="15m").table["track"].n_unique() == 6


def as_message_27(table):
    return table.with_columns((pl.col("lat", "lon") * 600).floor() / 600, pl.col("sog", "cog").floor())


@pytest.mark.parametrize(("after_s", "is_kept"), [(0, False), (3, False), (170, False), (400, True)])
def test_a_coarse_position_does_not_displace_a_fresh_precise_one(after_s, is_kept):
    seconds = np.array([0, 30, 60, 60 + after_s])
    ship = reports(seconds, seconds * 12.4 * KNOT, origin=(50.0007, 4.0011), sog=12.4, cog=0.0)
    tracks = wakecast.clean(pl.concat([ship[:3], as_message_27(ship[3:])]))
    assert tracks.table["sog"].to_list() == ([12.4, 12.4, 12.4, 12.0] if is_kept else [12.4, 12.4, 12.4])
    assert tracks.dropped == ({} if is_kept else {"coarse position": 1})


def test_a_precise_report_follows_a_coarse_one_at_once():
    seconds = np.array([0, 180, 360, 362])
    ship = reports(seconds, 0.0, origin=(10.00165, 4.00165), sog=0.0, cog=5.0)
    assert wakecast.clean(pl.concat([as_message_27(ship[:3]), ship[3:]])).dropped == {}


@pytest.mark.parametrize("decimals", [2, 3, 4])
def test_a_rounded_table_has_no_coarse_positions(decimals):
    ship = straight(900, course=33.0).with_columns(pl.col("lat", "lon").round(decimals))
    assert "coarse position" not in wakecast.clean(ship).dropped


@pytest.mark.parametrize("delays", [["100s"], ["100s", "110s"]])
@pytest.mark.parametrize("course", [0.0, 135.0, 270.0])
def test_reports_that_are_stamped_late_do_not_cost_the_good_one_after_them(course, delays):
    track = straight(10, course=course, knots=14.0)
    late = [track[4].with_columns(pl.col("time").dt.offset_by(delay)) for delay in delays]
    tracks = wakecast.clean(pl.concat([track, *late]))
    assert track.join(tracks.table, on="time", how="anti").is_empty()
