import json

import polars as pl
import pytest
from traffic import START, straight

import wakecast
from wakecast.io.formats.feed import FeedDecoder

SHIP = 257000001
NO_SHIPS = {2570001: 0.0, 992570001: 0.0, 111257001: 40.0, 970010001: 0.0, 972010001: 0.0, 974010001: 0.0}


def fleet(knots_by_id):
    return pl.concat(
        straight(5, knots=knots, mmsi=mmsi, origin=(50 + place / 10, 4))
        for place, (mmsi, knots) in enumerate(knots_by_id.items())
    )


def ships(source):
    return set(wakecast.clean(source).table["mmsi"])


def test_stations_are_told_by_their_mmsi(tmp_path):
    table = fleet({SHIP: 10.0} | NO_SHIPS)
    table.write_csv(tmp_path / "a.csv")
    assert ships(table) == ships(tmp_path) == ships(wakecast.read(tmp_path)) == {SHIP}
    assert wakecast.inspect(table).skipped == {"not a ship's position": 6 * len(NO_SHIPS)}


def test_a_feed_tells_stations_by_their_mmsi_and_remembers_boats():
    decoder = FeedDecoder()
    heard = []
    for mmsi, knots in [(SHIP, 0), *NO_SHIPS.items(), (3669999, 8), (3669999, 0)]:
        line = json.dumps({"type": 1, "mmsi": mmsi, "lat": 50.0, "lon": 4.0, "speed": knots})
        heard.extend(decoder.feed(f"{line}\n".encode(), START.timestamp())[0]["mmsi"])
    assert heard == [SHIP, 3669999, 3669999]


@pytest.mark.parametrize("columns", [[], ["sog", "cog"]])
def test_boats_with_invalid_mmsis_stay(columns):
    boats = {SHIP: 0.0, 1193046: 0.0, 111111111: 0.0, 999999999: 0.0, 3669999: 10.0, 982570001: 0.0}
    boats |= dict.fromkeys(range(SHIP, SHIP + 20), 0.0)
    assert ships(fleet(boats | {2570001: 0.0}).drop(columns)) == set(boats)


@pytest.mark.parametrize(
    "ids", [[1, 2, 2570001], [3000001, 3000002], [5, 17, 1234, 98765, SHIP, 992570001], [-1900000123, -7, 7]]
)
def test_ids_that_are_no_mmsis_stay(ids):
    assert ships(fleet(dict.fromkeys(ids, 0.0))) == set(ids)


def test_a_signed_id_can_be_picked():
    assert set(wakecast.read(fleet({-7: 9.0, 7: 9.0, -8: 9.0}), mmsi="-7 -8")["mmsi"]) == {-7, -8}


@pytest.mark.parametrize("name", ["Class", "Type of mobile", "station_type", "type", "Ship type"])
def test_stations_are_told_by_a_class_field(name):
    words = ["Class A", "Buoy Tender", "SAR", "Base Station", "AtoN", "SAR Airborne", "aid_to_navigation"]
    table = fleet(dict.fromkeys(range(1, 8), 0.0))
    classes = pl.col("mmsi").replace_strict(range(1, 8), words).alias(name)
    assert set(wakecast.read(table.with_columns(classes))["mmsi"]) == {1, 2, 3}


@pytest.mark.parametrize("name", ["message_type", "type"])
@pytest.mark.parametrize("form", ["csv", "ndjson"])
def test_message_27_has_its_own_codes(tmp_path, name, form):
    table = straight(2).with_columns(pl.Series(name, [1, 27, 27]), sog=pl.Series([63.0, 63, 12]))
    getattr(table.with_columns(cog=pl.Series([90.0, 90, 511])), f"write_{form}")(tmp_path / "a.txt")
    assert wakecast.read(tmp_path).select("sog", "cog").rows() == [(63, 90), (None, 90), (12, None)]


def test_both_codes_together_mean_message_27():
    assert wakecast.read(straight(0).with_columns(sog=63.0, cog=511.0))["sog"].to_list() == [None]
