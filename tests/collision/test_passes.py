"""Near misses in made-up traffic whose right answers can be worked out by hand."""

import logging

import numpy as np
import polars as pl
import pytest
from traffic import KNOT, START, meeting, minute, reports, straight

import wakecast

SECONDS = np.arange(-900, 901, 30)
TANKER = {"vessel_type": 80, "length": 200.0, "width": 30.0}
BOAT = {"vessel_type": 37, "length": 10.0, "width": 4.0}


def ship(mmsi, *, course=0.0, knots=10.0, north_m=0.0, east_m=0.0, at_s=0, seconds=SECONDS, **columns):
    """At second `at_s` it is at that place. `knots` may be given for each report."""
    knots = np.broadcast_to(np.array(knots, float), seconds.shape)
    run_m = np.r_[0, np.cumsum(knots[:-1] * KNOT * np.diff(seconds))]
    run_m -= np.interp(0, seconds, run_m)
    north_m = north_m + run_m * np.cos(np.radians(course))
    east_m = east_m + run_m * np.sin(np.radians(course))
    return reports(
        seconds + at_s, north_m, east_m, mmsi=mmsi, sog=knots, cog=course, heading=course, **columns
    )


def passes(*ships, **options):
    return wakecast.passes(pl.concat(ships, how="diagonal_relaxed"), **options)


def channel(count=12, apart_m=70.0):
    """Tankers that meet at one place, once an hour."""
    return [
        ship(100 + 2 * hour + side, course=180.0 * side, east_m=-side * apart_m, at_s=3600 * hour, **TANKER)
        for hour in range(1, count + 1)
        for side in (0, 1)
    ]


def test_a_pass_is_one_row_measured_between_hulls():
    [row] = passes(ship(1, **TANKER), ship(2, course=180.0, east_m=-80.0, **TANKER)).to_dicts()
    assert (row["clearance_m"], row["closest_m"], row["closing_kn"]) == (50, 80, 20)
    assert (row["kind"], row["gives_way"], row["size_assumed"]) == ("head-on", "both", "neither")
    assert abs((row["closest_time"] - START).total_seconds()) <= 20
    assert (row["lat"], row["lon"]) == pytest.approx((50, 3.9994), abs=2e-4)
    assert row["usual_m"] is None


def test_size_decides_what_is_close():
    assert passes(ship(1, **BOAT), ship(2, course=180.0, east_m=-80.0, **BOAT)).is_empty()


@pytest.mark.parametrize(("to_bow", "rows"), [(190.0, 1), (10.0, 0)])
def test_the_antenna_says_which_end_of_the_ship_is_long(to_bow, rows):
    anchored = ship(1, knots=0.0, to_bow=to_bow, to_port=15.0, **TANKER)
    found = passes(anchored, ship(2, course=90.0, knots=15.0, north_m=200.0, **BOAT))
    assert found.select("kind", "gives_way", "clearance_m").rows() == [("stopped", "b", 10)] * rows


@pytest.mark.parametrize(
    ("course", "knots", "kind", "gives_way"),
    [(270.0, 10.0, "crossing", "a"), (90.0, 10.0, "crossing", "b"), (0.0, 20.0, "overtaking", "b")],
)
def test_kinds_and_duties_follow_the_collision_rules(course, knots, kind, gives_way):
    [row] = passes(
        ship(1, name="ANNA"), ship(2, course=course, knots=knots, east_m=30.0, name="BO")
    ).to_dicts()
    assert (row["kind"], row["gives_way"], row["size_assumed"]) == (kind, gives_way, "both")
    assert (
        f"{row[f'name_{gives_way}']} had the duty to give way. The size of both ships is assumed."
        in row["reason"]
    )


def test_the_normal_meeting_in_a_channel_is_ordinary():
    assert passes(*channel()).is_empty()
    ordinary = passes(*channel(), ordinary=True)
    assert ordinary.select("score", "usual_m").rows() == [(0, 40)] * 12


def test_the_same_clearance_is_a_near_miss_where_ships_keep_more_room():
    narrow = [ship(1, **TANKER), ship(2, course=180.0, east_m=-70.0, **TANKER)]
    found = passes(*narrow, *channel(apart_m=330.0))
    assert found.select("mmsi_a", "clearance_m", "usual_m").rows() == [(1, 40, 300)]


def test_a_narrow_lane_excuses_a_meeting_even_if_it_is_the_only_one():
    met = channel(1)
    alone = [ship(hour, east_m=-20.0 * hour, at_s=-3600 * hour) for hour in range(1, 5)]
    assert len(passes(*met)) == 1
    assert passes(*met, *alone).is_empty()


def test_filters_pick_rows_and_leave_what_is_usual():
    assert passes(*channel(), mmsi=102, ordinary=True).select("mmsi_b", "usual_m").rows() == [(103, 40)]
    crossing = [ship(1, **BOAT), ship(2, course=90.0, **BOAT)]
    assert passes(*crossing, *channel(1), ship_type="pleasure")["mmsi_a"].to_list() == [1]
    assert passes(*crossing, *channel(1), min_length=100)["mmsi_a"].to_list() == [102]


