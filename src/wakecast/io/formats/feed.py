"""From the bytes of a live feed, NMEA or JSON or neither, to reports."""

import re
from collections import Counter

import polars as pl

from wakecast.core.errors import InputError
from wakecast.core.schema import TIME
from wakecast.io.formats.nmea.decoder import Decoder
from wakecast.io.formats.nmea.payload import FIELDS, STATIC_FIELDS, TEXT_FIELDS
from wakecast.io.formats.records.decoder import JsonDecoder
from wakecast.io.formats.records.rows import nulls
from wakecast.io.formats.records.syntax import MALFORMED
from wakecast.io.formats.text import split_lines
from wakecast.io.interpret.conversion import Interpreter
from wakecast.io.interpret.geometry import to_points
from wakecast.io.layout import Hints, Layout

MAX_LINE_BYTES = 2**20

# A decoded JSON record does not say that it is own ship's, but the sentence that it quotes does.
_QUOTED_OWN_SENTENCE = re.compile(rb'![A-Z]{2}VDO,[^"]*')
# A logger's time in brackets is no list.
_JSON_LINE = re.compile(rb"^[ \t]*(?:\[[ \t]*)?\{.*\n", re.MULTILINE)
# As in decoded sentences, where the ETA is still a packed number.
_SCHEMA = pl.Schema(
    dict.fromkeys(FIELDS + STATIC_FIELDS, pl.Float64())
    | dict.fromkeys(TEXT_FIELDS, pl.String())
    | {"message": pl.Int64(), "mmsi": pl.Int64(), "time": TIME}
)
_POSITION_MESSAGE = 1
# What a sentence could hold.
_LONGEST_TEXT = 40
_MMSI_LIMIT = 2**30


class FeedDecoder:
    def __init__(self) -> None:
        self._rest = b""
        self._layout = Layout("the feed")
        self._layout.columns = {"time": "time"}
        self._nmea = Decoder()
        self._quoted_nmea = Decoder()
        self._json = JsonDecoder(Hints(), self._layout, lambda: pl.Series(dtype=pl.String), live=True)
        self._interpreter = Interpreter(
            self._layout, Hints(), all_times=pl.Series, trusted=True, strict=False
        )

    @property
    def faults(self) -> Counter[str]:
        """What gave no report so far, by reason."""
        return self._nmea.faults + self._json.sentence_faults + self._layout.skipped

    @property
    def own_ships(self) -> set[int]:
        """The senders of `!AIVDO` sentences so far."""
        return self._layout.own_ships

    def take_beacons(self) -> list[pl.DataFrame]:
        """The reports of distress beacons that `feed` has set aside since the last call."""
        beacons = self._layout.beacons
        self._layout.beacons = []
        return beacons

    def feed(self, piece: bytes, arrival_s: float) -> tuple[pl.DataFrame, pl.DataFrame | None]:
        """The position reports that this piece completes, and any static data."""
        text = self._whole_lines(piece)
        json_lines = b"".join(_JSON_LINE.findall(text)) if b"{" in text else b""
        tables = []
        if len(json_lines) < len(text):
            tables.append(self._nmea.feed(_JSON_LINE.sub(b"", text) if json_lines else text, arrival_s))
        if json_lines:
            tables += map(self._as_messages, self._json.feed(split_lines(json_lines), arrival_s))
        if own_sentences := _QUOTED_OWN_SENTENCE.findall(json_lines):
            self._quoted_nmea.feed(b"\n".join([*own_sentences, b""]))
        if not tables:
            return self._interpreter.interpret(_SCHEMA.to_frame())
        self._layout.own_ships |= self._nmea.own_ships | self._quoted_nmea.own_ships
        return self._interpreter.interpret(pl.concat(tables, how="diagonal_relaxed"))

    def _whole_lines(self, piece: bytes) -> bytes:
        text = (self._rest + piece).replace(b"\r", b"\n")
        whole = text.rfind(b"\n") + 1
        self._rest = text[whole:]
        if len(self._rest) > MAX_LINE_BYTES:
            self._rest = b""
            self._layout.skipped["endless line"] += 1
        return text[:whole]

    def _as_messages(self, records: pl.DataFrame) -> pl.DataFrame:
        """With the columns of decoded sentences, whichever keys the records had."""
        columns = records.to_dict()
        if "geometry" in columns:
            columns["lon"], columns["lat"] = _points(columns.pop("geometry"))
        for name in columns.keys() & TEXT_FIELDS:
            columns[name] = columns[name].cast(pl.String).str.head(_LONGEST_TEXT)
        for name, dtype in _SCHEMA.items():
            if name not in columns:
                columns[name] = nulls(len(records), dtype)
        columns["mmsi"] = columns["mmsi"].cast(pl.Int64, strict=False)
        if columns["message"].has_nulls():
            columns["message"] = columns["message"].fill_null(_POSITION_MESSAGE)
        messages = pl.DataFrame(columns)

        ids = columns["mmsi"].to_numpy()
        is_sound = (ids >= 0) & (ids < _MMSI_LIMIT)
        if is_sound.all():
            return messages
        self._layout.skipped[MALFORMED] += int((~is_sound).sum())
        return messages.filter(is_sound)


def _points(geometry: pl.Series) -> tuple[pl.Series, pl.Series]:
    try:
        return to_points(geometry.cast(pl.String))
    except InputError:
        return nulls(len(geometry), pl.Float64), nulls(len(geometry), pl.Float64)
