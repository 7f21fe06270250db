"""Own ship, filters and exempt zones, on recorded traffic."""

import logging

import polars as pl
import pytest
import shapely
from traffic import as_nmea, meeting, reports

import wakecast

TANKER, TUG, CARGO, YACHT = IDS = range(257000001, 257000005)
TRAFFIC = pl.concat(
    [
        meeting(180.0, minutes=12, until=12, ids=(TANKER, TUG)),
        meeting(180.0, minutes=12, until=12, ids=(CARGO, YACHT), origin=(51.0, 4.0)),
    ]
).with_columns(vessel_type=pl.col("mmsi").replace_strict(IDS, [80, 52, 70, 37]))


def pairs(source=TRAFFIC, **options):
    return sorted(wakecast.encounters(source, **options).select("mmsi_a", "mmsi_b").rows())


def circle(lat, **properties):
    properties = {"name": "Basin", "radius": 5000, **properties}
    return {"type": "Feature", "properties": properties, "geometry": shapely.Point(4, lat).__geo_interface__}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mmsi": YACHT}, "filter"),
        ({"ship_type": "cargo"}, "filter"),
        ({"ignore_type": "tugs"}, "filter"),
        ({"own": str(YACHT)}, "own ship"),
        ({"own": YACHT, "ignore_type": "pleasure"}, "own ship"),
        ({"exempt": "Basin=50,4,2km"}, "exempt zone"),
        ({"exempt": [circle(50, exempt="encounter"), circle(51, name="B", exempt=["stop"])]}, "exempt zone"),
    ],
)
def test_one_meeting_is_suppressed_and_counted(options, cause, caplog):
    with caplog.at_level(logging.INFO, "wakecast"):
        assert pairs(**options) == [(CARGO, YACHT)]
    assert f"Alerts suppressed: 1 by {cause}" in caplog.messages


def test_a_log_names_its_own_ship_and_the_echo_is_no_target(tmp_path):
    log = tmp_path / "a.nmea"
    echo = TRAFFIC.filter(mmsi=TUG).with_columns(pl.col("time") + pl.duration(seconds=2))
    log.write_bytes(as_nmea(TRAFFIC, own=[TUG]) + as_nmea(echo))
    assert pairs(log) == pairs(wakecast.prepare(log, tmp_path / "a.parquet").path) == [(TANKER, TUG)]
    assert len(pairs(log, own="none")) == 2
    log.write_bytes(as_nmea(TRAFFIC, own=[TUG, YACHT]))
    assert len(pairs(log)) == 2


def test_a_damaged_sentence_names_no_own_ship(tmp_path):
    damaged = as_nmea(meeting(0.0, ids=(257000008, 257000009)), own=[257000009]).replace(
        b"VDO,1,1,,", b"VDO,1,1,1,"
    )
    (tmp_path / "a.nmea").write_bytes(damaged)
    assert wakecast.clean(tmp_path).signals.own_ships == set()


def test_an_exempt_zone_stops_only_the_kinds_that_it_names():
    seconds = range(0, 1200, 60)
    jumping = reports(seconds, [5.144 * s for s in seconds], [0] * 15 + [1500] * 5, sog=10.0, cog=0.0)
    kinds = {
        exempt: set(wakecast.anomalies(jumping, exempt=circle(50.03, exempt=exempt))["kind"])
        for exempt in ("true", "stop, silence", "false")
    }
    assert "jump" in kinds["false"]
    assert kinds == {"true": set(), "stop, silence": kinds["false"], "false": kinds["false"]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"own": 257000009}, "no report from own ship 257000009"),
        ({"ignore_type": "tugboat"}, "ship type"),
        ({"exempt": circle(50, exempt="distress")}, "cannot be exempt from distress"),
        ({"exempt": circle(50, exempt="encounters")}, "did you mean 'encounter'"),
        ({"exempt": {"Gate": shapely.LineString([(4, 50), (4.1, 50)])}}, "the line 'Gate'"),
        ({"exempt": "Basin=4,50"}, "swapped"),
    ],
)
def test_a_slip_is_refused(options, message):
    with pytest.raises(wakecast.WakecastError, match=message):
        pairs(**options)
