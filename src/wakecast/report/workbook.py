"""Writes tables as an Excel workbook that is ready to read, sort and filter."""

import datetime as dt
import functools
import logging
import re
from collections.abc import Callable
from typing import IO, Any, NamedTuple

import polars as pl
import shapely
import xlsxwriter

import wakecast
from wakecast.core.errors import OutputError
from wakecast.core.zones import spell_offset
from wakecast.io.files.scratch import scratch_folder
from wakecast.io.files.spreadsheets import AUTHOR, meaningful_digits
from wakecast.io.interpret.own_output import own_output_kind
from wakecast.report.contents import Book
from wakecast.report.geometry import GEOMETRY, has_positions, has_shapes, shapes_of

log = logging.getLogger(__name__)

# Excel's limits. One more row is the header.
MAX_ROWS = 1_048_575
_MAX_COLUMNS = 16_384
_MAX_CELL_CHARACTERS = 32_767
_MAX_EXACT_INTEGER = 10**15 - 1

_DAY_OF_1970 = 25_569
_US_PER_DAY = 86_400e6
_TIME_FORMAT = "yyyy-mm-dd hh:mm:ss"
_TEXT_FORMAT = "@"
# LibreOffice shows 1 and 0 without it.
_BOOLEAN_FORMAT = '"TRUE";"TRUE";"FALSE"'
# For fractions, by the column's name. The first that fits is used.
_NUMBER_FORMATS = {
    r"(.*_)?(lat|lon)": "0.00000",
    r"(.*_)?(probability|coverage|share)|off_water|(.*_)?(answered|happened)|said|low|high": "0.0%",
    r"(.*_)?(cog|heading)|.*_deg|(length|width)(_[ab])?": "0",
    r".*_[ms]": "#,##0",
    r"(.*_)?sog|.*_(kn|h|min)|draught|severity": "0.0",
    r"gain.*|(.*_)?precision|miscalibration|.*_(km2|skill)": "#,##0.00",
}
_HEADER_STYLE = {"bold": True, "bg_color": "#DDE7F0", "bottom": 1}
# The indents keep text clear of the figure to its left, and a header clear of its filter button.
_TEXT_STYLE = {"align": "left", "indent": 1}
_FIGURE_HEADER_STYLE = {"align": "right", "indent": 2}
_NUMBER_WIDTH = 12
_FILTER_BUTTON_WIDTH = 5
_MAX_WIDTH = 100
_WIDE_CHARACTER = r"[\p{Han}\p{Hangul}\p{Hiragana}\p{Katakana}\uFF01-\uFF60]"
_ROWS_AT_ONCE = 10_000
_SLOW_ROWS = 100_000


class _Column(NamedTuple):
    values: pl.Series  # text, numbers or booleans
    formats: pl.Series  # Excel's number format for each value
    width: int


def write_workbook(book: Book, zone: dt.tzinfo, file: IO[bytes]) -> None:
    """Times are shown in `zone`. A last sheet says where the tables came from."""
    for table in book.sheets.values():
        _require_room(table)
        if len(table) > _SLOW_ROWS:
            log.info("Writing %s rows for Excel. The other formats are much faster.", f"{len(table):,}")
    sheets = {title: _columns(_without_shapes(table), zone) for title, table in book.sheets.items()}
    # Rows go to scratch files one by one, so a full sheet needs little memory.
    with scratch_folder(None) as folder:
        workbook = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": folder})
        workbook.set_properties({"author": AUTHOR})
        style = functools.cache(functools.partial(_add_style, workbook))
        for title, columns in sheets.items():
            sheet = workbook.add_worksheet(title)
            _write_header(sheet, columns, style)
            _write_rows(sheet, columns, style)
        facts = book.facts | {"times": str(zone), "made by": f"wakecast {wakecast.__version__}"}
        _write_facts(workbook, facts)
        workbook.close()


