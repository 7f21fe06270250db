"""The decoder, with pyais as its oracle."""

import itertools
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pyais
import pytest
from hypothesis import given
from hypothesis import strategies as st
from radio import NOON_S, POSITION, STATIC, decode, sentences, tag, with_checksum

import wakecast
from wakecast.io.formats.nmea.decoder import Decoder

names = st.text("ABCXYZ019-./ ", max_size=20).map(str.strip)
sizes = st.fixed_dictionaries(
    {side: st.integers(0, 63) for side in ("to_bow", "to_stern", "to_port", "to_starboard")}
)


@given(
    st.sampled_from([1, 2, 3, 18, 19, 27]),
    st.integers(1, 999_999_999),
    st.floats(-90, 90),
    st.floats(-180, 180),
    st.integers(0, 620),
    st.integers(0, 3590),
    st.integers(0, 359),
)
def test_positions_agree_with_pyais(kind, mmsi, lat, lon, speed, course, heading):
    lines = sentences(
        type=kind, mmsi=mmsi, lat=lat, lon=lon, speed=speed / 10, course=course / 10, heading=heading
    )
    theirs = pyais.decode(*lines)
    ours = decode(*lines)[0].row(0, named=True)
    assert (ours["message"], ours["mmsi"], ours["heading"]) == (
        theirs.msg_type,
        mmsi,
        None if kind == 27 else heading,
    )
    found = [ours[name] for name in ("lat", "lon", "sog", "cog")]
    assert found == pytest.approx([theirs.lat, theirs.lon, theirs.speed, theirs.course], abs=1e-6)


@given(st.sampled_from([5, 19, 24]), names, st.sampled_from([30, 52, 70, 89]), sizes)
def test_static_data_is_what_was_sent(kind, name, ship_type, size):
    fields = {"type": kind, "mmsi": 7, "shipname": name, "ship_type": ship_type} | size
    lines = (
        sentences(**fields) if kind != 24 else sentences(**fields, partno=0) + sentences(**fields, partno=1)
    )
    messages = decode(*lines)[0].filter(pl.col("message").is_in([5, 24]))
    static = messages.select("name", "vessel_type", "length", "width").max().row(0)
    length = size["to_bow"] + size["to_stern"]
    width = size["to_port"] + size["to_starboard"]
    assert (static[0].strip(), *static[1:]) == (name, ship_type, length, width)


def test_message_27_has_its_own_codes():
    assert decode(*sentences(type=27, mmsi=7, speed=63, course=511))[0].select("sog", "cog").row(0) == (
        None,
        None,
    )


ANNOUNCEMENT = with_checksum(f"PGHP,1,2024,1,31,12,0,0,250,219,,2190067,1,{POSITION[-2:]}", lead="$")


@pytest.mark.parametrize(
    "lines",
    [
        [tag(f"c:{NOON_S}.25") + POSITION],
        [tag(f"s:abc:1,c:{NOON_S}250") + POSITION],
        [tag("s:shore") + tag(f"c:{NOON_S}250") + POSITION],
        [tag(f"c:{NOON_S}250"), POSITION],
        [tag("si:AISD"), ANNOUNCEMENT, "$GPGGA,1,2,3", POSITION],
        [ANNOUNCEMENT, f"{POSITION},{NOON_S + 5000}"],
        [f"{POSITION},s2808,d-103,T39.44,r08,{NOON_S}250"],
        [f"2024-01-31T12:00:00.250Z {POSITION}"],
        [f"{NOON_S}.25,{with_checksum('BSVDO' + POSITION[6:-3])}"],
    ],
)
def test_every_kind_of_time_stamp(lines, tmp_path):
    (tmp_path / "log").write_text("\n".join(lines))
    assert wakecast.read(tmp_path / "log")["time"].dt.epoch("ms").to_list() == [1000 * NOON_S + 250]


def test_a_stamp_serves_one_message_and_the_rest_get_their_arrival():
    times = decode(
        ANNOUNCEMENT, POSITION, POSITION, f"\\c:{NOON_S}*00\\{POSITION}", "", arrival_s=NOON_S + 9.0
    )[0]["time"]
    assert times.dt.second().to_list() == [0, 9, 9]


def test_faults_are_counted_by_reason():
    first, second = STATIC
    base_station = sentences(type=4, mmsi=2)
    lines = [
        POSITION[:-1] + "G",
        with_checksum("AIVDM,1,1,,A,13,0"),
        second,
        first,
        first,
        POSITION,
        second,
        first,
    ]
    found, faults = decode(*lines, *base_station)
    assert found["message"].to_list() == [1, 5]
    assert faults == {
        "wrong checksum": 1,
        "malformed sentence": 1,
        "lost fragment": 3,
        "not a ship's position": 1,
    }


def test_static_data_reaches_later_reports_across_files(tmp_path):
    def stamped(second, lines):
        return "".join(f"{tag(f'c:{NOON_S + second}')}{line}\n" for line in lines)

    (tmp_path / "1.nmea").write_text(stamped(0, [POSITION]) + stamped(5, STATIC))
    (tmp_path / "2.nmea").write_text(stamped(9, [POSITION]))
    found = wakecast.read(tmp_path).select("name", "vessel_type", "length", "width", "sog")
    assert found.rows() == [("ANNA B", None, None, None, 12.3), ("ANNA B", 70, 100, 11, 12.3)]


@given(st.lists(st.integers(0, 400), max_size=8))
def test_a_feed_may_be_cut_anywhere(cuts):
    text = "\r\n".join([ANNOUNCEMENT, POSITION, *STATIC, POSITION, ""]).encode()
    decoder = Decoder()
    edges = [0, *sorted(cuts), len(text) + 400]
    pieces = pl.concat(decoder.feed(text[start:stop]) for start, stop in itertools.pairwise(edges))
    assert pieces.sort("message", maintain_order=True).equals(Decoder().feed(text))


def test_no_input_reads_out_of_bounds(tmp_path):
    seeds = [
        POSITION,
        *STATIC,
        ANNOUNCEMENT,
        tag(f"c:{NOON_S}") + POSITION,
        f"{POSITION},{NOON_S}",
        f"2024-01-31 {POSITION}",
        f"2024-01-31 12:00:00 UTC+02:00 {POSITION}",
        f"{POSITION} 2024-01-31T12:00:00-0330",
        *(f"\\g:1-2-3,1G2:3,s:shore\\{line}" for line in STATIC),
        with_checksum("GPRMC,120000.00,A,5600.000,N,00359.000,E,0.0,,310124,,,A", lead="$"),
        with_checksum("GPZDA,120000.00,31,01,2024,00,00", lead="$"),
    ]
    seeds += [line for kind in (18, 19, 24, 27) for line in sentences(type=kind, mmsi=7)]
    # A cache of its own, so that the decoder is compiled afresh with every index checked.
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("fuzz_nmea.py"), *seeds],
        env=checked,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 1000
