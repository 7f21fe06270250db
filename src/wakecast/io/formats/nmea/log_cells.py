"""Splits the lines of a log into the sentence and the cells before and after it."""

import csv
import re

import polars as pl

from wakecast.io.formats.nmea.time_columns import MOST_COLUMNS, PUNCTUATION
from wakecast.io.formats.nmea.wrapped import TAGGED_SENTENCE
from wakecast.io.layout import Hints

# Such as CET or AEST, but not GMT.
SHORT_ZONE = r"(:\d\d(?:\.\d+)?) ([A-FH-Z][A-Z]{1,2}T)\b"

_SEPARATORS = "\t;|,"
# A few lines with more cells than the rest do not add columns.
_CELL_COUNT_QUANTILE = 0.9


def split_at_sentences(lines: pl.Series) -> pl.DataFrame:
    """Each line's sentences, and the text before and after them."""
    pattern = f"^(?P<before>.*?)(?P<sentence>(?:{TAGGED_SENTENCE}[ ,]*)*{TAGGED_SENTENCE})(?P<after>.*)$"
    parts = lines.filter(~lines.str.starts_with("#")).str.extract_groups(pattern).struct.unnest()
    # The quotes round a sentence belong to neither side.
    return parts.drop_nulls().with_columns(
        pl.col("before").str.strip_chars_end(" \"'").str.strip_chars_start(" "),
        pl.col("after").str.strip_chars_start(" \"'").str.strip_chars_end(" "),
    )


def find_separator(wrappings: pl.DataFrame) -> str:
    """What stands next to most sentences. A logger's line is taken as words."""

    def uses(separator: str) -> int:
        is_next = wrappings["before"].str.ends_with(separator) | wrappings["after"].str.starts_with(separator)
        return int(is_next.sum())

    commonest = max(_SEPARATORS, key=uses)
    return commonest if uses(commonest) > len(wrappings) / 2 else " "


def _split(side: str, separator: str) -> pl.Expr:
    """The cells before or after the sentence. A separator within quotes separates nothing."""
    if separator == " ":
        return pl.col(side).str.extract_all(r"\S+")
    mark = re.escape(separator) if separator == "|" else separator
    cell = f'(?: *"[^"]*")?[^{mark}]*'
    return pl.col(side).str.extract_all(cell + mark if side == "before" else mark + cell)


def cell_places(wrappings: pl.DataFrame, separator: str) -> list[int]:
    """The cells before the sentence count from the line's start, and those after it back from its end."""

    def usual_count(side: str) -> int:
        counts = wrappings.select(_split(side, separator).list.len()).to_series()
        return min(int(counts.quantile(_CELL_COUNT_QUANTILE, "higher") or 0), MOST_COLUMNS)

    return [*range(usual_count("before")), *range(-usual_count("after"), 0)]


def cells_at(wrappings: pl.DataFrame, separator: str, places: list[int]) -> pl.DataFrame:
    """The sentences, and a column named by each place."""
    # A word keeps its punctuation, which may be part of a time.
    padding = " " if separator == " " else PUNCTUATION + separator
    cells = {
        str(place): _split("after" if place < 0 else "before", separator)
        .list.get(place, null_on_oob=True)
        .str.strip_chars(padding)
        .str.replace(SHORT_ZONE, "$1")
        .str.replace(r"(:\d\d),(\d)", "$1.$2")
        .replace("", None)
        for place in places
    }
    return wrappings.select("sentence", **cells)


def cell_names(places: list[int], above: list[str], separator: str, hints: Hints) -> dict[str, str]:
    """Each cell's name, from the columns given in order or from a header above the first sentence."""
    if hints.in_order:
        headers = [list(hints.in_order)]
    else:
        rows = (next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in above)
        headers = [row for row in rows if row and not re.search(r"[!$\\]|^\W*\d", separator.join(row))]
    fitting = [header for header in headers if len(header) == len(places) + 1]
    return {str(place): fitting[-1][place].strip() for place in places} if fitting else {}
