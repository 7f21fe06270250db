import http.server
import json
import threading

import polars as pl
import pytest
from serving import eventually, fed_by_hand
from traffic import as_nmea, meeting, minute

from wakecast.live.sinks import dispatcher, outbox

PASSING = as_nmea(meeting(180.0))


@pytest.fixture
def receiver(monkeypatch):
    """It gives its `answers` in turn, and then 204."""
    monkeypatch.setattr(dispatcher, "_FIRST_WAIT_S", 0.001)
    monkeypatch.setattr(dispatcher, "_LONGEST_WAIT_S", 0.01)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.heard.append((body["event"], body["alert"]["id"]))
            self.send_response(server.answers.pop(0) if server.answers else 204)
            self.send_header("Location", self.path + "/elsewhere")
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard = []
        server.answers = []
        server.url = f"http://127.0.0.1:{server.server_port}/s3cret"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def deliver(service):
    service.webhook.deliver(service.stop)
    service.monitor.log.save()
    return [service.status()[f"webhook_{name}"] for name in ("waiting", "failures", "dropped")]


def test_posts_keep_their_order_however_often_they_fail(tmp_path, receiver, caplog):
    caplog.set_level("DEBUG")
    service, hear = fed_by_hand(tmp_path, webhook=receiver.url)
    hear(PASSING)
    receiver.answers = [500, 503, 302, 404, 429] * 2
    assert deliver(service) == [0, 10, 0]
    assert receiver.heard == [("opened", 1)] * 11 + [("closed", 1)]
    assert "status 500" in caplog.text
    assert "s3cret" not in caplog.text


def test_a_post_that_is_refused_does_not_hold_up_the_rest(tmp_path, receiver):
    service, hear = fed_by_hand(tmp_path, webhook=receiver.url)
    hear(PASSING)
    receiver.answers = [400] * 3
    assert deliver(service) == [0, 3, 1]
    assert receiver.heard[-1] == ("closed", 1)


def test_posts_outlast_a_restart_and_are_sent_once(tmp_path, receiver):
    service, hear = fed_by_hand(tmp_path, webhook=receiver.url)
    hear(PASSING)
    receiver.answers = [204] + [500] * 100_000
    posting = threading.Thread(target=deliver, args=[service])
    posting.start()
    eventually(lambda: "webhook" in service.status()["failing"])
    service.stop.set()
    posting.join()
    service.close()
    receiver.answers = []
    for expected in ([("closed", 1)], []):
        receiver.heard.clear()
        again, _ = fed_by_hand(tmp_path, webhook=receiver.url)
        assert (deliver(again), receiver.heard) == ([0, 0, 0], expected)
        again.close()


def test_the_oldest_posts_go_when_too_many_wait(tmp_path, receiver, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_POSTS", 1)
    service, hear = fed_by_hand(tmp_path, webhook=receiver.url)
    hear(PASSING)
    assert len(service.monitor.store.posts()) == 1
    assert (deliver(service), receiver.heard) == ([0, 0, 1], [("closed", 1)])


def test_an_alert_that_opens_again_is_unacknowledged_and_posted_again(tmp_path, receiver):
    service, hear = fed_by_hand(tmp_path, webhook=receiver.url)
    hear(as_nmea(meeting(180.0).filter(pl.col("time") <= minute(18))))
    [alert] = service.monitor.alerts()
    service.monitor.log.acknowledge(alert.id)
    book = service.monitor.log.book
    for later_s, acknowledged in ((60, True), (400, False)):
        cutoff_s = alert.latest["cutoff_s"] + later_s
        book.enter(pl.DataFrame([alert.latest | {"cutoff_s": cutoff_s}]), ["encounter"], cutoff_s)
        assert [one.acknowledged for one in service.monitor.alerts()] == [acknowledged]
    deliver(service)
    assert receiver.heard == [("opened", 1), ("closed", 1), ("opened", 1)]