def _add_style(workbook: Any, number_format: str, is_header: bool = False) -> Any:
    is_text = number_format == _TEXT_FORMAT
    if is_header:
        return workbook.add_format(_HEADER_STYLE | (_TEXT_STYLE if is_text else _FIGURE_HEADER_STYLE))
    return workbook.add_format({"num_format": number_format} | (_TEXT_STYLE if is_text else {}))


def require_rows_fit(row_count: int) -> None:
    if row_count > MAX_ROWS:
        raise OutputError(
            f"an Excel sheet holds up to {MAX_ROWS:,} rows, and this table has {row_count:,}: "
            "pick fewer ships or times, or write .csv or .parquet"
        )


def _require_room(table: pl.DataFrame) -> None:
    require_rows_fit(len(table))
    if table.width > _MAX_COLUMNS:
        raise OutputError(f"an Excel sheet holds up to {_MAX_COLUMNS:,} columns, not {table.width:,}")


def _without_shapes(table: pl.DataFrame) -> pl.DataFrame:
    """Nobody reads a polygon in a cell, so a point inside it stands for it."""
    if not has_shapes(table):
        return table
    if not has_positions(table):
        inside = shapely.point_on_surface(shapes_of(table))
        inside[shapely.is_empty(inside)] = None
        table = table.with_columns(lat=shapely.get_y(inside), lon=shapely.get_x(inside))
    return table.drop(GEOMETRY)


def _columns(table: pl.DataFrame, zone: dt.tzinfo) -> dict[str, _Column]:
    # Reports can be read again, and a reader takes a cell's time for UTC.
    may_be_reports = zone != dt.UTC and not own_output_kind(table.columns)
    columns = {}
    for values in meaningful_digits(table):
        if may_be_reports and _has_zone(values):
            columns[values.name] = _column(values, dt.UTC)
            columns[f"local_{values.name}"] = _column(values, zone)
        else:
            columns[values.name] = _column(values, zone)
    return columns


def _has_zone(values: pl.Series) -> bool:
    return isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone is not None


def _column(values: pl.Series, zone: dt.tzinfo) -> _Column:
    def uniform(cells: pl.Series, number_format: str, width: int = _NUMBER_WIDTH) -> _Column:
        return _Column(cells, pl.repeat(number_format, len(cells), dtype=pl.String, eager=True), width)

    dtype = values.dtype
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        raise OutputError(f"cannot write this table as .xlsx: a cell cannot hold the column {values.name}")
    if _has_zone(values):
        return _zoned_times(values, zone)
    if dtype == pl.Datetime:
        return uniform(_days(values), _TIME_FORMAT, len(_TIME_FORMAT) + _FILTER_BUTTON_WIDTH)
    if dtype == pl.Date:
        return uniform(_days(values), "yyyy-mm-dd")
    if dtype == pl.Duration:
        return uniform(values.dt.total_microseconds() / _US_PER_DAY, "[h]:mm:ss")
    if dtype == pl.Boolean:
        return uniform(values, _BOOLEAN_FORMAT)
    # Excel would round a longer id, and "General" would show an MMSI as 3.67E+08.
    if dtype.is_integer() and (values.cast(pl.Float64).abs() <= _MAX_EXACT_INTEGER).all():
        return uniform(values, "0")
    if dtype.is_float() or dtype.is_decimal():
        numbers = values.cast(pl.Float64)
        return uniform(numbers.set(~numbers.is_finite(), None), _number_format(values.name))
    texts = values.cast(pl.String)
    if (texts.str.len_chars() > _MAX_CELL_CHARACTERS).any():
        raise OutputError(f"an Excel cell holds up to {_MAX_CELL_CHARACTERS:,} characters: see {values.name}")
    return uniform(texts, _TEXT_FORMAT, _text_width(texts))


