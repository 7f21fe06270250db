"""The rule, source and sink of the manual really work, over a file and live."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
from serving import eventually, fed_by_hand, served
from traffic import as_nmea, minute, straight

import wakecast
from wakecast.live.serving import make_service
from wakecast.live.sinks import dispatcher

PAGE = Path(__file__).parents[2] / "docs" / "extending-live.md"
TRAFFIC = pl.concat([straight(10, mmsi=1, knots=10.0), straight(10, mmsi=2, knots=30.0, origin=(51.0, 4.0))])


@pytest.fixture(scope="module")
def manual():
    names = {}
    for example in re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL):
        exec(example, names)
    return SimpleNamespace(**names)


def test_a_rule_raises_alerts_over_a_file(manual):
    alerts = wakecast.anomalies(TRAFFIC, rules=[manual.SpeedLimit(25)])
    assert alerts.select("mmsi", "kind", "opened", "severity", "reason").rows() == [
        (2, "speeding", minute(0), 1.2, "It is making 30.0 kn.")
    ]
    assert len(manual.speeding) > 0


def test_a_rules_key_gives_a_ship_several_alerts(manual):
    class ByZone(manual.SpeedLimit):
        key = ("mmsi", "zone")

        def find(self, check):
            zone = pl.when(pl.col("cutoff") < minute(5)).then(pl.lit("south")).otherwise(pl.lit("north"))
            return super().find(check).with_columns(zone=zone)

    assert wakecast.anomalies(TRAFFIC, rules=[ByZone(25)])["zone"].to_list() == ["south", "north"]


def test_a_source_feeds_a_rule_whose_alert_reaches_a_sink(manual, tmp_path):
    received = tmp_path / "receiver.log"
    received.write_bytes(as_nmea(TRAFFIC))
    sent = tmp_path / "alerts.jsonl"
    sent.touch()
    service = make_service(
        sources=[manual.GrowingFile(received)],
        rules=[manual.SpeedLimit(25)],
        sinks=[manual.AlertFile(sent)],
        store=tmp_path / "store",
    )
    with served(service) as client:
        eventually(lambda: sent.read_text().endswith("\n"))
        [alert] = client.get("/api/alerts").json()
    message = json.loads(sent.read_text())
    assert (alert["mmsi"], alert["kind"], alert["title"]) == (2, "speeding", "Over the speed limit")
    assert (message["event"], message["alert"]["id"]) == ("opened", alert["id"])

    without_the_rule, hear = fed_by_hand(tmp_path / "store")
    hear(as_nmea(TRAFFIC))
    assert [(alert.kind, alert.is_open) for alert in without_the_rule.monitor.alerts()] == [
        ("speeding", False)
    ]


def test_a_sink_gets_reports_and_is_tried_again(manual, tmp_path, monkeypatch):
    monkeypatch.setattr(dispatcher, "_FIRST_WAIT_S", 0.001)
    failures = [OSError("down")] * 5
    tables = []
    messages = []

    class Flaky(wakecast.Sink):
        name = "flaky sink"

        def record(self, reports):
            tables.append(reports)

        def send(self, message):
            if failures:
                raise failures.pop()
            messages.append(message)

    service, hear = fed_by_hand(tmp_path, rules=[manual.SpeedLimit(25)], sinks=[Flaky()])
    service.feeds[0].run = lambda stop: stop.wait()
    hear(as_nmea(TRAFFIC))
    with service.running():
        eventually(lambda: messages)
    assert len(pl.concat(tables)) == len(TRAFFIC)
    assert [message["alert"]["mmsi"] for message in messages] == [2]


def test_a_broken_rule_is_named_and_spares_the_others(manual, tmp_path):
    class Unscored(wakecast.Rule):
        kind = "unscored"
        title = "Unscored"

        def find(self, check):
            return check.reports

    service, hear = fed_by_hand(tmp_path, rules=[Unscored(), manual.SpeedLimit(25)])
    hear(as_nmea(TRAFFIC))
    assert service.status()["failing"] == ["rule unscored"]
    assert [alert.kind for alert in service.monitor.alerts()] == ["speeding"]
    with pytest.raises(wakecast.SettingError, match="lack these columns: reason, score"):
        wakecast.anomalies(TRAFFIC, rules=[Unscored()])


def test_two_rules_cannot_share_a_kind(manual):
    with pytest.raises(wakecast.SettingError, match="two rules have the kind 'speeding'"):
        wakecast.anomalies(TRAFFIC, rules=[manual.SpeedLimit(25), manual.SpeedLimit(30)])