@pytest.mark.parametrize(
    "ships",
    [
        pytest.param([ship(1, **TANKER), ship(2, east_m=np.abs(SECONDS) / 200, **TANKER)], id="echo"),
        pytest.param([ship(1, **TANKER), ship(2, north_m=130.0, vessel_type=52)], id="tow"),
        pytest.param(
            [ship(1, **TANKER), ship(2, knots=np.where(SECONDS < 0, 20, 10), east_m=20.0, vessel_type=50)],
            id="pilot",
        ),
        pytest.param(
            [ship(1, **TANKER), ship(2, knots=np.where(SECONDS < 0, 25, 10), north_m=-60.0, east_m=20.0)],
            id="pilot with no type",
        ),
        pytest.param(
            [ship(1, knots=0.0, **TANKER), ship(2, knots=np.where(SECONDS < 0, 3, 0), east_m=35.0, **TANKER)],
            id="berthing",
        ),
    ],
)
def test_ships_that_mean_to_be_close_are_left_out(ships, caplog):
    with caplog.at_level(logging.INFO, "wakecast"):
        assert passes(*ships, ordinary=True).is_empty()
    assert "in company or berthing" in caplog.text


def test_two_large_ships_that_overtake_slowly_are_not_in_company():
    found = passes(ship(1, **TANKER), ship(2, knots=11.5, east_m=50.0, **TANKER))
    assert found.select("kind", "clearance_m").rows() == [("overtaking", 20)]


def test_ferries_may_land_briskly_at_their_pier():
    landing = np.where(SECONDS < 0, 16, 0)
    ferries = [ship(10 + trip, knots=landing, at_s=3600 * trip, length=70.0) for trip in range(5)]
    moored = ship(1, knots=0.0, east_m=25.0, seconds=np.arange(-900, 18_000, 180), length=70.0)
    assert passes(moored, *ferries, ordinary=True).is_empty()


def test_a_ship_that_is_stopped_by_an_anchored_one_has_collided():
    rams = ship(2, course=90.0, knots=np.where(SECONDS < 0, 9, 0), east_m=-110.0, **TANKER)
    [row] = passes(ship(1, knots=0.0, **TANKER), rams).to_dicts()
    assert (row["possible_collision"], row["kind"], row["closing_kn"]) == (True, "stopped", 9)


def test_a_tug_with_the_type_of_a_cargo_ship_may_stop_quickly():
    tug = ship(2, course=90.0, knots=np.where(SECONDS < 0, 6, 0), east_m=-40.0, vessel_type=70)
    assert not passes(ship(1, knots=0.0, **TANKER), tug, ordinary=True)["possible_collision"].any()


def test_a_collision_after_a_last_report_comes_first():
    sinks = ship(1, knots=6.0, north_m=-30 * 6 * KNOT, seconds=SECONDS[SECONDS <= -30])
    strikes = ship(2, course=50.0, knots=np.where(SECONDS < 0, 12, 3))
    near_miss = [ship(3, at_s=7200, **TANKER), ship(4, course=180.0, east_m=-31.0, at_s=7200, **TANKER)]
    found = passes(sinks, strikes, *near_miss)
    assert found.select("rank", "mmsi_a", "possible_collision").rows() == [(1, 1, True), (2, 3, False)]
    assert "2 suddenly lost speed. 1 then fell silent." in found["reason"][0]


def test_no_pass_is_made_up_across_a_gap(caplog):
    unheard = ship(2, course=90.0, seconds=SECONDS[np.abs(SECONDS) > 200])
    assert passes(ship(1), unheard, ordinary=True).is_empty()
    assert "Not searched" in caplog.text


def test_no_pass_is_made_up_from_a_bad_position():
    east_m = np.where(SECONDS == 0, 0.0, 200.0)
    assert passes(ship(1), ship(2, course=180.0, east_m=east_m), ordinary=True).is_empty()


def test_rarer_reports_give_more_doubt():
    seconds = [np.arange(-900 + every_s // 2, 901, every_s) for every_s in (10, 180)]
    doubts_m = [
        passes(ship(1, seconds=times), ship(2, course=180.0, east_m=-20.0, seconds=times))["uncertainty_m"][0]
        for times in seconds
    ]
    assert doubts_m == [10, 30]


def test_two_passes_of_one_pair_are_two_rows():
    there_and_back = [ship(2, course=90.0), ship(2, course=270.0, at_s=1800)[1:]]
    anchored = ship(1, knots=0.0, north_m=35.0, seconds=np.arange(-900, 2700, 180))
    assert passes(anchored, *there_and_back)["closest_time"].sort().dt.round("1m").to_list() == [
        minute(0),
        minute(30),
    ]


def test_text_ids_at_180_degrees():
    found = wakecast.passes(meeting(180.0, miss_m=42.0, origin=(-16.0, 180.0), ids=("anna", "bo")))
    assert found.select("mmsi_a", "mmsi_b", "clearance_m").rows() == [("anna", "bo", 30)]


@pytest.mark.parametrize("minutes", [0, 20])
def test_one_ship_gives_an_empty_table_with_every_column(minutes):
    assert wakecast.passes(straight(minutes)).schema == wakecast.passes(meeting(180.0)).schema


def test_batches_do_not_change_the_result(monkeypatch):
    whole = passes(*channel(), ordinary=True)
    monkeypatch.setattr("wakecast.collision.passes.search._PATHS_PER_BATCH", 7)
    monkeypatch.setattr("wakecast.collision.passes.listing._PAIRS_PER_BATCH", 5)
    assert passes(*channel(), ordinary=True).equals(whole)
