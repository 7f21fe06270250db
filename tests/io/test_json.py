"""JSON records, which files and feeds must read alike."""

import json

import polars as pl
import pytest
from radio import NOON_S, POSITION, STATIC

import wakecast
from wakecast.core.errors import InputError
from wakecast.io.formats.feed import FeedDecoder
from wakecast.io.reading import Reader

SHIP = {"mmsi": 257000001, "lat": 50.5, "lon": -4.25, "sog": 12.3}
TIMED = SHIP | {"time": NOON_S}
ROW = (257000001, NOON_S, 50.5, -4.25, 12.3)
NOON = "2024-01-31T12:00:00Z"
AISHUB_HEADER = {"ERROR": False, "USERNAME": "me", "FORMAT": "HUMAN", "RECORDS": 1}
AISHUB = {"MMSI": 257000001, "TIME": "2024-01-31 12:00:00 GMT", "LONGITUDE": -4.25, "LATITUDE": 50.5}
AISHUB |= {"SOG": 12.3, "NAVSTAT": 0, "TYPE": 70, "A": 90, "B": 10, "C": 5, "D": 6}
GPSD = {"class": "AIS", "type": 1, "mmsi": 257000001, "scaled": False}
GPSD_RAW = GPSD | {"lat": 30_300_000, "lon": -2_550_000, "speed": 123}
OWN_FIX = {"class": "TPV", "mode": 3, "time": NOON, "lat": 1.5, "lon": 2.5, "speed": 0.1}
AISSTREAM = {
    "MessageType": "PositionReport",
    "MetaData": {"MMSI": 257000001, "time_utc": "2024-01-31 12:00:00.000000123 +0000 UTC"},
    "Message": {
        "PositionReport": {"MessageID": 1, "UserID": 257000001, "Timestamp": 0}
        | {"Latitude": 50.5, "Longitude": -4.25, "Sog": 12.3}
    },
}


def as_lines(values):
    return "".join(f"{value if isinstance(value, str) else json.dumps(value)}\n" for value in values)


def rows(reports):
    return reports.select("mmsi", pl.col("time").dt.epoch("s"), "lat", "lon", "sog").rows()


@pytest.fixture(params=["file", "feed"])
def decode(request, tmp_path):
    """Gives the reports, and what was skipped."""

    def from_file(*values):
        (tmp_path / "a.json").write_text(as_lines(values))
        reader = Reader(tmp_path / "a.json")
        return pl.concat(reader), reader.skipped

    def from_feed(*values):
        decoder = FeedDecoder()
        return decoder.feed(as_lines(values).encode(), NOON_S + 999.0)[0], decoder.faults

    return from_file if request.param == "file" else from_feed


