"""A distress beacon is an urgent alert and no ship."""

import polars as pl
import pytest
from traffic import as_nmea, beacon, minute, reports, straight

import wakecast

SHIP = 257000001
MOB = 972000001


def with_ship(*beacons, mmsi=SHIP):
    return pl.concat([straight(10, mmsi=mmsi, vessel_type=70), *beacons], how="diagonal_relaxed")


def alerts(source, **options):
    return wakecast.anomalies(source, **options).select("kind", "mmsi").rows()


def test_one_alert_opens_with_the_first_report_and_gives_the_last_position():
    [alert] = wakecast.anomalies(with_ship(beacon(begin=1.25), beacon(begin=50))).to_dicts()
    assert alert["opened"] == minute(1.25)
    assert alert["name"] == "MOB"
    assert alert["reason"] == "A man-overboard beacon is active at 50.05111 N, 4.02000 E."
    assert alert["closed"] is None


@pytest.mark.parametrize(
    "traffic",
    [
        with_ship(beacon(0)),
        with_ship(beacon(0, begin=500)),
        with_ship(beacon()).drop("status"),
        with_ship(beacon(status=0)),
        with_ship(beacon(status=15), beacon(begin=6)),
        with_ship(beacon(status="AIS-SART (active)", station_type="Man Overboard Device")),
        with_ship(beacon(), mmsi=1),
        beacon(),
    ],
    ids=["once", "late", "no status", "odd status", "after a test", "in words", "made-up ids", "alone"],
)
def test_a_beacon_that_is_in_no_test_raises_an_alert(traffic, tmp_path):
    traffic.write_csv(tmp_path / "a.csv")
    assert alerts(tmp_path) == alerts(wakecast.read(tmp_path)) == [("distress", MOB)]


@pytest.mark.parametrize("status", [15, "AIS-SART under test"])
def test_a_test_raises_no_alert(status):
    assert alerts(with_ship(beacon(status=status))) == []


def test_a_beacon_with_no_fix_raises_an_alert(tmp_path):
    (tmp_path / "a.nmea").write_bytes(
        as_nmea(with_ship(beacon(mmsi=970000001).with_columns(lat=91, lon=181)))
    )
    [reason] = wakecast.anomalies(tmp_path)["reason"]
    assert reason == "A search and rescue transmitter is active, and has sent no position yet."


def test_tracks_keep_beacons_beside_their_ships(tmp_path):
    traffic = with_ship(beacon())
    tracks = wakecast.clean(traffic)
    prepared = wakecast.prepare(traffic, tmp_path / "a.parquet")
    resampled = wakecast.prepare(tracks, tmp_path / "b.parquet", step="30s", end=minute(9)).path
    assert prepared.ships == 1
    assert set(pl.read_parquet(prepared.path)["mmsi"]) == {SHIP}
    for source in (tracks, prepared.path, resampled, wakecast.read(prepared.path), wakecast.read(tracks)):
        assert alerts(source) == [("distress", MOB)]
        assert set(wakecast.clean(source).table["mmsi"]) == {SHIP}


def test_a_map_takes_beacons_with_no_ship_and_no_fix(tmp_path):
    log = tmp_path / "a.nmea"
    log.write_bytes(as_nmea(beacon()) + as_nmea(beacon(mmsi=974000001).with_columns(lat=91, lon=181)))
    wakecast.write(wakecast.anomalies(log), tmp_path / "a.html", reports=log)
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "A man-overboard beacon is active" in page
    assert "Distress beacon 974000001 is not on the map" in page


def test_distress_comes_first():
    seconds = range(0, 1200, 60)
    jumping = reports(
        seconds, [5.144 * s for s in seconds], [0] * 15 + [1500] * 5, mmsi=SHIP, sog=10.0, cog=0.0
    )
    first, *others = alerts(pl.concat([jumping, beacon(0, begin=19)], how="diagonal"))
    assert first == ("distress", MOB)
    assert ("jump", SHIP) in others


@pytest.mark.parametrize(
    "options",
    [
        {"mmsi": SHIP},
        {"mmsi": MOB},
        {"ship_type": "tanker", "min_length": 100},
        {"ignore_type": "unknown", "exempt": "All=50,4,50km"},
    ],
)
def test_nothing_hides_distress(options):
    assert alerts(with_ship(beacon()), **options) == [("distress", MOB)]
