"""Sentences for tests, encoded by pyais."""

import functools
import operator

import polars as pl
import pyais

from wakecast.io.formats.nmea.decoder import Decoder

NOON_S = 1_706_702_400  # 2024-01-31T12:00


def with_checksum(text, lead="!"):
    return f"{lead}{text}*{functools.reduce(operator.xor, text.encode()):02X}"


def sentences(**fields):
    return pyais.encode_dict(fields, talker_id="AI", sentence_type="VDM")


def tag(text):
    return with_checksum(text, lead="\\") + "\\"


def decode(*lines, arrival_s=float("nan")):
    decoder = Decoder()
    return pl.concat([decoder.feed("\r\n".join(lines).encode(), arrival_s), decoder.close()]), decoder.faults


[POSITION] = sentences(type=1, mmsi=7, lat=50.5, lon=-4.25, speed=12.3, course=45.6, heading=44)
STATIC = sentences(
    type=5, mmsi=7, shipname="ANNA B", ship_type=70, to_bow=90, to_stern=10, to_port=5, to_starboard=6
)
