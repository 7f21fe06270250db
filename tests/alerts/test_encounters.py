import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from traffic import meeting, minute, reports, round_the_bend, straight

import wakecast
from wakecast.alerts.cpa.pairs import closest, find_pairs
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
    assert abs(pair["closest_time"] - minute(20)).total_seconds() < 5


def test_the_probability_falls_with_the_miss_and_rises_with_the_distance_that_counts():
    by_miss = [risk(meeting(180.0, miss_m=miss_m))["probability"].sum() for miss_m in (0, 200, 300, 9000)]
    assert by_miss == sorted(by_miss, reverse=True)
    assert by_miss[0] > 0.7 > 0.2 > by_miss[2] > by_miss[3] == 0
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
        reports(np.arange(0, 1800, 60), 6000, mmsi=2, sog=0.1, cog=10.0),
        straight(30, mmsi=2).with_columns(pl.col("lat") - 0.002),
        straight(30, mmsi=2),
        reports(np.arange(5, 1800, 60), 12_000 - 5.14 * np.arange(5, 1800, 60), mmsi=1, sog=10.0, cog=180.0),
    ],
    ids=["moored", "in tow", "an echo under another number", "an echo under its own"],
)
def test_no_alarm_for(other):
    both = pl.concat([straight(30), other])
    assert risk(both).is_empty()
    assert wakecast.encounters(both).is_empty()


def test_one_alert_opens_before_the_pass_and_closes_after_it():
    [alert] = wakecast.encounters(meeting(180.0, ids=("ANNA", "BERTA"))).to_dicts()
    assert {alert["mmsi_a"], alert["mmsi_b"]} == {"ANNA", "BERTA"}
    assert alert["opened"] <= minute(18) < minute(20) < alert["closed"]
    assert alert["reason"].startswith("Head-on")


def test_in_a_channel_only_a_far_closer_pass_is_news():
    earlier = [
        meeting(180.0, miss_m=60, ids=(10 + 2 * hour, 11 + 2 * hour)).with_columns(
            pl.col("time").dt.offset_by(f"-{hour}h")
        )
        for hour in range(1, 9)
    ]

    def alerts(*traffic):
        return wakecast.encounters(pl.concat(traffic)).filter(mmsi_a=1)["reason"].to_list()

    assert len(alerts(meeting(180.0, miss_m=60))) == 1
    assert alerts(*earlier, meeting(180.0, miss_m=60)) == []
    assert alerts(*earlier, meeting(180.0))[0].startswith("Head-on in a channel")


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


@given(st.integers(0, 10_000))
def test_the_index_finds_what_comparing_every_pair_does(seed):
    random = np.random.default_rng(seed)
    xyz = (random.uniform(0, 3000, (25, 1, 3)) + random.normal(0, 400, (25, 5, 3)).cumsum(axis=1)).astype(
        np.float32
    )
    moment = random.integers(2, size=25).astype(float)
    expected = [
        [a, b]
        for a in range(25)
        for b in range(a + 1, 25)
        if moment[a] == moment[b] and closest(xyz[a], xyz[b])[0] < 600
    ]
    assert find_pairs(xyz, np.zeros((25, 5), np.float32), moment, 600.0, 0.0).T.tolist() == expected
