import os
import re
import socket
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import httpx
import polars as pl
import pytest
import traffic
from serving import eventually, fed_by_hand
from traffic import apart_m, as_nmea, meeting, minute, round_the_bend, straight

import wakecast
from wakecast.alerts.book import Alert
from wakecast.core.errors import OutputError, SettingError
from wakecast.live.alert_views import page_alerts
from wakecast.live.engine import store
from wakecast.live.machine_clock import MachineClock
from wakecast.live.serving import make_service
from wakecast.live.sinks import recorder

JUMPING = round_the_bend(mmsi=5, begin=100).with_columns(
    pl.col("lon") + pl.when(pl.col("time") > minute(112)).then(0.1).otherwise(0)
)
TRAFFIC = pl.concat([traffic.fairway(20), JUMPING, meeting(180.0, origin=(51.0, 4.0))], how="diagonal")


def minutes_of(table):
    return [
        as_nmea(part)
        for _, part in table.sort("time").group_by(pl.col("time").dt.truncate("5m"), maintain_order=True)
    ]


def test_live_and_files_give_the_same_alerts_and_forecasts(tmp_path):
    service, hear = fed_by_hand(tmp_path / "store", record=tmp_path / "heard")
    sent = TRAFFIC.filter(pl.col("time") <= minute(125))
    for part in minutes_of(sent):
        hear(part)
    live = [alert.record() for alert in service.monitor.alerts()]
    recorded = tmp_path / "heard"
    assert [path.name for path in recorded.glob("*.csv")] == ["2024-03-01.csv"]
    assert len(wakecast.read(recorded)) == len(sent) == service.status()["reports"]
    assert (
        [(a["mmsi"], a["kind"], a["opened"]) for a in live if a["kind"] != "encounter"]
        == wakecast.anomalies(recorded).select("mmsi", "kind", "opened").rows()
        != []
    )
    assert (
        [(a["mmsi"], a["other_mmsi"]) for a in live if a["kind"] == "encounter"]
        == wakecast.encounters(recorded).select("mmsi_a", "mmsi_b").rows()
        == [(1, 2)]
    )
    # The recording rounds positions, so the sentences themselves are the same reports.
    log = tmp_path / "heard.nmea"
    log.write_bytes(as_nmea(sent.sort("time")))
    assert apart_m(service.monitor.snapshot.prediction.table, wakecast.forecast(log).table).max() < 0.01


def test_lost_ships_are_forgotten_and_memory_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr("wakecast.live.engine.fleet.MAX_WHOLE_REPORTS", 100)
    service, hear = fed_by_hand(tmp_path)
    hear(
        as_nmea(
            pl.concat([straight(5, mmsi=3), round_the_bend(mmsi=4, every_s=2, knots=2.2).drop("vessel_type")])
        )
    )
    assert service.monitor.snapshot.prediction.ships["mmsi"].to_list() == [4]
    assert len(service.monitor.fleet.reports) < 100


def test_routes_and_alerts_outlast_a_restart_and_flagged_tracks_stay_out(tmp_path):
    service, hear = fed_by_hand(tmp_path)
    hear(as_nmea(TRAFFIC))
    service.monitor.log.acknowledge(1)
    with pytest.raises(OutputError, match="another server"):
        fed_by_hand(tmp_path)
    service.monitor.store.close()

    again, hear = fed_by_hand(tmp_path)
    assert again.monitor.alerts() == service.monitor.alerts()
    assert again.monitor.alerts()[0].acknowledged
    assert {200, 205, 215} <= set(again.monitor.learned.mmsi)
    assert 5 not in again.monitor.learned.mmsi
    hear(as_nmea(round_the_bend(mmsi=6, begin=3000)[:15]))
    assert again.monitor.snapshot.prediction.table["lon"][-1] > 4.05


@pytest.mark.parametrize("version", range(1, store.VERSION + 1))
def test_stores_of_earlier_releases_open(version, tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "stored" / f"store-format-{version}.zip") as archive:
        archive.extractall(tmp_path)
    monitor = fed_by_hand(tmp_path)[0].monitor
    assert [(alert.kind, alert.record()["mmsi"]) for alert in monitor.alerts()][:2] == [
        ("encounter", 1),
        ("jump", 5),
    ]
    assert len(monitor.learned.mmsi) > 10
    assert len(monitor.log.outbox) == {1: 0, 2: 18, 3: 18, 4: 18}[version]
    assert [snooze.mmsi for snooze in monitor.log.snoozes()] == ([257000001] if version >= 3 else [])
    assert (monitor.alerts()[0].record()["hulls"] is None) == (version < 4)
    [oldest] = [alert for alert in page_alerts(monitor, None)["listed"] if alert["id"] == 1]
    assert not re.search("TCPA|apart now", oldest["reason"])
    monitor.log.acknowledge(1)
    assert monitor.store.alerts() == monitor.alerts()


