import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from traffic import meeting, minute, reports, round_the_bend, straight

import wakecast
from wakecast.collision import danger
from wakecast.core.errors import SettingError

AT = minute(15)


def risk(table, model="wake", at=AT, **options):
    return wakecast.encounter_risk(model, table, at=at, **options)


@pytest.mark.parametrize("origin", [(50.0, 4.0), (0.0, 179.999), (80.0, -30.0)])
@pytest.mark.parametrize(
    ("course", "knots", "kind"),
    [(180.0, (10, 10), "head-on"), (270.0, (10, 12), "crossing"), (0.0, (8, 16), "overtaking")],
)
def test_the_closest_approach_its_time_and_its_kind(course, knots, kind, origin):
    [pair] = risk(meeting(course, knots=knots, origin=origin), "dead-reckoning").to_dicts()
    assert (pair["mmsi_a"], pair["mmsi_b"], pair["kind"]) == (1, 2, kind)
    assert pair["closest_m"] < 10
    assert abs(pair["closest_time"] - minute(20)).total_seconds() < 15


def test_the_probability_falls_with_the_miss_and_rises_with_the_distance_that_counts():
    by_miss = [risk(meeting(180.0, miss_m=miss_m))["probability"].sum() for miss_m in (0, 200, 300, 9000)]
    assert by_miss == sorted(by_miss, reverse=True)
    assert by_miss[0] > 0.7 > 0.3 > by_miss[2] > by_miss[3] == 0
    assert risk(meeting(180.0, miss_m=500), within_m=1000)["probability"][0] > 0.8


def test_reports_of_different_ages_are_put_on_one_clock():
    crossing = meeting(270.0).filter((pl.col("mmsi") == 1) | (pl.col("time") <= minute(12.5)))
    assert risk(crossing, "dead-reckoning")["closest_m"][0] < 10


def test_only_the_window_counts():
    assert risk(meeting(180.0), start="8m", end="12m")["probability"].sum() < 0.05


def test_a_bend_raises_no_alarm_where_a_straight_line_does(fairway):
    ours = round_the_bend(mmsi=5, begin=2000)
    beyond = reports(
        120_000 + 60 * np.arange(16),
        8400 + 309 * (27 - np.arange(16)),
        mmsi=6,
        sog=10.0,
        cog=180.0,
        vessel_type=70,
    )
    both = pl.concat([fairway, ours, beyond])
    assert risk(both, "dead-reckoning", minute(2015))["closest_m"][0] < 20
    assert risk(both, "wake", minute(2015))["probability"].sum() < 0.05


@pytest.mark.parametrize(
    "other",
    [
        straight(30, mmsi=2).with_columns(pl.col("lat") - 0.002),
        straight(30, mmsi=2),
        reports(np.arange(5, 1800, 60), 12_000 - 5.14 * np.arange(5, 1800, 60), mmsi=1, sog=10.0, cog=180.0),
    ],
    ids=["in tow", "an echo under another number", "an echo under its own"],
)
def test_no_alarm_for(other):
    both = pl.concat([straight(30), other])
    assert risk(both).is_empty()
    assert wakecast.encounters(both).is_empty()


def test_an_alert_says_what_happens_if_nobody_acts_and_what_came_of_it():
    [alert] = wakecast.encounters(meeting(270.0, ids=("ANNA", "BERTA"))).to_dicts()
    assert alert["opened"] <= minute(16) < minute(20) < alert["closed"]
    assert alert[f"mmsi_{alert['gives_way']}"] == "ANNA"
    assert alert["reason"].startswith("Crossing. If nobody acts: CPA 0 m (contact), TCPA ")
    assert f"at {minute(20):%H:%M} UTC. ANNA " in alert["reason"]
    assert alert["reason"].endswith("Both sizes are assumed.")
    assert (alert["outcome"], alert["passed_m"]) == ("close", 0)


def test_a_ship_that_gives_way_late_has_passed_clear():
    traffic = meeting(270.0)
    stops = (pl.col("mmsi") == 1) & (pl.col("time") > minute(17))
    held = traffic.filter(mmsi=1, time=minute(17))["lat"][0]
    traffic = traffic.with_columns(lat=pl.when(stops).then(held).otherwise("lat"))
    [alert] = wakecast.encounters(
        traffic.with_columns(sog=pl.when(stops).then(0).otherwise("sog"))
    ).to_dicts()
    assert alert["outcome"] == "clear"
    assert 800 < alert["passed_m"] < 950


def test_the_outcome_is_not_known_if_the_reports_end_first():
    [alert] = wakecast.encounters(meeting(180.0).filter(pl.col("time") <= minute(17))).to_dicts()
    assert alert["outcome"] is None


def sized(traffic, **by_ship):
    values = {name: pl.col("mmsi").replace_strict([1, 2], pair) for name, pair in by_ship.items()}
    return traffic.with_columns(**values)


