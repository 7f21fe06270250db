import json
import os
import socket
import threading
import time
from contextlib import contextmanager

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from serving import eventually
from traffic import START, as_nmea, straight

from wakecast.core.errors import SettingError
from wakecast.io.formats.feed import FeedDecoder
from wakecast.live.sources import feed as feeds
from wakecast.live.sources.aisstream import AisstreamSource
from wakecast.live.sources.serial import SerialSource
from wakecast.live.sources.tcp import TcpSource
from wakecast.live.sources.udp import UdpSource

LINES = as_nmea(straight(3))
CATCHER = {
    "class": "AIS",
    "type": 1,
    "mmsi": 7,
    "lat": 50.5,
    "lon": -4.25,
    "speed": 12.3,
    "course": 45.6,
    "heading": 511,
}
AISSTREAM = {
    "MessageType": "PositionReport",
    "MetaData": {"MMSI": 7, "ShipName": "ANNA   ", "time_utc": "2024-03-01 00:00:00.000000123 +0000 UTC"},
    "Message": {
        "PositionReport": {
            "MessageID": 1,
            "UserID": 7,
            "Latitude": 50.5,
            "Longitude": -4.25,
            "Sog": 12.3,
            "Cog": 45.6,
            "TrueHeading": 511,
        }
    },
}


@contextmanager
def running(feed):
    """Gives a function for the reports heard so far."""
    stop, heard = threading.Event(), []
    thread = threading.Thread(target=feed.run, args=[stop])
    thread.start()
    try:
        yield lambda: heard.extend(row for reports, _ in feed.take() for row in reports.to_dicts()) or heard
    finally:
        stop.set()
        thread.join()


@pytest.mark.parametrize(
    "message",
    [
        CATCHER | {"rxtime": "20240301000000"},
        CATCHER | {"toa": START.timestamp(), "rxtime": "20200101000000"},
        CATCHER,
        {"msgs": [CATCHER]},
        AISSTREAM,
    ],
)
def test_json_messages(message):
    reports, _ = FeedDecoder().feed(json.dumps(message).encode() + b"\r\n", START.timestamp())
    assert reports.select("mmsi", "time", "lat", "lon", "sog", "cog", "heading").rows() == [
        (7, START, 50.5, -4.25, 12.3, 45.6, None)
    ]


def test_static_data_in_json():
    message = {
        "type": 5,
        "mmsi": 7,
        "shipname": "ANNA",
        "shiptype": 70,
        "to_bow": 80,
        "to_stern": 20,
        "to_port": 5,
        "to_starboard": 7,
    }
    _, static = FeedDecoder().feed(json.dumps(message).encode() + b"\n", 1e9)
    assert static.select("name", "vessel_type", "length", "width").rows() == [("ANNA", 70, 100, 12)]


VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)


@given(
    st.binary(max_size=200),
    st.dictionaries(st.sampled_from([*CATCHER, "toa", "rxtime", "shipname", "MetaData", "msgs"]), VALUES),
    st.integers(0, 500),
)
def test_rubbish_costs_no_other_line(rubbish, wrong, cut):
    text = rubbish + b"\n" + json.dumps(CATCHER | wrong).encode() + b"\n" + b'{"a":' * 2000 + b"\n" + LINES
    decoder = FeedDecoder()
    reports = pl.concat(decoder.feed(piece, 1e9)[0] for piece in (text[:cut], text[cut:]))
    assert len(reports.filter(mmsi=1, sog=10.0)) == 4
    assert decoder.faults["malformed JSON"] >= 1


@contextmanager
def reading(source):
    feed = feeds.Feed.of(source)
    with running(feed) as heard:
        yield feed, heard


def test_tcp_reconnects_and_joins_no_half_lines():
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        reading(TcpSource(f"127.0.0.1:{server.getsockname()[1]}")) as (feed, heard),
    ):
        for sent in (LINES[:-20], LINES):
            with server.accept()[0] as connection:
                connection.sendall(sent)
        eventually(lambda: len(heard()) == 7)
        assert feed.reconnections >= 1


def test_a_connected_feed_that_says_nothing_is_shown_as_silent(monkeypatch):
    monkeypatch.setattr(feeds, "SILENT_AFTER_S", 0.0)
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        reading(TcpSource(str(server.getsockname()[1]))) as (feed, _),
    ):
        assert eventually(lambda: feed.health(0.0)["state"] == "silent")


def test_udp():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    with (
        reading(UdpSource(str(address[1]))) as (feed, heard),
        socket.socket(type=socket.SOCK_DGRAM) as sender,
    ):
        eventually(lambda: feed.state == "connected")
        for line in LINES.split():
            sender.sendto(line, address)
        assert eventually(lambda: len(heard()) == 4)


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_serial_port():
    receiver, port = os.openpty()
    with reading(SerialSource(f"{os.ttyname(port)}:38400")) as (feed, heard):
        eventually(lambda: feed.state == "connected")
        os.write(receiver, LINES)
        assert eventually(lambda: len(heard()) == 4)


@pytest.mark.parametrize("crash", [KeyError("lat"), MemoryError(), SystemExit(1)])
def test_a_reader_that_crashes_is_restarted_and_says_so(crash, monkeypatch):
    crashes = [crash]

    def listen():
        if crashes:
            raise crashes.pop()
        yield LINES
        while True:
            time.sleep(0.01)
            yield b""

    feed = feeds.Feed("flaky", listen)
    with running(feed) as heard:
        eventually(lambda: len(heard()) == 4)
        health = feed.health(time.monotonic())
        assert (health["state"], health["restarts"]) == ("restarted", 1)
        assert type(crash).__name__ in health["problem"]
        monkeypatch.setattr(feeds, "RESTART_SHOWN_S", 0.0)
        assert feed.health(time.monotonic())["state"] == "connected"


def test_lines_without_positions_are_told_from_silence(monkeypatch):
    monkeypatch.setattr(feeds, "FIRST_POSITION_WITHIN_S", -1.0)
    feed = feeds.Feed("garbled", lambda: iter(()), state="connected")
    assert feed.health(time.monotonic())["state"] == "connected"
    feed.put(b"{broken\n" * 3 + b"hello\n")
    list(feed.take())
    health = feed.health(time.monotonic())
    assert health["state"] == "no positions"
    assert "malformed JSON (3)" in health["problem"]
    feed.put(LINES)
    list(feed.take())
    assert feed.health(time.monotonic())["state"] == "connected"


def test_a_source_that_hangs_does_not_hold_up_the_exit(monkeypatch):
    monkeypatch.setattr(feeds, "_CLOSING_S", 0.01)
    connecting = threading.Event()
    answered = threading.Event()

    def listen():
        connecting.set()
        answered.wait()
        yield b""

    feed = feeds.Feed("hanging", listen)
    with running(feed):
        connecting.wait()
    assert feed.state == "connecting"
    answered.set()


@pytest.mark.parametrize(
    "make",
    [lambda: TcpSource("receiver"), lambda: UdpSource("70000"), lambda: AisstreamSource("-5,50,-4,51")],
)
def test_refusals(make, monkeypatch):
    monkeypatch.delenv("AISSTREAM_API_KEY", raising=False)
    with pytest.raises(SettingError, match=r"HOST:PORT|AISSTREAM_API_KEY"):
        make()
