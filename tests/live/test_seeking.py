"""Going to another time in a replay."""

import polars as pl
import pytest
from traffic import meeting, minute, straight

import wakecast
from wakecast.live.serving import make_service

# Two ships meet after 20 minutes. Hours later, another one sails by.
TRAFFIC = pl.concat([meeting(180.0), straight(5, mmsi=3, begin=235)])


class Receiver(wakecast.Sink):
    name = "receiver"

    def __init__(self):
        self.events = []

    def send(self, message):
        self.events.append((message["event"], message["alert"]["id"]))


class Player:
    """A paused replay with no threads."""

    def __init__(self):
        self.receiver = Receiver()
        self.service = make_service(replay=TRAFFIC, sinks=[self.receiver])
        self.service.replay.control(paused=True)
        self.service.tick()

    def go_to(self, *minutes):
        for moment in minutes:
            self.service.replay.control(time_s=minute(moment).timestamp())
            assert self.service.status()["replay"]["seeking"]
            self.service.tick()
            assert not self.service.status()["replay"]["seeking"]
        assert self.service.status()["problems"] == []

    @property
    def sent(self):
        for dispatcher in self.service._dispatchers:
            dispatcher.deliver(self.service.stop)
        return self.receiver.events

    @property
    def alerts(self):
        return [(alert.kind, alert.is_open) for alert in self.service.monitor.alerts()]


@pytest.fixture
def player():
    return Player()


def test_a_restart_lists_and_sends_no_alert_twice(player):
    player.go_to(9, 18)
    assert player.alerts == [("encounter", True)]
    assert player.sent == [("opened", 1)]
    player.service.replay.control(restart=True)
    player.service.tick()
    assert player.alerts == []
    player.go_to(9, 18)
    assert player.alerts == [("encounter", True)]
    player.go_to(27)
    assert player.alerts == [("encounter", False)]
    assert player.sent == [("opened", 1), ("closed", 1)]


def test_a_jump_shows_the_alerts_of_its_time_but_sends_only_those_that_are_played(player):
    player.go_to(18)
    assert player.alerts == [("encounter", True)]
    assert player.sent == []
    player.go_to(5, 14, 18)
    assert player.sent == [("opened", 2)]


def test_a_jump_takes_only_the_reports_that_lead_up_to_it(player):
    service = player.service
    before = service.reports
    player.go_to(9999)
    assert service.status()["time"] == minute(240)
    assert service.replay.finished
    lead_up = TRAFFIC.filter(pl.col("time") >= minute(240 - service.monitor.fleet.keep_s / 60))
    assert service.reports - before == len(lead_up)

    player.go_to(12)
    assert not service.replay.finished
    assert service.monitor.snapshot.prediction.ships["time"].to_list() == [minute(12)] * 2
    assert service.monitor.learned is None or service.monitor.learned.known_s.max() <= minute(12).timestamp()
