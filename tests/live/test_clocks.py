"""Late feeds and wrong clocks, on a made-up clock."""

import polars as pl
import pytest
from serving import Simulation
from traffic import KNOT, START, meeting, minute, reports

import wakecast

HOUR = 3600
YEAR = 365 * 86_400
# For tests with many cases. The others show that the default model follows the same clocks.
QUICK_MODEL = "dead-reckoning"


def sailing(mmsi, east_m=0.0, start=-5 * HOUR, end=HOUR):
    seconds = pl.int_range(start, end + 1, 30, eager=True).to_numpy()
    return reports(seconds, seconds * 10 * KNOT, east_m, mmsi=mmsi, origin=(52.0, 4.0), sog=10.0, cog=0.0)


def abreast(*ids):
    return pl.concat(sailing(mmsi, 500.0 * (mmsi % 10)) for mmsi in ids)


def before(table, second):
    return table.filter(pl.col("time") <= minute(second / 60))


def shifted(table, seconds):
    return table.with_columns(pl.col("time") + pl.duration(seconds=seconds))


def jumping(mmsi, second):
    return sailing(mmsi).with_columns(pl.col("lon") + 0.1 * (pl.col("time") > minute(second / 60)))


PAIR = meeting(180.0)  # ships 1 and 2, which meet at second 1200
OTHERS = abreast(11, 12, 13, 14)


@pytest.mark.parametrize("delay_s", [45, 180, 1200, 3 * HOUR])
@pytest.mark.parametrize("late_first", [True, False])
@pytest.mark.parametrize("late_feed", [0, 1], ids=["merged", "apart"])
def test_a_late_relay_and_a_live_receiver_are_both_watched(tmp_path, delay_s, late_first, late_feed):
    simulation = Simulation(tmp_path, 600, model=QUICK_MODEL)
    live = (0, PAIR, 0, 0)
    late = (late_feed, pl.concat([OTHERS, jumping(15, 870 - delay_s)]), delay_s, 0)
    simulation.run(720, late if late_first else live)
    simulation.run(1080, live, late)
    assert simulation.ships == [1, 2, 11, 12, 13, 14, 15]
    assert sorted(simulation.alerts) == [("encounter", 1, True), ("jump", 15, True)]
    status = simulation.service.status()
    assert (status["time"], status["dropped"]) == (minute(18), {})
    assert len(wakecast.read(tmp_path / "heard")) == simulation.given


def test_a_late_feed_keeps_its_alert_and_ships_when_a_live_one_starts(tmp_path):
    simulation = Simulation(tmp_path, 3 * HOUR + 780)
    late = (0, PAIR, 3 * HOUR, 0)
    live = (1, shifted(OTHERS, 3 * HOUR), 0, 0)
    simulation.run(3 * HOUR + 960, late)
    simulation.run(3 * HOUR + 1020, live)
    assert (simulation.ships, simulation.alerts) == ([1, 2, 11, 12, 13, 14], [("encounter", 1, True)])
    assert [feed["delay_s"] for feed in simulation.service.status()["feeds"]] == [3 * HOUR, 0]
    simulation.run(3 * HOUR + 1500, late, live)
    assert simulation.alerts == [("encounter", 1, False)]


def test_late_reports_only_join_their_tracks(tmp_path):
    simulation = Simulation(tmp_path, 840)
    simulation.run(960, (0, PAIR, 0, 0))
    for feed in (0, 1) * 6:
        simulation.give(feed, before(PAIR, 300))
        simulation.step(10)
    assert simulation.alerts == [("encounter", 1, True)]
    prediction = simulation.service.monitor.snapshot.prediction
    assert prediction.ships["time"].to_list() == [minute(16)] * 2
    assert prediction.tracks.reports["time"].min() < minute(1)


def with_a_past(folder, delay_s):
    """Ships 11 to 13 on a live feed and 14 on another, in water that others have sailed before them."""
    simulation = Simulation(folder, 0)
    ahead = pl.concat(shifted(sailing(mmsi + 10, 500.0 * (mmsi % 10)), -1500) for mmsi in (13, 14))
    live = pl.concat([abreast(11, 12, 13), ahead])
    simulation.give(0, before(live, 0).filter(pl.col("time") > minute(-50)))
    simulation.give(1, before(abreast(14), -delay_s).filter(pl.col("time") > minute(-50)))
    simulation.step(0)
    return simulation, (0, live, 0, 0)


def silences(simulation):
    return [mmsi for kind, mmsi, _ in simulation.alerts if kind == "silence"]