@pytest.mark.parametrize(("length", "width", "alerts"), [(333.0, 60.0, 1), (8.0, 3.0, 0)])
def test_size_decides_what_is_close(length, width, alerts):
    traffic = sized(meeting(180.0, miss_m=130), length=[length] * 2, width=[width] * 2)
    assert len(wakecast.encounters(traffic)) == alerts


@pytest.mark.parametrize(("to_bow", "alerts"), [(380.0, 1), (20.0, 0)])
def test_a_boat_that_crosses_a_long_hull_far_from_its_antenna(to_bow, alerts):
    seconds = np.arange(0, 1500, 30)
    tanker = reports(seconds, 4.1 * (seconds - 1200), mmsi=1, sog=8.0, cog=0.0, heading=0.0)
    boat = reports(seconds, 350, 8.2 * (seconds - 1200), mmsi=2, sog=16.0, cog=90.0, heading=90.0)
    traffic = sized(pl.concat([tanker, boat]), length=[400.0, 12.0], to_bow=[to_bow, 6.0])
    assert len(wakecast.encounters(traffic)) == alerts


def test_a_ship_at_anchor_can_be_hit():
    anchored = reports(np.arange(0, 1800, 180), 6000, mmsi=2, sog=0.1, cog=10.0)
    both = pl.concat([straight(30), anchored])
    [alert] = wakecast.encounters(both).to_dicts()
    assert (alert["kind"], alert["gives_way"]) == ("stopped", "a")
    assert risk(both)["probability"][0] > 0.7


def polite_meetings(miss_m):
    return [
        meeting(180.0, miss_m=miss_m, ids=(10 + 2 * hour, 11 + 2 * hour)).with_columns(
            pl.col("time").dt.offset_by(f"-{hour}h")
        )
        for hour in range(1, 9)
    ]


def own_alerts(*traffic, **options):
    return wakecast.encounters(pl.concat(traffic), **options).filter(mmsi_a=1)


def test_where_ships_always_pass_close_only_a_collision_course_is_news():
    assert len(own_alerts(meeting(180.0, miss_m=50))) == 1
    assert own_alerts(*polite_meetings(50), meeting(180.0, miss_m=50)).is_empty()
    assert own_alerts(*polite_meetings(50), meeting(180.0))["opened"][0] <= minute(19)


def test_passing_a_ship_that_is_moored_beside_the_fairway_is_quiet(fairway):
    moored = reports(np.arange(0, 36_000, 180), 3000, 150, mmsi=7, sog=0.0, cog=0.0, vessel_type=70)
    traffic = pl.concat([fairway, moored], how="diagonal_relaxed")
    assert wakecast.encounters(traffic).filter(pl.col("opened") > minute(60), mmsi_a=7).is_empty()


def test_a_limit_of_the_users_own_adds_likely_passes():
    assert own_alerts(meeting(180.0, miss_m=600)).is_empty()
    [alert] = own_alerts(meeting(180.0, miss_m=600), within_m=1000).to_dicts()
    assert alert["probability"] >= 0.75
    assert "likely to come within 1000 m" in alert["reason"]


def test_a_meeting_on_the_rarer_branch_has_the_odds_of_that_branch():
    past = [round_the_bend(mmsi=200 + n, begin=20 * n, side=1 if n % 3 else -1) for n in range(24)]
    ours = round_the_bend(mmsi=1, begin=600)
    # It comes east along the western branch, and would meet ours at minute 630.
    seconds = np.arange(600 * 60, 640 * 60, 60)
    other = reports(seconds, 7000, -2690 + 5.14 * (seconds - 630 * 60), mmsi=2, sog=10.0, cog=90.0)
    traffic = pl.concat([*past, ours, other], how="diagonal_relaxed")
    found = risk(traffic, at=minute(617), within_m=300, start="8m").filter(mmsi_a=1, mmsi_b=2)
    assert 0.1 < found["probability"][0] < 0.6


def test_later_reports_change_nothing():
    both = meeting(180.0)
    assert risk(both).equals(risk(both.filter(pl.col("time") <= minute(15))))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"within_m": 0}, "distance"),
        ({"start": "9m", "end": "5m"}, "before"),
        ({"end": "4h"}, "at most 3h ahead"),
        ({"model": "gru"}, "trained first"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(SettingError, match=cause):
        risk(meeting(180.0), **options)


def test_skipping_the_forecasts_of_harmless_pairs_changes_no_alert(monkeypatch):
    misses_m = (0, 30, 80, 150, 300)
    table = pl.concat(
        meeting(course, miss_m=miss_m, origin=(40.0 + place, course / 10), ids=(ship, ship + 1))
        for course in (180.0, 270.0)
        for place, miss_m in enumerate(misses_m)
        for ship in [int(course) * 100 + 2 * place]
    )
    alerts = wakecast.encounters(table)
    monkeypatch.setattr(danger, "_MOST_GAIN_FROM_ROUTES", 1e30)
    assert_frame_equal(alerts, wakecast.encounters(table), rel_tol=1e-3)
    assert 0 < len(alerts) < 2 * len(misses_m)
