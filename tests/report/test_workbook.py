"""Workbooks are read here as the XML that Excel gets, so that cell types and formats can be seen."""

import datetime as dt
import zipfile
from typing import NamedTuple
from xml.etree import ElementTree

import polars as pl
import pytest
import shapely
import xlsxwriter
from polars.testing import assert_frame_equal
from traffic import straight

import wakecast
from wakecast.core.errors import OutputError
from wakecast.report.workbook import MAX_ROWS

MMSI = 367_000_190


class Cell(NamedTuple):
    kind: str
    text: str
    number_format: str


def first_sheet(path):
    """Each column's cells, by its header."""
    with zipfile.ZipFile(path) as book:
        sheet = ElementTree.fromstring(book.read("xl/worksheets/sheet1.xml"))
        styles = ElementTree.fromstring(book.read("xl/styles.xml"))
    assert sheet.find(".//{*}f") is None
    assert sheet.find(".//{*}hyperlink") is None
    codes = {"0": "General", "1": "0", "49": "@"}
    codes |= {entry.get("numFmtId"): entry.get("formatCode") for entry in styles.iterfind(".//{*}numFmt")}
    formats = [codes.get(style.get("numFmtId")) for style in styles.find("{*}cellXfs")]
    columns = {}
    for cell in sheet.iterfind(".//{*}c"):
        found = Cell(cell.get("t", "n"), "".join(cell.itertext()), formats[int(cell.get("s", 0))])
        columns.setdefault(cell.get("r").rstrip("0123456789"), []).append(found)
    return {header.text: cells for header, *cells in columns.values()}


@pytest.fixture(scope="module")
def prediction():
    ship = straight(3, mmsi=MMSI, name="中远海运", vessel_type=70, length=366.0)
    return wakecast.forecast(ship, "dead-reckoning", horizon="5m")


def test_a_forecast_has_its_ships_names_and_types(prediction, tmp_path):
    wakecast.write(prediction, tmp_path / "a.xlsx")
    sheets = pl.read_excel(tmp_path / "a.xlsx", sheet_id=0)
    assert list(sheets) == ["Forecasts", "Ships", "About"]
    steps = sheets["Forecasts"]
    assert steps.row(0)[:3] == (MMSI, "中远海运", "cargo")
    assert steps["lat"].to_list() == pytest.approx(prediction.table["lat"].to_list(), abs=1e-6)
    assert sheets["Ships"]["name", "length", "lat"].rows() == [("中远海运", 366, steps["lat"][-1])]
    assert first_sheet(tmp_path / "a.xlsx")["mmsi"][0] == Cell("n", str(MMSI), "0")


def test_text_stays_text(tmp_path):
    names = ["=1+1", "{=1+1}", "+1", "@a", "007", "1E5", "1-2", "TRUE", "http://a.example", "<r><b/>&</r>"]
    wakecast.write(pl.DataFrame({"=name": names, "id": 2**60}), tmp_path / "a.xlsx")
    columns = first_sheet(tmp_path / "a.xlsx")
    assert columns["=name"] == [Cell("inlineStr", name, "@") for name in names]
    assert columns["id"][0].text == str(2**60)


def test_odd_values_are_written(tmp_path):
    table = pl.DataFrame(
        {
            "name": ["a\x1bb", None],
            "value": [float("inf"), 0.5],
            "stopped": [True, None],
            "day": [dt.date(2024, 3, 1), None],
            "nothing": None,
            "geometry": [shapely.box(4, 50, 6, 52).wkb, None],
        }
    )
    wakecast.write(table, tmp_path / "a.xlsx")
    written = pl.read_excel(tmp_path / "a.xlsx", drop_empty_cols=False)
    assert written.drop("name").rows() == [
        (None, True, dt.date(2024, 3, 1), None, 51, 5),
        (0.5, None, None, None, None, None),
    ]


@pytest.mark.parametrize(
    ("zone", "hours", "offsets"),
    [
        (None, [5, 6], ["UTC", "UTC"]),
        ("+05:30", [10, 11], ["UTC+5:30", "UTC+5:30"]),
        ("America/New_York", [1, 1], ["UTC-4", "UTC-5"]),
    ],
)
def test_each_time_shows_its_offset(tmp_path, zone, hours, offsets):
    """These are the two hours around the end of daylight saving."""
    opened = [dt.datetime(2024, 11, 3, hour, 15, tzinfo=dt.UTC) for hour in (5, 6)]
    alerts = pl.DataFrame({"opened": opened, "closed": opened, "reason": "a"})
    wakecast.write(alerts, tmp_path / "a.xlsx", local_time=zone)
    assert pl.read_excel(tmp_path / "a.xlsx")["opened"].dt.hour().to_list() == hours
    formats = [cell.number_format for cell in first_sheet(tmp_path / "a.xlsx")["opened"]]
    assert formats == [f'yyyy-mm-dd hh:mm:ss "{offset}"' for offset in offsets]


def test_reports_with_local_times_are_read_back_unchanged_and_kept(prediction, tmp_path):
    path = tmp_path / "a.xlsx"
    wakecast.write(straight(9), path, local_time="Asia/Shanghai")
    assert pl.read_excel(path)["local_time"][0].hour == 8
    assert_frame_equal(wakecast.read(path), straight(9), abs_tol=1e-6)
    with pytest.raises(OutputError, match="holds reports"):
        wakecast.write(prediction, path)


@pytest.mark.parametrize(("author", "with_reports"), [("wakecast", True), ("an office", False)])
def test_a_workbook_with_added_reports_or_from_elsewhere_is_kept(prediction, tmp_path, author, with_reports):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"remove_timezone": True}) as book:
        book.set_properties({"author": author})
        prediction.table.write_excel(book)
        if with_reports:
            straight(9).write_excel(book)
    with pytest.raises(OutputError, match="will not write over"):
        wakecast.write(prediction, tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pl.select(a=pl.int_range(MAX_ROWS + 1)), "up to 1,048,575 rows, and this table has 1,048,576"),
        (pl.DataFrame({"a": ["a" * 40_000]}), "up to 32,767 characters"),
        (pl.DataFrame({"a": [[1, 2]]}), "cannot hold the column a"),
    ],
)
def test_what_excel_cannot_hold_gets_one_line(table, message, tmp_path):
    with pytest.raises(OutputError, match=message):
        wakecast.write(table, tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())
