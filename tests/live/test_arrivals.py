"""The live board of arrivals, and the alerts of zones."""

import datetime as dt
import json
import threading

import polars as pl
import pytest
from serving import HandFeed, eventually, paused_replay, served
from traffic import minute, straight, zone

from wakecast.core.errors import InputError
from wakecast.live.engine import board
from wakecast.live.engine.service import Service
from wakecast.live.http import schemas
from wakecast.live.machine_clock import MachineClock
from wakecast.live.serving import make_service
from wakecast.live.sinks.webhook import Webhook
from wakecast.live.sources.tcp import TcpSource
from wakecast.places.place import ALERTS

PLACES = [zone(4000, 5000, alerts=ALERTS), zone(-500, 500, name="Roads")]
TRAFFIC = pl.concat([straight(40, name="ANNA"), straight(40, mmsi=2, knots=0.0, name="AT REST")])


def paused_at(count, traffic=TRAFFIC, places=PLACES):
    return paused_replay(traffic, at_minute=count, places=places, within="1h")


class Watch:
    """A live watch on a made-up clock, which can be stopped and started on the same store."""

    def __init__(self, store, count):
        self.count = count
        made = make_service(sources=[TcpSource("1")], store=store, places=PLACES, enter_probability=0.3)
        machine = MachineClock(lambda: minute(self.count).timestamp(), lambda: 60.0 * self.count)
        # No thread is started, so the posts stay in the store.
        self.service = Service(
            made.monitor, [HandFeed()], webhook=Webhook("http://127.0.0.1:1/"), machine=machine
        )

    def hear(self, until, backlog_minutes=0):
        since = self.count - backlog_minutes
        for self.count in range(self.count + 1, until + 1):  # noqa: B020 - the machine's clock reads it
            due = pl.col("time").is_between(minute(since), minute(self.count), closed="right")
            self.service.feeds[0].waiting.append(TRAFFIC.filter(due).sort("time"))
            self.service.tick()
            self.service.monitor.check_minutes()
            assert self.service.status()["problems"] == []
            since = self.count
        return self

    @property
    def posts(self):
        bodies = [json.loads(post.body) for post in self.service.monitor.store.posts()]
        return [(body["event"], body["alert"]["kind"], body["alert"]["place"]) for body in bodies]


def test_the_api_lists_arrivals_and_filters_them():
    with served(paused_at(8)) as client:

        def listed(**filters):
            rows = client.get("/api/arrivals", params=filters).json()
            return [(row["mmsi"], row["place"]) for row in rows]

        rows = eventually(lambda: client.get("/api/arrivals").json())
        assert all(row.keys() == schemas.Arrival.model_fields.keys() for row in rows)
        arrivals = [schemas.Arrival(**row) for row in rows]
        assert [one.time for one in arrivals] == sorted(one.time for one in arrivals)
        [anna] = [one for one in arrivals if (one.name, one.place) == ("ANNA", "Basin")]
        assert anna.earliest <= anna.time <= anna.latest
        assert abs(anna.time - minute(13)) < dt.timedelta(minutes=2)
        assert (anna.cutoff, anna.age_s) == (minute(8), 0)

        assert listed(inside=True) == listed(min_probability=1, place="Roads") == [(2, "Roads")]
        assert listed(mmsi="1", place="Basin") == [(1, "Basin")]
        assert listed(place=["Basin", "Roads"]) == listed()
        assert listed(limit=1) == listed()[:1]
        assert "there is no place 'Bassin'" in client.get("/api/arrivals?place=Bassin").json()["detail"]
        assert client.get("/api/arrivals?min_probability=50").status_code == 422
        features = client.get("/api/places").json()["features"]
        assert [feature["properties"]["name"] for feature in features] == ["Basin", "Roads"]


def test_a_watch_without_places_says_so():
    with served(paused_at(8, places=None)) as client:
        assert "--places" in client.get("/api/arrivals").json()["detail"]


def test_forecasts_do_not_wait_for_arrivals_which_show_their_age(monkeypatch):
    service = paused_at(5)
    go_on = threading.Event()
    with served(service) as client:
        eventually(lambda: client.get("/api/arrivals").json())
        table = service.board.arrivals.table
        monkeypatch.setattr(board, "arrival_table", lambda *_: go_on.wait() and table)
        try:
            service.replay.now_s = minute(8).timestamp()
            eventually(lambda: client.get("/api/status").json()["time"] == "2024-03-01T00:08:00Z")
            assert client.get("/api/status").json()["arrivals_age_s"] == 180
            assert client.get("/api/arrivals").json()[0]["age_s"] == 180
        finally:
            go_on.set()


def test_a_replay_that_begins_again_drops_the_old_arrivals():
    service = paused_at(8)
    service.tick()
    service.board.refresh()
    assert service.board.arrivals
    service.replay.control(restart=True)
    service.tick()
    assert service.board.arrivals is None


def test_swapped_coordinates_are_refused():
    with pytest.raises(InputError, match="'Bridge' is far from all ships"):
        paused_at(8, places="Bridge=4.0,50.0")


def test_each_alert_is_posted_once_though_the_watch_restarts_and_its_feed_repeats(tmp_path):
    watch = Watch(tmp_path, 2).hear(until=8)
    assert watch.posts == [("opened", "will enter", "Basin")]
    for start, until in [(10, 15), (15, 19), (29, 31)]:
        watch.service.close()
        watch = Watch(tmp_path, start).hear(until, backlog_minutes=start)
    opened = [kind for event, kind, _ in watch.posts if event == "opened"]
    assert opened == ["will enter", "entered", "left"]
    assert watch.service.monitor.alerts()[0].closed_s == minute(13).timestamp()
    assert not len(watch.service.monitor._flagged_ships(watch.service.monitor.times))
    watch.service.close()
