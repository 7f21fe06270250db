"""Numbers, ship ids and words, from cells as people type them."""

import re

import polars as pl

from wakecast.core.errors import InputError

_LONGEST_QUOTE = 40
_LARGEST_EXACT_FLOAT32 = 2**24
_ROUNDED_MMSI = r'^[\s"]*-?\d([.,]\d{1,6})?[eE]\+?0?[89]'
# Up to this many cells, or this many for each readable one, may be unreadable.
_FEW_CELLS = 3
_MOST_UNREADABLE_RATIO = 0.1


_MISSING = r"(?i)^\s*(|nan|null|none|n/?a|-|unknown)\s*$"
# Words for AIS codes. The first pattern that fits wins, so "Sailing Vessel" is no vessel in general.
_WORDS = {
    "vessel_type": {
        "undefined|unspecified|unknown|not available|未知": 0,
        "tanker|油|液|lng|lpg": 80,
        "passenger|ferry|客": 60,
        "tug|拖轮": 52,
        "tow|拖": 31,
        "cargo|container|bulk|carrier|reefer|货|集装箱": 70,
        "fish|trawl|渔|捕捞": 30,
        "sail|帆": 36,
        "pleasure|yacht|游艇": 37,
        "dredg|疏浚": 33,
        "diving": 34,
        "military|军": 35,
        "hsc|high speed|高速": 40,
        "pilot|引航": 50,
        r"\bsar\b|rescue|搜救": 51,
        "tender": 53,
        "pollution": 54,
        "law|执法": 55,
        r"[^\W\d]": 90,
    },
    "status": {
        "engine|发动机|机动": 0,
        "anchor|锚泊": 1,
        "not under command|失控": 2,
        "restricted|操纵": 3,
        "constrained|吃水": 4,
        "moored|系泊|靠泊": 5,
        "aground|搁浅": 6,
        "fishing|捕捞": 7,
        "sailing|帆": 8,
        "towing astern": 11,
        "pushing": 12,
        r"^(?!.*test).*(sart|\bmob\b|epirb|\b14\b)": 14,
        r"[^\W\d]": 15,
    },
}


def to_numbers(column: pl.Series) -> pl.Series:
    """The column's name says how to read cells that are no plain numbers. Unreadable ones become null."""
    if column.dtype.is_numeric():
        return column.cast(pl.Float64)
    text = column.cast(pl.String)
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return numbers
    rows = (numbers.is_null() & text.is_not_null()).arg_true()
    read = _codes_for_words if column.name in _WORDS else _typed_numbers
    return numbers.scatter(rows, read(text[rows]))


def _codes_for_words(text: pl.Series) -> pl.Series:
    words = text.unique()
    codes = pl.Series([_code(text.name, word) for word in words], dtype=pl.Float64)
    return text.replace_strict(words, codes)


def _typed_numbers(text: pl.Series) -> pl.Series:
    """Numbers as people type them: with spaces, degree signs, compass letters or decimal commas."""
    plain = text.str.normalize("NFKC").str.replace_all(r'[\s"°]', "").str.replace("\N{MINUS SIGN}", "-")
    if text.name in ("lat", "lon"):
        plain = plain.str.replace(r"^([\d.,]+)[NE]$", "$1").str.replace(r"^([\d.,]+)[SW]$", "-$1")
    elif text.name == "mmsi":
        # Only here can a comma group digits, since no other column reaches a thousand.
        plain = plain.str.replace_all(r"[,.'](\d{3})", "$1")
    return plain.str.replace(",", ".").cast(pl.Float64, strict=False)


def _code(column: str, word: str) -> float | None:
    if leading := re.match(r'[\s"]*(\d{1,4})', word):
        return float(leading[1])
    if re.match(_MISSING, word):
        return None
    return next((code for pattern, code in _WORDS[column].items() if re.search(pattern, word.lower())), None)


def to_ids(column: pl.Series) -> pl.Series:
    """Whole numbers of either sign; or text, if more than a few ids are no numbers. 0 is no id."""
    if not column.dtype.is_numeric():
        column = column.cast(pl.String)
        integers = column.cast(pl.Int64, strict=False)
        if integers.null_count() == column.null_count():
            column = integers
    if column.dtype.is_integer():
        ids = column.cast(pl.Int64, strict=False)
        if ids.null_count() > column.null_count():  # Unsigned 64-bit hashes.
            return column.cast(pl.String)
    else:
        numbers = to_numbers(column).fill_nan(None)
        if is_widespread(unreadable(column, numbers), numbers):
            text = column.str.strip_chars(' "')
            return _null_where(text, text.str.contains(_MISSING))
        _refuse_rounded(column)
        ids = _null_where(numbers, numbers % 1 != 0).cast(pl.Int64, strict=False)
    return _null_where(ids, ids == 0)


def _null_where(values: pl.Series, is_void: pl.Series) -> pl.Series:
    return values.set(is_void.fill_null(False), None) if is_void.any() else values


def _refuse_rounded(ids: pl.Series) -> None:
    """An MMSI has nine digits. A spreadsheet's exponent keeps at most seven, and so does a 32-bit float."""
    if ids.dtype == pl.Float32 and (ids.abs() > _LARGEST_EXACT_FLOAT32).any():
        raise InputError("the MMSIs are 32-bit floats, which have rounded them: keep them as integers")
    if ids.dtype.is_numeric():
        return
    text = ids.cast(pl.String).drop_nulls()
    rounded = text.filter(text.str.contains(_ROUNDED_MMSI))
    if len(rounded) > len(text) / 2:
        raise InputError(
            f"a spreadsheet has rounded the MMSIs to values such as {rounded[0]!r}: export them as text"
        )


def to_names(column: pl.Series) -> pl.Series:
    # AIS pads names with @.
    return column.cast(pl.String).str.strip_chars(" @\0\t\xa0").replace("", None)


def without_formula_guard(text: pl.Series) -> pl.Series:
    """A CSV that is safe for spreadsheets has an apostrophe before what looks like a formula."""
    return text.str.replace("^'([=+@-])", "$1")


def to_destinations(column: pl.Series) -> pl.Series:
    # Far fewer than the rows, since ships repeat themselves.
    spellings = column.cast(pl.String).drop_nulls().unique()
    text = to_names(without_formula_guard(spellings))
    text = _null_where(text, text.str.contains(_MISSING))
    if text.equals(spellings):
        return column.cast(pl.String)
    return column.cast(pl.String).replace_strict(spellings, text, default=None, return_dtype=pl.String)


def unreadable(raw: pl.Series, typed: pl.Series) -> pl.Series:
    """The cells that said something, but nothing that we understood."""
    if typed.null_count() == raw.null_count():
        return pl.Series(dtype=pl.String)
    cells = raw.filter(typed.is_null()).drop_nulls().cast(pl.String)
    return cells.filter(~cells.str.contains(_MISSING))


def is_widespread(unread: pl.Series, typed: pl.Series) -> bool:
    """A few bad cells are dropped and counted. Many mean that the column is in a form that we do not know."""
    allowed = max(typed.count() * _MOST_UNREADABLE_RATIO, _FEW_CELLS)
    return len(unread) > min(allowed, typed.count())


def quoted(cell: object) -> str:
    """A cell or a column's name, cut short for a message."""
    return repr(str(cell)[:_LONGEST_QUOTE])
