import numpy as np
import polars as pl
import pytest
from traffic import DEGREE_M, KNOT, fairway, minute, reports, round_the_bend, straight

import wakecast
from wakecast.alerts.book import AlertBook
from wakecast.alerts.levels import AlarmRates
from wakecast.alerts.rules.encounter import EncounterRule
from wakecast.core.errors import SettingError

SHIP = round_the_bend(mmsi=5, begin=400)
SINCE = minute(412)
AFTER = pl.col("time") > SINCE
MINUTES_AFTER = ((pl.col("time") - SINCE).dt.total_seconds() / 60).clip(0)
ALTERED = {
    "departure": SHIP.with_columns(pl.col("lon") - MINUTES_AFTER.clip(0, 10) * 0.003).head(32),
    "stop": SHIP.with_columns(
        lat=pl.col("lat").clip(None, SHIP["lat"][12]),
        lon=4.0,
        sog=pl.when(AFTER).then(0).otherwise("sog") + 0.1,
        cog=0.0,
    ),
    "jump": SHIP.with_columns(pl.col("lon") + pl.when(AFTER).then(0.1).otherwise(0)).head(16),
    "silence": SHIP.filter(~AFTER),
}


def alerts_of(ship, **options):
    return wakecast.anomalies(pl.concat([fairway(), ship]), **options)


def test_ordinary_traffic_raises_nothing():
    found = alerts_of(SHIP)
    assert found.is_empty()
    assert found.columns == alerts_of(ALTERED["jump"]).columns


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("departure", "off the route"),
        ("stop", "all but stopped"),
        ("jump", "jumped 7.1 km"),
        ("silence", "not been heard"),
    ],
)
def test_each_kind_is_found_once_and_says_why(kind, words):
    found = alerts_of(ALTERED[kind])
    [alert] = found.filter(kind=kind).to_dicts()
    assert found["mmsi"].unique().to_list() == [5]
    assert SINCE < alert["opened"] <= minute(432)
    assert words in alert["reason"]


@pytest.mark.parametrize("kind", ALTERED)
def test_an_alert_needs_no_report_from_after_it_opened(kind):
    whole = pl.concat([fairway(), ALTERED[kind]])
    opened = wakecast.anomalies(whole).filter(kind=kind)["opened"][0]
    assert wakecast.anomalies(whole.filter(pl.col("time") <= opened)).filter(kind=kind)[
        "opened"
    ].to_list() == [opened]


def test_a_stop_is_no_news_where_a_ship_has_stopped_before():
    before = ALTERED["stop"].with_columns(pl.col("mmsi") + 1, pl.col("time") - pl.duration(hours=3))
    assert alerts_of(pl.concat([before, ALTERED["stop"]])).filter(kind="stop")["mmsi"].to_list() == [6]


@pytest.mark.parametrize("slip_s", [-110, 110])
def test_a_clock_that_slips_makes_no_ship_jump(slip_s):
    slipped = straight(60, knots=18.0).with_columns(
        pl.col("time") + pl.duration(seconds=pl.when(pl.col("time") > minute(30)).then(slip_s).otherwise(0))
    )
    assert wakecast.anomalies(slipped).is_empty()


def test_a_departure_scores_less_for_a_yacht_and_nothing_on_water_that_ships_have_used():
    ship = ALTERED["departure"]
    cargo, yacht = (
        alerts_of(ship.with_columns(vessel_type=code), false_alarms=10)
        .filter(kind="departure")["severity"]
        .item()
        for code in (70, 37)
    )
    assert yacht < 0.7 * cargo
    before = ship.with_columns(pl.col("mmsi") + 1, pl.col("time") - pl.duration(hours=3))
    assert alerts_of(pl.concat([before, ship])).filter(kind="departure")["mmsi"].to_list() == [6]


def test_a_ship_that_slows_down_to_turn_off_scores_less():
    ship = ALTERED["departure"]
    slowed = ship.with_columns(sog=pl.when(pl.col("time") == minute(413)).then(4.0).otherwise("sog"))
    at_speed, with_care = (
        alerts_of(each, false_alarms=10).filter(kind="departure")["severity"].item()
        for each in (ship, slowed)
    )
    assert with_care < 0.7 * at_speed