def _zoned_times(times: pl.Series, zone: dt.tzinfo) -> _Column:
    """Excel has no zones. Each cell's format shows its offset, which changes with daylight saving."""
    utc = times.dt.convert_time_zone("UTC")
    if isinstance(zone, dt.timezone):
        local = utc.dt.replace_time_zone(None) + zone.utcoffset(None)
    else:
        local = utc.dt.convert_time_zone(str(zone)).dt.replace_time_zone(None)
    offset_s = (local - utc.dt.replace_time_zone(None)).dt.total_seconds().fill_null(0)
    formats = {
        seconds: f'{_TIME_FORMAT} "{spell_offset(dt.timedelta(seconds=seconds))}"'
        for seconds in offset_s.unique()
    }
    # Excel shows ### for a time that does not fit.
    width = max(map(len, formats.values()), default=0) + 1
    return _Column(_days(local), offset_s.replace_strict(formats, return_dtype=pl.String), width)


def _days(times: pl.Series) -> pl.Series:
    return times.dt.epoch("us") / _US_PER_DAY + _DAY_OF_1970


def _number_format(name: str) -> str:
    return next((form for names, form in _NUMBER_FORMATS.items() if re.fullmatch(names, name)), "General")


def _text_width(texts: pl.Series) -> int:
    """Capitals, which most ships' names are in, are wider than the digits that Excel counts in."""
    distinct = texts.drop_nulls().unique()
    widths = distinct.str.len_chars() + distinct.str.count_matches(_WIDE_CHARACTER)
    widths += distinct.str.count_matches(r"\p{Lu}") // 3
    return min(int(widths.to_numpy().max(initial=0)) + 3, _MAX_WIDTH)


def _write_header(sheet: Any, columns: dict[str, _Column], style: Callable[..., Any]) -> None:
    for number, (name, column) in enumerate(columns.items()):
        sheet.set_column(number, number, max(column.width, len(name) + _FILTER_BUTTON_WIDTH))
        like = _TEXT_FORMAT if column.values.dtype == pl.String else "General"
        _write_text(sheet, 0, number, name, style(like, is_header=True))
    if columns:
        row_count = len(next(iter(columns.values())).values)
        sheet.autofilter(0, 0, row_count, len(columns) - 1)
        sheet.freeze_panes(1, 2 if list(columns)[:2] == ["mmsi", "name"] else 0)
        # An id that looks like a number is text on purpose.
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.repeat_rows(0)


def _write_rows(sheet: Any, columns: dict[str, _Column], style: Callable[[str], Any]) -> None:
    """Each cell is written as its column's type. The library's own `write` takes some text for formulas."""
    by_type = {pl.String(): functools.partial(_write_text, sheet), pl.Boolean(): sheet.write_boolean}
    writers = [by_type.get(column.values.dtype, sheet.write_number) for column in columns.values()]
    values = pl.DataFrame({name: column.values for name, column in columns.items()})
    formats = pl.DataFrame({name: column.formats for name, column in columns.items()})
    rows = zip(values.iter_rows(buffer_size=_ROWS_AT_ONCE), formats.iter_rows(), strict=True)
    for row, (cells, cell_formats) in enumerate(rows, start=1):
        for number, cell in enumerate(cells):
            if cell is not None:
                writers[number](row, number, cell, style(cell_formats[number]))


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would copy this into the sheet as XML. In pieces, it is escaped.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
    else:
        sheet.write_string(row, column, text, style)


def _write_facts(workbook: Any, facts: dict[str, str]) -> None:
    sheet = workbook.add_worksheet("About")
    sheet.fit_to_pages(1, 0)
    topic_style = workbook.add_format({"bold": True, "valign": "top"})
    fact_style = workbook.add_format({"text_wrap": True, "valign": "top"})
    sheet.set_column(0, 0, max(map(len, facts)) + 2)
    sheet.set_column(1, 1, _MAX_WIDTH)
    for row, topic in enumerate(filter(facts.get, facts)):
        _write_text(sheet, row, 0, topic, topic_style)
        _write_text(sheet, row, 1, facts[topic], fact_style)