@pytest.mark.parametrize("prepare", [lambda table: table, wakecast.clean], ids=["reports", "tracks"])
def test_a_lone_stamp_sets_no_start_or_end_of_a_replay(prepare):
    lone = [straight(0, mmsi=8, begin=-90_000), straight(0, mmsi=9, begin=90_000)]
    replay = make_service(replay=prepare(pl.concat([straight(300), *lone]))).replay
    assert replay.now_s == minute(0).timestamp()
    assert replay.reports["time"].max() == minute(300)
    assert replay.dropped == {"time far from all others": 2}


def test_the_store_is_capped(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_ALERTS", 1)
    monkeypatch.setattr("wakecast.live.engine.monitor.MAX_MINUTES", 200)
    service, hear = fed_by_hand(tmp_path)
    hear(as_nmea(TRAFFIC))
    *older, newest = service.monitor.store.alerts()
    assert newest.id > 1
    assert all(alert.is_open for alert in older)
    assert 0 < len(service.monitor.store.passages().xyz) <= 200


def stored(folder, alerts):
    with closing(store.Store(folder)) as kept:
        kept.save_alerts(alerts, [], 0)
        return kept.alerts()


def alert_of_a_users_rule(number, closed_s=None, **details):
    finding = {"kind": "speeding", "mmsi": 1, "score": 1.0, "cutoff_s": 0.0, **details}
    return Alert(number, opened_s=0.0, latest=finding, worst=finding, level=1.0, closed_s=closed_s)


def test_a_full_store_keeps_an_old_alert_that_is_still_open(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_ALERTS", 1)
    alerts = [alert_of_a_users_rule(1), *(alert_of_a_users_rule(number, 60.0) for number in (2, 3))]
    assert [alert.id for alert in stored(tmp_path, alerts)] == [1, 3]


def test_a_users_detail_with_a_built_in_name_does_not_damage_the_store(tmp_path):
    alerts = [alert_of_a_users_rule(1, closest_time=None), alert_of_a_users_rule(2, closest_time="soon")]
    assert stored(tmp_path, alerts) == alerts


def test_one_allowed_host_needs_no_list(monkeypatch):
    names = []
    monkeypatch.setenv("WAKECAST_TOKEN", "sixteen-or-more-letters")
    monkeypatch.setattr("wakecast.live.serving.run_server", lambda _, access, __: names.extend(access.names))
    wakecast.serve(replay=straight(5), port=0, allow_host="watch.example")
    assert sorted(names) == ["127.0.0.1", "localhost", "watch.example"]


def test_a_replay_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    service = make_service(replay=TRAFFIC, speed=3600, store=tmp_path / "store")
    eventually(lambda: service.tick() or service.replay.finished)
    assert {alert.kind for alert in service.monitor.alerts()} >= {"encounter", "jump"}
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(SettingError, match="only a live feed"):
        make_service(replay=TRAFFIC, record="heard")


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_full_disk_stops_only_the_writing(tmp_path):
    import resource

    service, hear = fed_by_hand(tmp_path / "store", record=tmp_path / "heard")
    first, *middle, last = minutes_of(TRAFFIC.filter(pl.col("time") < minute(60)))
    hear(first)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        for part in middle:
            hear(part)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (service.status()["state"], len(service.status()["problems"])) == ("degraded", 3)
    assert service.status()["time"] > minute(50)
    hear(last)
    assert "recording" not in service.monitor.problems
    assert len(wakecast.read(tmp_path / "heard")) == (first + last).count(b"\n")
    assert service.monitor.store.alerts() == service.monitor.alerts() != []


def test_the_recorder_cuts_off_half_a_line_and_spares_other_files(tmp_path):
    keeper = recorder.Recorder(tmp_path, MachineClock())
    day = tmp_path / "2024-03-01.csv"
    keeper.record(straight(2, name="=cmd()"))
    day.write_bytes(day.read_bytes()[:-30])
    keeper.record(straight(0, begin=5))
    assert wakecast.read(day)["time"].to_list() == [minute(0), minute(1), minute(5)]
    assert b",=" not in day.read_bytes()
    day.write_text("mine")
    with pytest.raises(OutputError, match="another program"):
        keeper.record(straight(1))
    assert day.read_text() == "mine"


def test_the_command_survives_being_killed(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as feed, socket.create_server(("127.0.0.1", 0)) as deaf:
        feed.settimeout(90)
        line = [sys.executable, "-m", "wakecast", "serve", "--port", "0", "--tcp", str(feed.getsockname()[1])]
        line += ["--record", "heard", "--webhook", f"http://127.0.0.1:{deaf.getsockname()[1]}/"]
        for first in (True, False):
            with subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as server:
                try:
                    client = httpx.Client(
                        base_url=server.stderr.readline().split()[-1], trust_env=False, timeout=90
                    )
                    with feed.accept()[0] as connection:
                        connection.sendall(as_nmea(TRAFFIC) if first else b"")
                        eventually(lambda client=client: len(client.get("/api/alerts").json()) >= 2)
                        assert eventually(
                            lambda client=client: client.get("/api/status").json()["learned_minutes"] > 200
                        )
                        assert client.get("/api/status").json()["webhook_waiting"] >= 2
                finally:
                    server.kill()
