"""From the bytes of a live feed, NMEA or JSON or rubbish, to reports."""

from __future__ import annotations

import re
from collections import Counter

import polars as pl

from wakecast.io.formats.json_feed import decode_json
from wakecast.io.formats.nmea.decoder import Decoder
from wakecast.io.layout import Hints, Layout
from wakecast.io.values import Interpreter

MAX_LINE_BYTES = 2**20

_JSON_LINE = re.compile(rb"^[ \t]*\{.*\n", re.MULTILINE)


class FeedDecoder:
    def __init__(self) -> None:
        self._nmea, self._rest = Decoder(), b""
        self._layout = Layout("the feed")
        self._layout.columns = {"time": "time"}
        self._interpreter = Interpreter(self._layout, Hints(), pl.Series, trusted=True, strict=False)

    @property
    def faults(self) -> Counter[str]:
        """What gave no report so far, by reason."""
        return self._nmea.faults + self._layout.skipped

    def feed(self, piece: bytes, arrival_s: float) -> tuple[pl.DataFrame, pl.DataFrame | None]:
        """The position reports that this piece completes, and any static data."""
        text = (self._rest + piece).replace(b"\r", b"\n")
        whole = text.rfind(b"\n") + 1
        text, self._rest = text[:whole], text[whole:]
        if len(self._rest) > MAX_LINE_BYTES:
            self._rest = b""
            self._layout.skipped["endless line"] += 1
        lines = _JSON_LINE.findall(text) if b"{" in text else []
        raw = self._nmea.feed(_JSON_LINE.sub(b"", text) if lines else text, arrival_s)
        if lines:
            more = decode_json(lines, arrival_s, self._layout.skipped)
            sizes = {"length": pl.col("bow") + pl.col("stern"), "width": pl.col("port") + pl.col("starboard")}
            raw = pl.concat([raw, more.with_columns(**sizes).select(raw.columns)])
        return self._interpreter.interpret(raw)