WRAPPERS = {
    "plain": [TIMED],
    "list": [[TIMED]],
    "numbers as text": [{key: str(value) for key, value in TIMED.items()}],
    "compact time": [SHIP | {"time": 20240131120000}],
    "envelope": [{"timestamp": NOON, "name": "harbour", "vessels": [SHIP]}],
    "deep envelope": [{"meta": {"generated_at": NOON_S}, "links": [{"rel": "x"}], "data": {"all": [SHIP]}}],
    "envelopes in an envelope": [{"snapshots": [{"time": NOON, "ships": [SHIP]}]}],
    "own time wins": [{"time": NOON_S + 50, "vessels": [SHIP | {"timestamp": NOON}]}],
    "second of the minute": [{"time": NOON, "vessels": [SHIP | {"timestamp": 17}]}],
    "track": [{"mmsi": 257000001, "track": [{"time": NOON, "lat": 50.5, "lon": -4.25, "sog": 12.3}]}],
    "list in a report": [TIMED | {"ports": [{"name": "Oslo", "lat": 60, "lon": 11}]}],
    "header": [{"source": "harbour", "id": "a1", "created": NOON}, SHIP],
    "header without a time": [{"version": 2}, TIMED],
    "header in a list": [[{"time": NOON}, SHIP]],
    "AISHub": [[AISHUB_HEADER, [AISHUB]]],
    "gpsd": [
        {"class": "VERSION", "rev": "3.25"},
        {"class": "SKY", "satellites": [{"PRN": 1}]},
        OWN_FIX,
        GPSD_RAW,
    ],
    "gpsd, scaled": [OWN_FIX, GPSD | {"scaled": True, "lat": 50.5, "lon": -4.25, "speed": 12.3}],
    "aisstream": [{"MessageType": "SubscriptionConfirmation"}, AISSTREAM],
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("copies", [1, 2])
def test_records_in_any_wrapper(decode, wrapper, copies):
    assert rows(decode(*WRAPPERS[wrapper] * copies)[0]) == [ROW] * copies


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_indented_files_read_the_same(tmp_path, wrapper):
    (tmp_path / "a.json").write_text("\n".join(json.dumps(value, indent=1) for value in WRAPPERS[wrapper]))
    assert rows(wakecast.read(tmp_path / "a.json")) == [ROW]


def test_each_envelope_times_its_own_records(decode):
    late = {"time": NOON_S + 60, "ships": [SHIP, SHIP | {"time": NOON_S + 55}]}
    reports, _ = decode({"time": NOON_S, "ships": [SHIP]}, {"time": NOON_S + 30, "ships": []}, late)
    assert (reports["time"].dt.epoch("s") - NOON_S).to_list() == [0, 60, 55]


def test_sources_may_share_a_file_or_feed(decode):
    assert rows(decode(TIMED, AISSTREAM, TIMED)[0]) == [ROW] * 3


def test_gpsd_has_other_units_for_message_27(decode):
    long_range = GPSD | {"type": 27, "lat": 30_300, "lon": -2550, "speed": 12, "course": 45}
    reports, skipped = decode(OWN_FIX, long_range, GPSD | {"type": 4, "timestamp": "2007-05-14T19:57:39Z"})
    assert reports.select("lat", "lon", "sog", "cog").rows() == [(50.5, -4.25, 12, 45)]
    assert skipped == {"not a ship's position": 2}


@pytest.mark.parametrize(
    "record",
    [
        {"class": "AIS", "type": 1, "mmsi": 7, "rxuxtime": NOON_S, "nmea": [POSITION]},
        {"class": "AIS", "rxtime": "20240131120000", "nmea": [*STATIC, POSITION]},
        {"received": "31/01/2024 12:00:00", "timestamp": NOON, "text": POSITION},
        {"time": NOON, "msgs": [{"nmea": [POSITION]}]},
        {"time": NOON, "lines": [POSITION]},
        {"nmea": f"\\c:{NOON_S}\\{POSITION}"},
    ],
)
def test_sentences_in_json(decode, record):
    assert rows(decode(record)[0]) == [(7, *ROW[1:])]


@pytest.mark.parametrize(
    "bad",
    [
        '{"mmsi": 1, "ti',
        '{"mmsi": 1,, "lat": 2}',
        '{"mmsi": 1}{"mmsi": 2}',
        '{"mmsi": 1, "lat": 1e999}',
        '{"a":' * 30 + "1" + "}" * 30,
        *(TIMED | {key: value} for key in TIMED for value in ("abc", True, [1], {"a": 1})),
    ],
    ids=str,
)
@pytest.mark.parametrize("place", [0, 1])
def test_a_bad_line_is_counted_and_costs_no_other(decode, bad, place):
    lines = [TIMED, TIMED]
    lines.insert(place, bad)
    reports, skipped = decode(*lines)
    assert rows(reports) == [ROW] * 2
    assert skipped == {"malformed JSON": 1}


def test_a_wrong_object_costs_no_other_line(decode):
    reports, _ = decode(AISSTREAM, AISSTREAM | {"MetaData": 5, "Message": []}, AISSTREAM)
    assert rows(reports) == [ROW] * 2


def test_a_feed_reads_the_unit_in_a_key_and_forgets_an_old_header():
    decoder = FeedDecoder()
    decoder.feed(as_lines([{"time": NOON_S - 500}]).encode(), NOON_S - 500.0)
    record = {"mmsi": 257000001, "lat": 50.5, "lon": -4.25, "speed_kmh": 12.3 * 1.852}
    assert rows(decoder.feed(as_lines([record]).encode(), NOON_S)[0]) == [pytest.approx(ROW, abs=1e-6)]


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([SHIP, SHIP], "time"),
        ([{"nmea": [POSITION]}] * 2, "has no times"),
        ([{"boat": "a", "Breite": "b"}] * 2, "Breite"),
        ([OWN_FIX, OWN_FIX], "mmsi|no reports"),
        ([SHIP | {"time": "01/02/2024 12:00"}] * 2, "day-first or month-first"),
    ],
)
def test_a_file_that_gives_no_reports_says_why(tmp_path, records, cause):
    (tmp_path / "a.json").write_text(as_lines(records))
    with pytest.raises(InputError, match=cause):
        wakecast.read(tmp_path / "a.json")


def test_the_keys_of_other_messages_do_not_mislead(decode):
    weather = GPSD | {"type": 8, "timestamp": "29T23:24Z", "day": 29, "latitude": 3, "acks": [{"mmsi": 1}]}
    assert rows(decode(OWN_FIX, weather, GPSD_RAW)[0]) == [ROW]


def test_a_serial_number_is_no_message_type(decode):
    assert rows(decode(TIMED | {"message_id": 5001}, TIMED | {"message_id": 5002})[0]) == [ROW] * 2


@pytest.mark.parametrize("key", TIMED)
@pytest.mark.parametrize("value", ["abc", [1], {"a": 1}], ids=str)
def test_a_feed_may_be_mostly_bad_lines(key, value):
    decoder = FeedDecoder()
    reports, _ = decoder.feed(as_lines([TIMED | {key: value}] * 3 + [TIMED]).encode(), NOON_S + 9.0)
    assert rows(reports) == [ROW]
    assert decoder.faults == {"malformed JSON": 3}