@pytest.mark.parametrize("delay_s", [0, 420, 1200])
def test_a_ship_that_falls_silent_on_a_working_feed_is_flagged(tmp_path, delay_s):
    simulation, live = with_a_past(tmp_path, delay_s)
    simulation.run(1200, live, (1, sailing(30, 90_000.0), delay_s, 0), step_s=120)
    assert silences(simulation) == [14]


@pytest.mark.parametrize("delay_s", [0, 420, 1200])
@pytest.mark.parametrize("backlog", [True, False])
def test_a_feed_that_is_late_or_down_raises_no_silence(tmp_path, delay_s, backlog):
    simulation, live = with_a_past(tmp_path, delay_s)
    simulation.run(480, live, step_s=120)
    assert 14 in simulation.ships
    simulation.run(1200, live, step_s=120)
    assert 14 not in simulation.ships
    if backlog:
        simulation.give(1, before(abreast(14), 1200 - delay_s))
    sources = [live, (1, sailing(30, 90_000.0), delay_s, 0)]
    if backlog:
        sources.append((1, abreast(14), delay_s, 0))
    simulation.run(1320, *sources)
    assert (14 in simulation.ships, silences(simulation)) == (backlog, [])


def test_a_feed_whose_delay_grows_keeps_its_ships(tmp_path):
    simulation, live = with_a_past(tmp_path, 0)
    simulation.run(840, live, step_s=120)
    simulation.run(1320, live, (1, abreast(14), 840, 0), step_s=120)
    assert (14 in simulation.ships, silences(simulation)) == (True, [])


@pytest.mark.parametrize("error_s", [300, 3 * HOUR, 9 * YEAR])
@pytest.mark.parametrize("fast_first", [True, False])
@pytest.mark.parametrize("fast_feed", [0, 1], ids=["merged", "apart"])
def test_a_station_with_a_fast_clock_is_corrected(tmp_path, error_s, fast_first, fast_feed):
    simulation = Simulation(tmp_path, 720, model=QUICK_MODEL)
    good = (0, PAIR.filter(mmsi=1), 0, 0)
    fast = (fast_feed, pl.concat([OTHERS, PAIR.filter(mmsi=2)]), 0, error_s)
    simulation.run(840, fast if fast_first else good)
    simulation.run(1020, good, fast)
    assert (simulation.ships, simulation.alerts) == ([1, 2, 11, 12, 13, 14], [("encounter", 1, True)])
    assert set(simulation.service.monitor.snapshot.prediction.ships["time"]) == {minute(17)}
    assert len(wakecast.read(tmp_path / "heard")) == simulation.given
    assert len(list((tmp_path / "heard").glob("*.csv"))) <= 1 + fast_first


@pytest.mark.parametrize("machine_error_s", [0, 3 * YEAR], ids=["live", "log"])
def test_one_ship_with_wild_stamps_harms_no_other_and_scatters_no_files(tmp_path, machine_error_s):
    simulation = Simulation(tmp_path, 720, machine_error_s=machine_error_s)
    for error_s in (2 * HOUR, -50 * YEAR, 40 * YEAR, 400 * 86_400, -9 * 86_400):
        simulation.run(
            simulation.second + 60, (0, PAIR, 0, 0), (0, OTHERS, 0, 0), (0, sailing(5, 9000.0), 0, error_s)
        )
        assert {1, 2, 11} <= set(simulation.ships)
    assert (simulation.alerts, simulation.service.status()["time"]) == ([("encounter", 1, True)], minute(17))
    assert [path.name for path in (tmp_path / "heard").glob("*.csv")] == ["2024-03-01.csv"]
    assert len(pl.read_csv(tmp_path / "heard" / "2024-03-01.csv")) == simulation.given
    assert len(wakecast.read(tmp_path / "heard").filter(pl.col("mmsi") != 5)) == 6 * 10


@pytest.mark.parametrize("error_s", [-300, -30 * YEAR, 2 * HOUR, 3 * YEAR])
def test_a_machine_whose_clock_is_wrong_follows_the_feed(tmp_path, error_s):
    simulation = Simulation(tmp_path, 840, machine_error_s=error_s)
    simulation.run(1020, (0, PAIR, 0, 0))
    assert (simulation.service.status()["time"], simulation.alerts) == (minute(17), [("encounter", 1, True)])


