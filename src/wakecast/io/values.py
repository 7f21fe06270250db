"""Columns as they came, turned into the report table."""

import polars as pl

from wakecast.core.errors import InputError
from wakecast.core.schema import COLUMNS, REQUIRED
from wakecast.io.times import to_utc

_MISSING = r"(?i)^\s*(|nan|null|none|n/?a|-)\s*$"
_POSITION_LIMITS = {"lat": 90, "lon": 180}


def to_reports(raw: pl.DataFrame) -> pl.DataFrame:
    """Give each column its type, and turn "not available" codes and unreadable cells into nulls."""
    typed = pl.DataFrame([_typed(raw[name]).alias(name) for name in COLUMNS if name in raw.columns])
    for name in (*REQUIRED, "sog", "cog"):
        if name in raw.columns:
            _refuse_unreadable(raw[name], typed[name])
    for name, limit in _POSITION_LIMITS.items():
        # One more than the limit is the code for "not available".
        degrees = typed[name].to_numpy()
        if len(beyond := degrees[abs(degrees) > limit + 1]) > typed[name].count() / 2:
            raise InputError(f"{name} holds values such as {beyond[0]:g}: it must be degrees within ±{limit}")
    reports = typed.with_columns(_available(name).cast(COLUMNS[name], strict=False) for name in typed.columns)
    return reports.filter(pl.any_horizontal(pl.col(REQUIRED).is_not_null()))


def _typed(column: pl.Series) -> pl.Series:
    if column.name == "time":
        return to_utc(column)
    if column.name == "name":
        # AIS pads names with @.
        return column.cast(pl.String).str.strip_chars(" @\0\t\xa0").replace("", None)
    if column.dtype.is_numeric():
        return (
            column
            if column.dtype.is_integer() and COLUMNS[column.name].is_integer()
            else column.cast(pl.Float64)
        )
    text = column.cast(pl.String)
    if (
        column.name == "mmsi"
        and (whole := text.cast(pl.Int64, strict=False)).null_count() == text.null_count()
    ):
        return whole
    if (
        column.name == "mmsi"
        and (rounded := text.filter(text.str.contains(r"\d[.,]\d{1,7}[eE]\+?0?8"))).len() > len(text) / 2
    ):
        raise InputError(
            f"a spreadsheet has rounded the MMSIs to values such as {rounded[0]!r}: export them as text"
        )
    numbers = text.cast(pl.Float64, strict=False)
    if (odd := (numbers.is_null() & text.is_not_null()).arg_true()).len():
        plain = (
            text[odd].str.normalize("NFKC").str.replace_all(r'[\s"]', "").str.replace("\N{MINUS SIGN}", "-")
        )
        # No other column reaches a thousand, so there a comma is a decimal one.
        plain = (
            plain.str.replace_all(r"[,.'](\d{3})", "$1")
            if column.name == "mmsi"
            else plain.str.replace(",", ".")
        )
        numbers = numbers.scatter(odd, plain.cast(pl.Float64, strict=False))
    return numbers.fill_nan(None)


def _refuse_unreadable(raw: pl.Series, typed: pl.Series) -> None:
    """A few bad cells are dropped and counted. Many mean that the column is in a form that we do not know."""
    if typed.null_count() == raw.null_count():
        return
    unread = raw.filter(typed.is_null()).drop_nulls().cast(pl.String)
    unread = unread.filter(~unread.str.contains(_MISSING))
    if len(unread) > typed.count() or len(unread) > max(typed.count() / 10, 3):
        wanted = "a time such as 2024-01-31T12:00:00" if raw.name == "time" else "a number"
        raise InputError(
            f"{raw.name} holds {len(unread):,} values such as {unread[0][:40]!r}, which is not {wanted}"
        )


def _available(name: str) -> pl.Expr:
    value = pl.col(name)
    match name:
        case "mmsi":
            return pl.when(value > 0, value % 1 == 0).then(value)
        case "lat" | "lon":
            return pl.when(value.abs() <= _POSITION_LIMITS[name]).then(value)
        case "sog":
            return _unsigned(value, wrap=102.4, limit=102.25)
        case "cog":
            return _unsigned(value, wrap=409.6, limit=359.995)
        case "heading":
            return pl.when(value.is_between(0, 360, closed="left")).then(value)
        case "length" | "width" | "vessel_type":
            return pl.when(value.is_between(0, 2000, closed="right")).then(value)
    return value


def _unsigned(value: pl.Expr, wrap: float, limit: float) -> pl.Expr:
    """Older NOAA files read AIS's unsigned fields as signed. That is undone before the code is tested."""
    value = (
        pl.when(value.is_between(-wrap / 2, 0, closed="left")).then((value + wrap).round(4)).otherwise(value)
    )
    return pl.when(value.is_between(0, limit, closed="left")).then(value)
