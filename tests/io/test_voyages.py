"""The declared destination, ETA and draught, and the antenna's place."""

import datetime as dt
import json

import polars as pl
import pytest
from radio import NOON_S, POSITION, sentences, tag

import wakecast
from wakecast.core.schema import VOYAGE
from wakecast.io.formats.feed import FeedDecoder
from wakecast.io.interpret.static_data import StaticData
from wakecast.live.machine_clock import MachineClock
from wakecast.live.sinks.recorder import Recorder

ETA = dt.datetime(2024, 2, 3, 14, 30, tzinfo=dt.UTC)
ETA_PARTS = {"month": 2, "day": 3, "hour": 14, "minute": 30}
SIDES = {"to_bow": 90, "to_stern": 10, "to_port": 0, "to_starboard": 11}
KEPT = (*VOYAGE, "to_bow", "to_port")
DECLARED = ("KIEL", ETA, 7.4, 90, 0)
NOTHING = (None, None, None)

TO_KIEL = sentences(type=5, mmsi=7, destination="KIEL", draught=7.4, **ETA_PARTS, **SIDES)
TO_OSLO = sentences(type=5, mmsi=7, destination="OSLO", draught=6.0, month=0, day=0, hour=24, minute=60)
BLANK = sentences(type=5, mmsi=7)
CLASS_B_NAME = sentences(type=24, mmsi=7, partno=0, shipname="ANNA")


def log_of(*messages):
    """A report before each message and after the last, with a minute between all."""
    lines = [[POSITION], *(part for message in messages for part in (message, [POSITION]))]
    stamped = (tag(f"c:{NOON_S + 60 * n}") + line for n, parts in enumerate(lines) for line in parts)
    return "".join(line + "\n" for line in stamped).encode()


def table_with(time="2024-01-31T12:00:00", **columns):
    return pl.DataFrame({"mmsi": 7, "time": time, "lat": 50.5, "lon": -4.25, **columns})


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "log.nmea"
    path.write_bytes(log_of(TO_KIEL, CLASS_B_NAME, TO_OSLO, BLANK))
    return path


def test_a_report_gets_only_the_voyage_declared_last_before_it(log):
    reports = wakecast.read(log)

    assert reports.select(VOYAGE).rows() == [NOTHING, DECLARED[:3], DECLARED[:3], ("OSLO", None, 6), NOTHING]
    assert reports.select("to_bow", "to_port").rows() == [(None, None)] + [(90, 0)] * 4


def test_a_feed_gives_no_voyage_to_an_earlier_report():
    reports, static = FeedDecoder().feed(log_of(TO_KIEL, TO_KIEL, TO_OSLO), NOON_S)
    known = StaticData()
    known.keep_latest(static, most_ships=10)

    assert known.fill(reports)["destination"].to_list() == [None, "KIEL", "KIEL", "OSLO"]


AISSTREAM_SHIP = {
    "UserID": 7,
    "MessageID": 5,
    "Destination": "KIEL    ",
    "MaximumStaticDraught": 7.4,
    "Eta": {part.title(): value for part, value in ETA_PARTS.items()},
    "Dimension": dict(zip("ABCD", SIDES.values(), strict=True)),
}
SHIP = {"mmsi": 7, "destination": "KIEL", "draught": 7.4, **SIDES}


@pytest.mark.parametrize(
    "record",
    [
        {"MessageType": "ShipStaticData", "Message": {"ShipStaticData": AISSTREAM_SHIP}},
        SHIP | {"class": "AIS", "type": 5, "scaled": False, "eta": "02-03T14:30Z", "draught": 74},
        SHIP | {"class": "AIS", "type": 5, "scaled": True, "eta": "02-03T14:30Z"} | ETA_PARTS,
        SHIP | {"msg_type": 5} | ETA_PARTS,
    ],
    ids=["aisstream", "gpsd", "AIS-catcher", "pyais"],
)
def test_json_feeds_declare_voyages_beside_sentences(record):
    piece = "\n".join([json.dumps(record), *BLANK, ""]).encode()

    _, static = FeedDecoder().feed(piece, NOON_S)

    assert static.select(KEPT).rows() == [(None,) * 5, DECLARED]


@pytest.mark.parametrize(
    "columns",
    [
        {"Destination": "KIEL", "ETA": "2024-02-03 14:30:00", "Draught": 7.4},
        {"DEST": "KIEL@@@", "ETA": "02-03 14:30", "DRAUGHT_METERSx10": 74},
        {"destination": "KIEL", "eta": "02031430", "Draft": "7,4"},
        {"destination": "KIEL", "eta": (2 << 16) + (3 << 11) + (14 << 6) + 30, "draught": 74},
        {"目的港": "KIEL", "预到时间": ETA, "吃水": 7400},
        {"dest": "KIEL", "draught": 7.4} | {f"ETA_{part}": value for part, value in ETA_PARTS.items()},
    ],
)
def test_tables_spell_voyages_in_many_ways(columns):
    reports = wakecast.read(table_with(**columns, A=90, B=10, C=0, D=11))

    assert reports.select(KEPT).rows() == [DECLARED]


def test_an_eta_has_the_tables_order_of_day_and_month():
    assert wakecast.read(table_with("31/01/2024 12:00:00", ETA="03/02/2024 14:30:00"))["eta"][0] == ETA


@pytest.mark.parametrize(
    ("time", "eta", "year"),
    [
        ("2023-12-30T00:00:00", "01-02 00:00", 2024),
        ("2024-01-02T00:00:00", "12-30 00:00", 2023),
        ("2023-12-30T00:00:00", "02-29 00:00", 2024),
    ],
)
def test_an_eta_gets_the_nearest_year(time, eta, year):
    assert wakecast.read(table_with(time, eta=eta))["eta"][0].year == year


@pytest.mark.parametrize(
    "eta",
    ["00-00 24:60", "02-00 10:00", "02-30 10:00", "02-03 24:00", "13-01 10:00", "soon", "1/2/2024 3:00"],
)
def test_what_is_not_available_is_null(eta):
    reports = wakecast.read(table_with(eta=eta, destination="Unknown", draught=0, to_bow=0, to_port=0))

    assert reports.select(KEPT).rows() == [(None,) * 5]


@pytest.mark.parametrize("step", [None, "30s"])
def test_prepared_tracks_keep_voyages(log, tmp_path, step):
    prepared = wakecast.prepare(log, tmp_path / "tracks.parquet", step=step)

    assert wakecast.clean(prepared.path).table.select(KEPT).equals(wakecast.read(log).select(KEPT))


def test_a_recording_keeps_voyages_beside_a_file_of_the_first_release(tmp_path):
    earlier = "mmsi,time,lat,lon,sog,cog,heading,vessel_type,length,width,status,name\n"
    earlier += "7,2024-01-31T11:00:00Z,50.5,-4.25,,,,,,,,\n"
    (tmp_path / "2024-01-31.csv").write_text(earlier)
    reports = wakecast.read(table_with(destination="=>KIEL", eta=ETA, draught=7.4, to_bow=90, to_port=0))

    recorder = Recorder(tmp_path, MachineClock())
    recorder.record(reports)
    recorder.close()

    recorded = wakecast.read(tmp_path).sort("time")
    assert recorded.select(KEPT).rows() == [(None,) * 5, ("=>KIEL", *DECLARED[1:])]