@pytest.mark.parametrize("step_s", [-HOUR, HOUR])
@pytest.mark.parametrize("stamped_on_arrival", [True, False])
def test_the_machines_clock_may_step(tmp_path, step_s, stamped_on_arrival):
    simulation = Simulation(tmp_path, 780)
    simulation.run(900, (0, PAIR, 0, 0))
    simulation.machine_error_s = step_s
    error_s = step_s * stamped_on_arrival
    simulation.run(1020, (0, PAIR, 0, error_s))
    assert (
        simulation.service.monitor.snapshot.prediction.ships["time"].to_list()
        == [minute(17 + error_s / 60)] * 2
    )
    assert [alert for alert in simulation.alerts if alert[2]] == [("encounter", 1, True)]


def test_a_feed_whose_clock_is_set_back_is_followed(tmp_path):
    simulation = Simulation(tmp_path, 0)
    simulation.run(120, (0, OTHERS, 0, 0))
    simulation.run(300, (0, OTHERS, 0, -HOUR))
    assert simulation.service.monitor.snapshot.prediction.ships["time"].to_list() == [minute(-55)] * 4
    assert (simulation.service.status()["time"], simulation.alerts) == (minute(-55), [])


@pytest.mark.parametrize("minutes_at_once", [3, 25, 90])
@pytest.mark.parametrize("beside_a_live_feed", [True, False])
def test_an_old_log_may_come_at_any_speed(tmp_path, minutes_at_once, beside_a_live_feed):
    simulation = Simulation(tmp_path, YEAR, model=QUICK_MODEL)
    log = pl.concat([PAIR, jumping(15, 600).filter(pl.col("time") >= START)]).sort("time")
    for _, part in log.group_by(pl.col("time").dt.truncate(f"{minutes_at_once}m"), maintain_order=True):
        simulation.give(0, part)
        if beside_a_live_feed:
            simulation.give(1, reports([simulation.second], 0.0, mmsi=30, sog=0.0, cog=1.0))
        simulation.step(1)
    assert simulation.ships == ([15, 30] if beside_a_live_feed else [15])
    assert sorted(simulation.alerts) == [("encounter", 1, False), ("jump", 15, False)]


def test_a_log_may_open_with_a_wrong_stamp_and_have_gaps(tmp_path):
    simulation = Simulation(tmp_path, YEAR)
    simulation.give(0, reports([9 * 86_400], 0.0, mmsi=5, sog=0.0, cog=1.0))
    simulation.step(1)
    for start in (0, 86_400):
        simulation.give(0, shifted(before(PAIR, 300).sort("time"), start))
        simulation.step(1)
        assert simulation.service.status()["time"] == minute(5 + start / 60)
    assert simulation.service.status()["dropped"] == {}


def test_when_every_feed_is_silent_ships_leave_and_alerts_close(tmp_path):
    simulation = Simulation(tmp_path, 840)
    simulation.run(960, (0, PAIR, 0, 0))
    simulation.run(1140)
    assert (simulation.ships, simulation.alerts) == ([1, 2], [("encounter", 1, True)])
    simulation.run(1620)
    assert (simulation.ships, simulation.alerts) == ([], [("encounter", 1, False)])


def test_after_a_restart_a_late_feeds_alert_waits_for_its_ships(tmp_path, monkeypatch):
    late = (0, PAIR, HOUR, 0)
    live = (1, shifted(OTHERS, HOUR), 0, 0)
    simulation = Simulation(tmp_path, HOUR + 840)
    simulation.run(HOUR + 960, late)
    simulation.service.close()

    simulation = Simulation(tmp_path, HOUR + 960)
    simulation.run(HOUR + 1020, live)
    simulation.run(HOUR + 1080, live, late)
    assert simulation.alerts == [("encounter", 1, True)]
    simulation.service.close()

    monkeypatch.setattr("wakecast.live.engine.alert_log._GRACE_S", 0)
    simulation = Simulation(tmp_path, HOUR + 1080)
    simulation.run(HOUR + 1140, live)
    assert simulation.alerts == [("encounter", 1, False)]


def test_reports_with_no_time_or_position_are_counted_and_spoil_nothing(tmp_path):
    simulation = Simulation(tmp_path, 0)
    sound = reports([0], 0.0, sog=0.0, cog=1.0)
    for name in ("time", "lat"):
        simulation.give(0, sound.with_columns(pl.lit(None, sound.schema[name]).alias(name)))
        simulation.step(1)
    simulation.give(0, sound)
    simulation.step(1)
    assert (simulation.ships, simulation.service.status()["dropped"]) == (
        [1],
        {"no time": 1, "no position": 1},
    )
    assert len(wakecast.read(tmp_path / "heard")) == 1