def test_a_ship_that_sails_on_where_a_lane_ends_is_where_it_was_expected():
    lane = [straight(20, mmsi=100 + number, begin=10 * number) for number in range(8)]
    found = wakecast.anomalies(pl.concat([*lane, straight(50, begin=120)]), false_alarms=20)
    assert found.filter(kind="departure").is_empty()


@pytest.mark.parametrize("columns", [["sog", "cog"], []])
@pytest.mark.parametrize("every_min", [3, 10, 60])
def test_a_crew_boat_that_is_rarely_heard_makes_no_jump(every_min, columns):
    """It is heard only at its stops, between which it averages 12 kn. Then it jumps at 100 kn."""
    seconds = 60 * every_min * np.arange(9)
    north_m = 12 * KNOT * seconds[1] * (np.arange(9) // 2)
    north_m[-1] += 100 * KNOT * seconds[1]
    boat = reports(seconds, north_m, sog=0.2, cog=10.0).select("mmsi", "time", "lat", "lon", *columns)
    assert wakecast.anomalies(boat)["opened"].to_list() == [minute(8 * every_min)]


def test_a_report_that_is_stamped_late_makes_no_jump_of_the_next():
    ship = straight(60, knots=18.0).gather_every(10)
    late = pl.duration(minutes=pl.when(pl.col("time") == minute(30)).then(7).otherwise(0))
    assert wakecast.anomalies(ship.with_columns(pl.col("time") + late)).is_empty()


def test_a_receiver_outage_is_no_ships_silence():
    assert wakecast.anomalies(
        fairway().filter(~pl.col("time").is_between(minute(300), minute(340)))
    ).is_empty()


def test_a_breakdown_is_one_alert_for_as_long_as_the_ship_drifts():
    seconds = np.arange(1860, 12_000, 180)
    adrift = reports(
        seconds, 1800 * 10 * KNOT + 0.3 * (seconds - 1800), sog=0.6, cog=0.0, heading=270.0, status=2
    )
    [alert] = wakecast.anomalies(pl.concat([straight(30, heading=0.0, status=0), adrift])).to_dicts()
    assert alert["opened"] < minute(45)
    assert alert["closed"] is None


def test_swinging_at_anchor_is_no_drift():
    angle = np.linspace(0, 2 * np.pi, 120)
    swinging = reports(
        180 * np.arange(120),
        150 * np.cos(angle),
        150 * np.sin(angle),
        sog=0.1,
        cog=0.0,
        heading=np.degrees(angle + np.pi) % 360,
    )
    assert wakecast.anomalies(swinging).is_empty()


def test_fewer_false_alarms_mean_higher_levels():
    strict, lax = (AlarmRates.shipped().levels(rate) for rate in (0.5, 20))
    assert all(strict[kind] > lax[kind] for kind in strict)
    with pytest.raises(SettingError, match="false alarms"):
        alerts_of(SHIP, false_alarms=0)


def test_what_is_normal_here_raises_no_alarm():
    glitch = pl.when(pl.col("time").dt.minute() == 7).then(3000 / DEGREE_M).otherwise(0)
    glitchy = fairway(150).with_columns(pl.col("lat") + glitch)
    assert (
        len(wakecast.anomalies(glitchy, normal=glitchy).filter(kind="jump"))
        < len(wakecast.anomalies(glitchy).filter(kind="jump")) / 5
    )


def test_a_wobbling_score_keeps_one_alert():
    book = AlertBook([EncounterRule(level=0.5, ahead_s=600)])
    scores = {0: 0.4, 60: 0.6, 120: 0.3, 180: 0.1, 420: 0.7, 3000: 0.9}
    states = []
    for time_s, score in scores.items():
        finding = {"kind": "encounter", "mmsi": 1, "other_mmsi": 2, "score": score, "cutoff_s": float(time_s)}
        book.enter(pl.DataFrame([finding]), ["encounter"], time_s + 100)
        states.append([alert.closed_s for alert in book.alerts.values()])
    assert states == [[], [None], [None], [240], [None], [540, None]]
