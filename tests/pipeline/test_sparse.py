"""Ships that are heard once an hour, alone or among ships that are heard every minute."""

import numpy as np
import polars as pl
import pytest
from traffic import KNOT, minute, reports, straight

import wakecast
from wakecast.core.errors import TooLittleDataError
from wakecast.core.timing import Timing
from wakecast.memory.passages import Passages
from wakecast.report.tables import forecast_table
from wakecast.tracks.rates import usual_gap_s
from wakecast.tracks.windows import build_history, is_truth_trusted


def heard_at(minutes, mmsi=1, **options):
    seconds = 60 * np.array(minutes)
    return reports(seconds, seconds * 10 * KNOT, mmsi=mmsi, sog=10.0, cog=0.0, **options)


def hourly_fleet(ships=30):
    """Each ship sails for twelve hours, and the next starts two hours later."""
    random = np.random.default_rng(0)
    hours = np.arange(13)
    return pl.concat(
        reports(
            3600 * (hours + 2 * ship),
            hours * 36_000 * KNOT,
            random.normal(0, 300, len(hours)),
            mmsi=100 + ship,
            sog=10.0,
            cog=0.0,
        )
        for ship in range(ships)
    )


def forecast_ships(table, at, **options):
    return set(wakecast.predict(table, "dead-reckoning", at=minute(at), **options)["mmsi"])


def test_each_ship_of_a_mixed_file_is_kept_for_its_own_usual_silence():
    mixed = pl.concat([heard_at(range(0, 301, 60), 1), straight(300, mmsi=2), straight(600, mmsi=3)])
    assert forecast_ships(mixed, 309) == {1, 2, 3}
    assert forecast_ships(mixed, 311) == {1, 3}
    assert forecast_ships(mixed, 479) == {1, 3}
    assert forecast_ships(mixed, 481) == {3}
    assert forecast_ships(mixed, 311, max_age="10m") == {3}


def test_a_rate_is_not_read_from_later_reports_or_from_one_outage():
    tracks = wakecast.clean(heard_at([*range(60), *range(120, 180), *range(240, 720, 60)]))
    rows = np.arange(len(tracks))
    gaps_s = usual_gap_s(tracks, rows)
    assert not gaps_s[:122].any()
    assert gaps_s[-1] == 3600
    for count in (61, 122, 125):
        assert usual_gap_s(tracks.select(rows < count), rows[:count]).tolist() == gaps_s[:count].tolist()


def test_bursts_from_a_satellite_count_as_rare():
    bursts = [start + second / 60 for start in range(0, 600, 90) for second in range(0, 200, 10)]
    assert forecast_ships(heard_at(bursts), 660) == {1}


def test_a_new_ship_is_taken_to_be_like_the_others():
    new = heard_at([300], 2)
    assert 2 in forecast_ships(pl.concat([heard_at(range(0, 301, 60)), new]), 340)
    assert 2 not in forecast_ships(pl.concat([straight(340), new]), 340)


def test_the_table_says_what_its_times_count_from():
    def table(at):
        prediction = wakecast.forecast(heard_at(range(0, 301, 60)), "dead-reckoning", at=minute(at))
        return forecast_table(prediction, 10)

    assert table(305).title.startswith("30 min ahead")
    assert table(425).title.startswith("30 min after each ship's last report")
    assert "2 h 05 min old" in table(425).note
    assert "wakecast locate" in table(425).note


def test_a_history_does_not_take_the_line_from_a_report_of_hours_ago_for_a_turn():
    turned = reports([0, 10_800], [0, 0], [0, 50_000], sog=10.0, cog=[90.0, 0.0])
    history = build_history(wakecast.clean(turned), np.array([1]), Timing())
    assert history.past_m[0, -1] == pytest.approx([-1800 * 10 * KNOT, 0], abs=1)
    assert history.report_gap_s[0] == 10_800


def test_truth_is_trusted_only_near_a_report_or_far_ahead():
    tracks = wakecast.clean(pl.concat([heard_at([0, 60, 120, 180]), heard_at(range(0, 300, 5), 2)]))
    leads_s = 60.0 * np.array([2, 30, 55, 150, 181])
    trusted = is_truth_trusted(tracks, np.array([0, 4]), leads_s)
    assert trusted.tolist() == [[False, False, True, True, False], [True] * 5]


def test_route_memory_keeps_the_newest_of_a_busy_lane_and_all_of_a_quiet_one(monkeypatch):
    monkeypatch.setattr("wakecast.memory.passages.MAX_MINUTES_IN_LONG_GAPS", 3 * 720)
    quiet = heard_at(range(0, 721, 60), 1, origin=(40.0, 4.0))
    tracks = wakecast.clean(pl.concat([hourly_fleet(), quiet]))
    assert Passages.from_tracks(tracks, 1800).mmsi.tolist() == [1, 128, 129]


def test_wake_learns_routes_from_rare_reports_but_is_not_tuned_on_them():
    model = wakecast.train(hourly_fleet())
    assert len(model.memory.mmsi) == 30
    assert model.losses.is_empty()
    assert model.stretch is None


def test_ellipses_are_not_sized_on_the_lines_between_reports():
    assert (wakecast.train(hourly_fleet(), "dead-reckoning").stretch == 1).all()


def test_evaluation_fits_its_steps_to_the_reports():
    evaluation = wakecast.evaluate(hourly_fleet(), "dead-reckoning")
    assert (evaluation.timing.horizon_s, evaluation.timing.step_s) == (10_800, 3600)
    assert 200 < evaluation.summary["error_m"][0] < 500
    assert evaluation.summary["off_water"][0] is None
    with pytest.raises(TooLittleDataError, match="too far apart to check 30m ahead"):
        wakecast.evaluate(hourly_fleet(), "dead-reckoning", horizon="30m")


def test_inspect_says_what_it_found_and_chose():
    facts = wakecast.inspect(pl.concat([hourly_fleet(), straight(30)])).facts()
    assert facts["sparse"] == "30 of 31 ships are heard rarely, about every 60 min"
    assert "for about 3 h after a report" in facts["chosen"]
    assert "sparse" not in wakecast.inspect(straight(30)).facts()
