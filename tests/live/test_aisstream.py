"""Against a stand-in on loopback."""

import json
import logging
import os
import socket
import sys
import threading
import time
from contextlib import contextmanager, suppress
from email.utils import formatdate

import pytest
from serving import eventually
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from wakecast.live.sources.aisstream import AisstreamSource, patient_backoff
from wakecast.live.sources.feed import Feed

KEY = "very-secret-key"
POSITION = json.dumps(
    {
        "MessageType": "PositionReport",
        "MetaData": {"MMSI": 7, "ShipName": "ANNA", "time_utc": "2024-03-01 00:00:00.000000123 +0000 UTC"},
        "Message": {"PositionReport": {"MessageID": 1, "UserID": 7, "Latitude": 50.5, "Longitude": -4.25}},
    }
)


@pytest.fixture(autouse=True)
def environment(monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("AISSTREAM_API_KEY", KEY)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


class Impatient(threading.Event):
    """A stop that notes the waits asked of it, skips them, and is set at the last."""

    def __init__(self, attempts):
        super().__init__()
        self.attempts = attempts
        self.waits_s = []

    def wait(self, timeout=None):
        if timeout is None:
            return super().wait()
        self.waits_s.append(timeout)
        if len(self.waits_s) == self.attempts:
            self.set()
        return self.is_set()


@contextmanager
def stand_in(handler=None, status=None, retry_after=None):
    """Gives a feed that points at it."""

    def refuse(connection, request):
        response = connection.respond(status, "")
        if retry_after:
            response.headers["Retry-After"] = retry_after
        return response

    unheard = logging.Logger("unheard", logging.CRITICAL)
    with serve(handler, "127.0.0.1", 0, process_request=status and refuse, logger=unheard) as server:
        threading.Thread(target=server.serve_forever).start()
        yield Feed.of(AisstreamSource("-5,50,-4,51", f"ws://127.0.0.1:{server.socket.getsockname()[1]}"))


def waits_s(feed, attempts):
    stop = Impatient(attempts)
    feed.run(stop)
    return stop.waits_s


def run_until(feed, happened):
    stop = threading.Event()
    thread = threading.Thread(target=feed.run, args=[stop])
    thread.start()
    try:
        return eventually(happened, patience_s=30)
    finally:
        stop.set()
        thread.join()


@pytest.mark.parametrize("flooding", [False, True])
def test_it_subscribes_and_closes_properly(flooding, caplog):
    subscriptions = []
    closings = []

    def handler(connection):
        subscriptions.append(json.loads(connection.recv()))
        connection.send(POSITION)
        with suppress(ConnectionClosed):
            while flooding:
                connection.send(POSITION)
        with pytest.raises(ConnectionClosed) as closed:
            connection.recv()
        closings.append(closed.value.rcvd and closed.value.rcvd.code)

    with stand_in(handler) as feed:
        heard = run_until(feed, lambda: [reports for reports, _ in feed.take() if len(reports)])
        assert eventually(lambda: closings) == [1000]
    assert heard[0]["name"][0] == "ANNA"
    assert subscriptions == [{"APIKey": KEY, "BoundingBoxes": [[[50, -5], [51, -4]]]}]
    assert KEY not in caplog.text


@pytest.mark.parametrize(
    ("status", "retry_after", "least_s"),
    [(429, "90", 90), (429, "7200", 7200), (429, None, 300), (429, "soon", 300), (503, "40", 40)],
)
def test_it_waits_as_long_as_it_is_told(status, retry_after, least_s):
    with stand_in(status=status, retry_after=retry_after) as feed:
        first_s, second_s = waits_s(feed, 2)
    assert least_s <= first_s <= 1.25 * least_s
    assert second_s >= min(3 * least_s, 1800)
    assert f"HTTP {status}" in feed.problem


def test_retry_after_may_be_a_date():
    with stand_in(status=429, retry_after=formatdate(time.time() + 1000, usegmt=True)) as feed:
        assert 900 < waits_s(feed, 1)[0] <= 1250


def test_a_server_that_accepts_and_drops_is_soon_left_alone():
    def handler(connection):
        connection.recv()
        connection.send(POSITION)

    with stand_in(handler) as feed:
        waited_s = waits_s(feed, 8)
    assert [
        round(wait_s // least_s)
        for wait_s, least_s in zip(waited_s, [2, 6, 18, 54, 162, 486, 1458, 1800], strict=True)
    ] == [1] * 8


def test_only_a_lasting_connection_resets_the_wait():
    backoff = patient_backoff()
    backoff.next_wait_s(at_least_s=100)
    backoff.connection_ended(lasted_s=60, brought_reports=True)
    assert backoff.next_wait_s() >= 300
    backoff.connection_ended(lasted_s=600, brought_reports=True)
    assert backoff.next_wait_s() < 3
    assert len({patient_backoff().next_wait_s() for _ in range(5)}) > 1


def answering(error):
    def handler(connection):
        connection.recv()
        connection.send(json.dumps({"error": error}))

    return handler


def closing_with_a_reason(connection):
    connection.recv()
    connection.close(1008, "invalid API key")


@pytest.mark.parametrize(
    "server",
    [
        {"status": 401},
        {"status": 403},
        {"handler": answering(f"Api Key {KEY} Is Not Valid")},
        {"handler": closing_with_a_reason},
    ],
)
def test_a_rejected_key_stops_it_with_one_line(server, caplog):
    with stand_in(**server) as feed:
        run_until(feed, lambda: feed.state == "stopped")
    (line,) = caplog.messages
    assert "rejected the key" in line
    assert feed.reconnections == 0
    assert KEY not in line + str(feed.health(0.0))


def test_too_many_connections_is_no_rejected_key():
    with stand_in(answering("concurrent connections per api key exceeded")) as feed:
        assert waits_s(feed, 1)[0] >= 300


@pytest.mark.parametrize(
    ("proxy", "state", "advice"),
    [
        ("http://anna:hunter2@{}", "reconnecting", "cannot connect through the proxy http://127.0.0.1"),
        ("socks5://anna:hunter2@{}", "stopped", "install python-socks"),
        ("http://anna:hunter2/x@{}", "stopped", "write it as"),
        ("anna:hunter2@{}", "stopped", "write it as"),
    ],
)
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(proxy, state, advice, monkeypatch, caplog):
    if proxy.startswith("socks") and "python_socks" in sys.modules:
        pytest.skip("python-socks is installed")
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        monkeypatch.setenv("https_proxy", proxy.format("{}:{}".format(*not_listening.getsockname())))
        with stand_in(status=500) as feed:
            run_until(feed, lambda: feed.state == state)
    assert advice in feed.problem
    assert "hunter2" not in caplog.text + str(feed.health(0.0))
