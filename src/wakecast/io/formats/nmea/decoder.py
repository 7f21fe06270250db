"""One decoder for files and live feeds: bytes in, in pieces of any size, and raw tables out."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats, Ints
from wakecast.core.errors import InputError
from wakecast.core.schema import STATIC, TIME, VOYAGE
from wakecast.io.formats.nmea.payload import FIELDS, STATIC_FIELDS, TEXT_FIELDS, TEXT_LENGTH
from wakecast.io.formats.nmea.sentences import FAULTS, LOST_FRAGMENT, MAX_LINE, State, decode_lines
from wakecast.io.formats.raw import RawTable
from wakecast.io.interpret.codes import STATIC_MESSAGES
from wakecast.io.interpret.stations import is_ship_mmsi
from wakecast.io.layout import Layout

_MICROSECONDS_PER_S = 1e6
_BLOCK_BYTES = 2**27
# No line that ends a message is shorter, so this bounds the number of messages in a block.
_MIN_LINE = len("!AIVDM,2,2,,,,*00")


class Decoder:
    def __init__(self) -> None:
        self.state = State.new()
        self.rest = b""
        self.own_ships: set[int] = set()  # the senders of `!AIVDO` sentences

    @property
    def faults(self) -> Counter[str]:
        """What gave no report so far, by reason."""
        return +Counter(dict(zip(FAULTS, self.state.faults.tolist(), strict=True)))

    def feed(self, piece: bytes, arrival_s: float = np.nan) -> pl.DataFrame:
        """The messages that this piece completes: positions, then static data as message 5 or 24.

        A message with no time stamp of its own gets `arrival_s`.
        """
        text = self.rest + piece
        lines_end = max(text.rfind(b"\n"), text.rfind(b"\r", -MAX_LINE)) + 1
        self.rest = text[lines_end : lines_end + MAX_LINE + 1]
        lines = np.frombuffer(text, np.uint8, lines_end)

        most_messages = lines_end // _MIN_LINE + 1
        positions = np.empty((len(FIELDS), most_messages))
        is_own = np.empty(most_messages, bool)
        statics = np.empty((len(STATIC_FIELDS), most_messages))
        texts = np.empty((len(TEXT_FIELDS), most_messages, TEXT_LENGTH), np.uint8)
        position_count, static_count = decode_lines(
            lines, self.state, float(arrival_s), positions, is_own, statics, texts
        )
        senders = positions[FIELDS.index("mmsi"), np.flatnonzero(is_own[:position_count])].astype(np.int64)
        self.own_ships.update(senders[is_ship_mmsi(senders)].tolist())

        position_rows = _as_table(FIELDS, positions[:, :position_count])
        static_rows = _as_table(STATIC_FIELDS, statics[:, :static_count])
        static_rows = static_rows.with_columns(
            _as_text(text[:static_count]).alias(name) for name, text in zip(TEXT_FIELDS, texts, strict=True)
        )
        time_us = (pl.col("time") * _MICROSECONDS_PER_S).round().cast(pl.Int64)
        messages = pl.concat([position_rows, static_rows], how="diagonal")
        return messages.with_columns(pl.col("message", "mmsi").cast(pl.Int64), time_us.cast(TIME))

    def close(self) -> pl.DataFrame:
        """The last line, if no line end followed it."""
        last = self.feed(b"\n")
        self.state.faults[LOST_FRAGMENT] += self.state.unfinished()
        return last


def _as_table(fields: tuple[str, ...], values: Floats) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(fields, values, strict=True)), nan_to_null=True)


def _as_text(letters: Ints) -> pl.Series:
    """A text ends at its first @, whatever follows."""
    padded = pl.Series(letters.view(f"S{TEXT_LENGTH}")[:, 0], dtype=pl.Binary).cast(pl.String)
    return padded.str.replace("@.*", "")


def read_nmea(path: Path, layout: Layout) -> RawTable:
    """A log that the decoder can time by itself."""

    def blocks() -> Iterator[bytes]:
        with path.open("rb") as file:
            while block := file.read(_BLOCK_BYTES):
                yield block

    layout.format = "NMEA 0183"
    return decoded(blocks(), layout)


def decoded(blocks: Iterable[bytes], layout: Layout) -> RawTable:
    layout.columns = {name: name for name in (*FIELDS, *STATIC, *VOYAGE)}

    def batches() -> Iterator[pl.DataFrame]:
        decoder = Decoder()
        messages = 0
        stamped = 0
        for batch in _all_messages(decoder, blocks):
            times = batch["time"].filter(~batch["message"].is_in(STATIC_MESSAGES))
            messages += len(times)
            stamped += times.count()
            layout.own_ships |= decoder.own_ships
            yield batch
        layout.skipped += decoder.faults
        if messages and not stamped:
            raise InputError(
                "it has no times, and NMEA sentences hold no date: log them with tag blocks or time stamps, "
                "or give --time-format for the stamps that it has"
            )

    return RawTable(batches(), pl.LazyFrame, trusted=True)


def _all_messages(decoder: Decoder, blocks: Iterable[bytes]) -> Iterator[pl.DataFrame]:
    """A batch for each block. The last batch includes a last line that has no end."""
    held: list[pl.DataFrame] = []
    for block in blocks:
        yield from held
        held = [decoder.feed(block)]
    yield pl.concat([*held, decoder.close()])
