"""One decoder for files and live feeds: bytes in, in pieces of any size, and raw tables out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from wakecast.core.errors import InputError
from wakecast.core.schema import STATIC, TIME
from wakecast.io.formats.nmea.payload import FIELDS, NAME_LENGTH, STATIC_FIELDS
from wakecast.io.formats.nmea.sentences import FAULTS, LOST_FRAGMENT, MAX_LINE, State, decode_lines
from wakecast.io.formats.raw import RawTable
from wakecast.io.layout import Layout

_BLOCK_BYTES = 2**27
# No line that ends a message is shorter, so this bounds the number of messages in a block.
_MIN_LINE = 17


class Decoder:
    def __init__(self) -> None:
        self.state, self.rest = State.new(), b""

    @property
    def faults(self) -> Counter[str]:
        """What gave no report so far, by reason."""
        return +Counter(dict(zip(FAULTS, self.state.faults.tolist(), strict=True)))

    def feed(self, piece: bytes, arrival_s: float = np.nan) -> pl.DataFrame:
        """The messages that this piece completes: positions, then static data as message 5.

        A message with no time stamp of its own gets `arrival_s`.
        """
        text = self.rest + piece
        whole = max(text.rfind(b"\n"), text.rfind(b"\r", -MAX_LINE)) + 1
        self.rest, most = text[whole : whole + MAX_LINE + 1], whole // _MIN_LINE + 1
        positions, statics = np.empty((len(FIELDS), most)), np.empty((len(STATIC_FIELDS), most))
        names = np.empty((most, NAME_LENGTH), np.uint8)
        count, static_count = decode_lines(
            np.frombuffer(text, np.uint8, whole), self.state, arrival_s, positions, statics, names
        )

        moving = pl.DataFrame(dict(zip(FIELDS, positions[:, :count], strict=True)), nan_to_null=True)
        static = pl.DataFrame(
            dict(zip(STATIC_FIELDS, statics[:, :static_count], strict=True)), nan_to_null=True
        )
        spelled = pl.Series(names[:static_count].view(f"S{NAME_LENGTH}")[:, 0], dtype=pl.Binary).cast(
            pl.String
        )
        # A name ends at its first @, whatever follows.
        static = static.with_columns(message=5.0, name=spelled.str.replace("@.*", ""))
        return pl.concat([moving, static], how="diagonal").with_columns(
            pl.col("message", "mmsi").cast(pl.Int64), (pl.col("time") * 1e6).round().cast(pl.Int64).cast(TIME)
        )

    def close(self) -> pl.DataFrame:
        """The last line, if no line end followed it."""
        last = self.feed(b"\n")
        self.state.faults[LOST_FRAGMENT] += self.state.unfinished()
        return last


def read_nmea(path: Path, layout: Layout) -> RawTable:
    layout.format = "NMEA 0183"
    layout.columns = {name: name for name in (*FIELDS, *STATIC)}

    def batches() -> Iterator[pl.DataFrame]:
        decoder, messages, stamped = Decoder(), 0, 0
        with path.open("rb") as file:
            while block := file.read(_BLOCK_BYTES):
                batch = decoder.feed(block)
                batch = batch if file.peek(1) else pl.concat([batch, decoder.close()])
                times = batch["time"].filter(batch["message"] != 5)
                messages, stamped = messages + len(times), stamped + times.count()
                yield batch
        layout.skipped += decoder.faults
        if messages and not stamped:
            raise InputError(
                "it has no times, and NMEA sentences hold no date: log them with tag blocks or time stamps"
            )

    return RawTable(batches(), pl.LazyFrame, trusted=True)
