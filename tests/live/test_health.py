import pytest
from serving import eventually, fed_by_hand, served
from traffic import as_nmea, meeting

from wakecast.core.errors import OutputError
from wakecast.live.engine import service as services

TOKEN = "sixteen-or-more-letters"


def fail(*_):
    raise RuntimeError("out of order")


def quiet(service):
    """With a feed that is connected, and calls nobody."""
    [feed] = service.feeds
    feed.run = lambda stop: stop.wait()
    feed.state = "connected"
    return service


@pytest.mark.parametrize(
    "part",
    [
        "engine.monitor.as_findings",
        "engine.monitor.run_rules",
        "engine.intake.Intake.take",
        "sources.feed.Feed.take",
        "sinks.outbox.Outbox.first",
    ],
)
def test_a_failing_job_shows_until_it_works_again(tmp_path, monkeypatch, part):
    monkeypatch.setattr(services, "TICK_S", 0.02)
    service, _ = fed_by_hand(tmp_path, webhook="http://127.0.0.1:9/")
    service.webhook.sink.send = lambda message: None
    quiet(service).feeds[0].put(as_nmea(meeting(180.0, until=18)))
    with monkeypatch.context() as broken:
        broken.setattr(f"wakecast.live.{part}", fail)
        with served(service) as client:
            eventually(lambda: service.status()["errors"] >= 3)
            health = client.get("/healthz").json()
            assert health["status"] == "degraded"
            assert "out of order" in health["problems"][0]
            broken.undo()
            eventually(lambda: client.get("/healthz").json() == {"status": "ok"})
            eventually(lambda: client.get("/api/alerts").json())


@pytest.mark.parametrize(
    ("token", "problem"), [(None, "tcp 127.0.0.1:1: reconnecting: refused"), (TOKEN, "feed 1: reconnecting")]
)
def test_a_feeds_trouble_shows_but_no_address_to_strangers(tmp_path, token, problem):
    service = quiet(fed_by_hand(tmp_path)[0])
    service.feeds[0].state = "reconnecting"
    service.feeds[0].problem = "refused"
    with served(service, token) as client:
        assert client.get("/healthz").json() == {"status": "degraded", "problems": [problem]}


def test_stopping_waits_for_the_feeds_to_close(tmp_path):
    service, _ = fed_by_hand(tmp_path)
    closed = []

    def run(stop):
        stop.wait()
        services.time.sleep(0.3)
        closed.append(True)

    service.feeds[0].run = run
    with service.running():
        pass
    assert closed == [True]


def test_two_servers_cannot_share_a_recording(tmp_path):
    first, _ = fed_by_hand(tmp_path / "one", record=tmp_path / "heard")
    with pytest.raises(OutputError, match="its own --record"):
        fed_by_hand(tmp_path / "two", record=tmp_path / "heard")
    first.close()
    assert fed_by_hand(tmp_path / "two", record=tmp_path / "heard")[0].sinks
