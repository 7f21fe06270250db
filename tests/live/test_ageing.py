"""Nothing old looks current: the watch's present, and what its alerts say of time, names and hulls."""

import polars as pl
import pytest
import shapely
from serving import Simulation
from traffic import DEGREE_M, meeting, minute

from wakecast.alerts.rules.encounter_text import without_times
from wakecast.live import page_views
from wakecast.live.alert_views import page_alerts

# The ship with the lower MMSI is the slower one. It sails north, and the other east.
CROSSING = meeting(90.0, knots=(8.0, 12.0)).with_columns(length=100.0 * pl.col("mmsi"), width=20.0)


@pytest.fixture
def warned(tmp_path):
    """A watch two minutes before a collision."""
    simulation = Simulation(tmp_path, 0, feeds=1)
    simulation.run(18 * 60, (0, CROSSING, 0, 0), step_s=540)
    assert simulation.alerts == [("encounter", 1, True)]
    return simulation


def test_the_present_goes_on_while_the_feed_is_down_and_a_closed_alert_keeps_its_hulls(warned):
    warned.step(240)
    status = warned.service.status()
    assert (status["time"], status["now"]) == (minute(18), minute(22))
    assert warned.alerts == [("encounter", 1, False)]

    opened = page_alerts(warned.service.monitor, 1)["opened"]
    assert opened["confirmed"] == minute(18)
    assert "TCPA" not in opened["reason"]
    assert [(hull["heading"], hull["length_m"]) for hull in opened["hulls"]] == [(0, 100), (90, 200)]
    northbound, eastbound = (shapely.Polygon(hull["outline"]) for hull in opened["hulls"])
    assert northbound.intersects(eastbound)
    _, south, _, north = northbound.bounds
    assert (north - south) * DEGREE_M == pytest.approx(100, abs=1)
    assert all(len(track) > 5 for track in opened["tracks"])


def test_a_restored_alert_ends_although_no_report_comes(warned, tmp_path, monkeypatch):
    warned.service.close()
    again = Simulation(tmp_path, 29 * 60, feeds=1)
    again.step(1)
    assert again.alerts == [("encounter", 1, True)]
    assert again.service.status()["now"].minute == 29
    assert again.service.monitor.alerts() == warned.service.monitor.alerts()

    area = page_views.chart(again.service.monitor, None)["area"]
    assert area["south"] < 50 < area["north"]

    monkeypatch.setattr("wakecast.live.engine.alert_log._GRACE_S", 0)
    again.step(1)
    assert [alert.record()["closed"] for alert in again.service.monitor.alerts()] == [minute(20)]


def test_a_closed_alert_takes_the_names_that_are_heard_later(warned):
    warned.run(25 * 60, (0, CROSSING, 0, 0), step_s=420)
    warned.run(26 * 60, (0, CROSSING.filter(mmsi=2).with_columns(name=pl.lit("BERTA")), 0, 0))
    [alert] = warned.service.monitor.store.alerts()
    assert not alert.is_open
    assert (alert.record()["name"], alert.record()["other_name"]) == (None, "BERTA")


@pytest.mark.parametrize(
    ("reason", "timeless"),
    [
        ("CPA 0 m (contact), TCPA under 1 min, at 02:27 UTC+5:30. Both", "CPA 0 m (contact). Both"),
        ("to pass 20 m apart in 4 min, and are 90% likely", "to pass 20 m apart, and are 90% likely"),
    ],
)
def test_a_reason_loses_its_countdown(reason, timeless):
    assert without_times(reason) == timeless
