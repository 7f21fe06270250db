import bz2
import datetime as dt
import gzip
import io
import json
import lzma
import re
import zipfile
from compression import zstd

import geopandas
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal
from traffic import straight

import wakecast
from wakecast.core.errors import InputError, SettingError, TooLittleDataError
from wakecast.io.formats import delimited

NOAA = """\
MMSI,BaseDateTime,LAT,LON,SOG,COG,Heading,VesselName,IMO,VesselType,Length
367000001,2024-01-31T12:00:00,40.5,-74.25,10.5,90.5,91,ONE,IMO1,70,100
367000002,2024-01-31T13:01:02,41.5,179.5,0.0,10.5,511,TWO,,52,0
"""
HEADER = NOAA.splitlines()[0]
EXPECTED = pl.DataFrame(
    {
        "mmsi": [367000001, 367000002],
        "time": [
            dt.datetime(2024, 1, 31, 12, tzinfo=dt.UTC),
            dt.datetime(2024, 1, 31, 13, 1, 2, tzinfo=dt.UTC),
        ],
        "lat": [40.5, 41.5],
        "lon": [-74.25, 179.5],
        "sog": [10.5, 0.0],
        "cog": [90.5, 10.5],
        "heading": [91.0, None],
        "vessel_type": pl.Series([70, 52], dtype=pl.Int16),
        "length": [100.0, None],
        "name": ["ONE", "TWO"],
    }
)


@pytest.fixture
def read(tmp_path):
    def read(content, **filters):
        path = tmp_path / "reports [1].csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return wakecast.read(path, **filters)

    return read


def zipped(**members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name.replace("_", "."), text)
    return packed.getvalue()


def with_times(first, second):
    return NOAA.replace("2024-01-31T12:00:00", first).replace("2024-01-31T13:01:02", second)


SAME = {
    "plain": NOAA,
    "layout of 2025": "mmsi,base_date_time,longitude,latitude,"
    "sog,cog,heading,vessel_name,vessel_type,length\n"
    "367000001,2024-01-31 12:00:00,-74.25,40.5,10.5,90.5,91,ONE,70,100\n"
    "367000002,2024-01-31 13:01:02,179.5,41.5,0,10.5,,TWO,52,\n",
    "gzip": gzip.compress(NOAA.encode()),
    "bzip2": bz2.compress(NOAA.encode()),
    "xz": lzma.compress(NOAA.encode()),
    "zstd": zstd.compress(NOAA.encode()),
    "zip": zipped(README_txt="About these data", day_csv=NOAA),
    "tabs": NOAA.replace(",", "\t"),
    "decimal commas": NOAA.replace(",", ";").replace(".", ","),
    "spaces": NOAA.replace(",", ", "),
    "title": 'Harbour log, "January\n\n' + NOAA,
    "empty rows": NOAA.replace("\n", "\n\n") + ",,,,,,,,,,\n",
    "old Mac": NOAA.replace("\n", "\r"),
    "Windows": NOAA.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": NOAA.encode("utf-16"),
    "day first": with_times("31/01/2024 12:00", "31/01/2024 13:01:02"),
    "month first": with_times("1/31/2024 12:00:00 PM", "1/31/2024 1:01:02 PM"),
    "zones": with_times("2024-01-31T20:00:00+08:00", "2024-01-31T13:01:02.000Z"),
    "compact": with_times("20240131_120000", "20240131130102"),
    "Chinese dates": with_times("2024年1月31日 12:00", "2024年1月31日 13:01:02"),
    "two columns": with_times("31.01.2024,12:00", "31.01.2024,13:01:02").replace("BaseDateTime", "Date,Time"),
    "stated zone": with_times("2024-01-31 20:00", "2024-01-31 21:01:02").replace(
        "BaseDateTime", "Time (UTC+8)"
    ),
    "Chinese": NOAA.replace(
        HEADER, "MMSI,更新时间,纬度,经度,航速(节),航向,船首向,船名,IMO,船舶类型,船长"
    ).encode("gb18030"),
    "affixes": NOAA.replace(
        HEADER,
        "sourcemmsi,ais_pos_timestamp,shiplat,Longitude_degrees,"
        "SOG [kn],courseOverGround,true heading,Name,IMO,Ship type,LOA",
    ),
    "units": NOAA.replace("SOG", "SPEED_KNOTSx10").replace("10.5,90.5", "105,90.5"),
    "long names": NOAA.replace("MMSI,BaseDateTime,LAT,LON", "CRAFT_ID,dt_pos_utc,Lat_d,Lon_d"),
    "metric": NOAA.replace("SOG", "Speed (km/h)").replace("10.5,90.5", "19.446,90.5"),
    "words": NOAA.replace(",70,", ",Container Ship,").replace(",52,", ",Tug,"),
    "hemispheres": NOAA.replace("40.5", "40.5 N").replace("-74.25", "74.25°W"),
    "WKT": NOAA.replace("LAT,LON", "geometry")
    .replace("40.5,-74.25", "POINT (-74.25 40.5)")
    .replace("41.5,179.5", "POINT(179.5 41.5)"),
    "zip in gzip": gzip.compress(zipped(day_csv=NOAA)),
    "JSON lines": EXPECTED.write_ndjson() + '{"mmsi": 1, "ti',
    "JSON list": EXPECTED.write_json(),
    "epochs": with_times("1706702400", "1706706062000"),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_of_a_file_reads_the_same(read, form):
    assert_frame_equal(read(SAME[form]), EXPECTED)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("丽返丁疤" * 20, "utf-8"), ("浙普渔68888", "gbk"), ("SØNDERJYLLAND ÆRØ", "cp1252")],
)
def test_names_keep_their_letters(read, name, encoding):
    rows = "".join(f"1,2024-01-31T12:{minute:02}:00,40.5,-74.25,{name}\n" for minute in range(40))
    assert read(f"mmsi,time,lat,lon,name\n{rows}".encode(encoding))["name"].unique().to_list() == [name]


def test_json_from_python_may_hold_nan(read):
    report = '{"mmsi": 1, "time": "2024-01-31T12:00", "lat": 1, "lon": 2, "sog": %s, "name": "a \\"NaN"}'
    reports = read(f"[{report % 'NaN'}, {report % 3.5}]")
    assert reports.select("sog", "name").rows() == [(None, 'a "NaN'), (3.5, 'a "NaN')]


def test_dataframes_and_parquet_read_the_same(read):
    table = pd.read_csv(io.StringIO(NOAA), parse_dates=["BaseDateTime"])
    local = table.assign(BaseDateTime=table.BaseDateTime.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    for dataframe in (
        table,
        table.astype(object),
        local.set_index("BaseDateTime"),
        pl.from_pandas(table).lazy(),
        EXPECTED,
    ):
        assert_frame_equal(wakecast.read(dataframe), EXPECTED)
    assert_frame_equal(read(table.to_parquet()), EXPECTED)


def test_several_files_are_joined_whatever_their_columns(tmp_path):
    EXPECTED.select("mmsi", "time", "lat", "lon").write_parquet(tmp_path / "a.parquet")
    (tmp_path / "b.csv").write_text(NOAA)
    assert wakecast.read([tmp_path / "a.parquet", tmp_path / "b.csv"])["sog"].to_list() == [
        None,
        None,
        10.5,
        0,
    ]


@pytest.mark.parametrize(
    ("column", "sent", "meant"),
    [
        ("sog", 102.3, None),
        ("sog", -0.1, None),
        ("sog", -42.4, 60.0),
        ("cog", 360, None),
        ("cog", 511, None),
        ("cog", -49.6, None),
        ("cog", -60.6, 349.0),
        ("heading", 511, None),
        ("sog", float("nan"), None),
    ],
)
def test_codes(column, sent, meant):
    for precision in (pl.Float64, pl.Float32):
        found = wakecast.read(EXPECTED.with_columns(pl.lit(sent, precision).alias(column)))[column][0]
        assert found == pytest.approx(meant)


@pytest.mark.parametrize("copies", [1, 2])
def test_a_stray_quote_in_a_name_loses_no_row(read, copies):
    header, rows = NOAA.replace("ONE", 'O"NE').replace("TWO", '"T,WO"').split("\n", 1)
    assert read(f"{header}\n{rows * copies}")["name"].to_list() == ['O"NE', "T,WO"] * copies


BAD = {
    "is empty": "",
    "are no reports": NOAA.splitlines()[0],
    "no column for lat": NOAA.replace("LAT", "Breite"),
    "day-first or month-first": with_times("01/02/2024 12:00", "03/02/2024 12:00"),
    "not a time": with_times("noon", "31"),
    "rounded the MMSIs": NOAA.replace("367000001", "3.67E+08").replace("367000002", "3.67E+08"),
    "scaled coordinates.*--scale": NOAA.replace("40.5", "24300000").replace("41.5", "24900000"),
    "is not closed": NOAA.replace("ONE", '"ONE'),
    "swapped": NOAA.replace("LAT,LON", "LON,LAT").replace("-74.25", "-174.25"),
    "--columns time,mmsi": NOAA.removeprefix(HEADER),
    "name the ships' column": NOAA.replace("MMSI", "id").replace("36700000", ""),
    "has a line of": NOAA + "x" * 2**21,
    "nested more than 3": gzip.compress(gzip.compress(gzip.compress(gzip.compress(NOAA.encode())))),
    "nested more than 20": '{"a":' * 5000,
    "has no times": "!AIVDM,1,1,,A,100000@00000000000000000000p,0*17\n",
    "cut short": gzip.compress(NOAA.encode())[:-20],
    "damaged": zipped(day_csv=NOAA)[:-30],
    "holds no data file": zipped(a_pdf="", README_txt=""),
    "unpacks to more": gzip.compress(bytes(2**26 + 1)),
    "not valid JSON": '[{"mmsi": 1},]',
    "not text": bytes(range(256)) * 8,
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_files_are_refused_by_name_and_cause(read, cause):
    with pytest.raises(InputError, match=rf"^cannot read .*reports \[1\].csv: .*{cause}[^\n]*$"):
        read(BAD[cause])


@pytest.mark.parametrize(
    ("filters", "names"),
    [
        ({"bbox": "-75,40,-74,41"}, ["ONE"]),
        ({"bbox": (179, 40, -179, 42)}, ["TWO"]),
        ({"start": "2024-01-31T13:01:02"}, ["TWO"]),
        ({"end": "2024-01-31T13:01:02"}, ["ONE"]),
        ({"mmsi": 367000002}, ["TWO"]),
        ({"mmsi": ["367000001, 367000002"]}, ["ONE", "TWO"]),
    ],
)
def test_filters(read, filters, names):
    assert read(NOAA, **filters)["name"].to_list() == names


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (
            NOAA.removeprefix(HEADER),
            {"columns": "mmsi,time,lat,lon,sog,cog,heading,name,_,vessel_type,length"},
        ),
        (NOAA.replace("MMSI,BaseDateTime", "Boat,When"), {"columns": "mmsi=boat, time=When"}),
        (with_times("1/31/24 12:00:00.0", "1/31/24 13:01:02.0"), {"time_format": "%m/%d/%y %H:%M:%S.%f"}),
        (with_times("45322.5", "45322.5423842593"), {"time_format": "excel"}),
        (with_times("2024-01-31 07:00", "2024-01-31T13:01:02Z"), {"time_zone": "America/New_York"}),
        (with_times("2024-01-31 08:30", "2024-01-31 09:31:02"), {"time_zone": "-03:30"}),
        (
            NOAA.replace("40.5,-74.25", "24300000,-44550000").replace("41.5,179.5", "24900000,107700000"),
            {"scale": "position=1/600000"},
        ),
        (NOAA.encode("cp037"), {"encoding": "cp037"}),
    ],
)
def test_options_say_what_a_file_cannot(read, content, options):
    assert_frame_equal(read(content, **options), EXPECTED)


def test_the_order_of_a_date_may_be_settled_by_a_later_batch(read, monkeypatch):
    monkeypatch.setattr(delimited, "BATCH_ROWS", 1)
    days = read(with_times("01/02/2024 12:00", "13/02/2024 12:00"))["time"].dt.date()
    assert days.to_list() == [dt.date(2024, 2, 1), dt.date(2024, 2, 13)]


def test_a_bad_cell_far_down_a_file_loses_only_its_row(read):
    rows = NOAA.removeprefix(HEADER) * 20_000
    assert len(read(NOAA + rows + NOAA.removeprefix(HEADER).replace("40.5", "#REF!"))) == 40_003


def test_the_danish_layout_is_day_first_and_has_more_than_ships(read):
    header = "# Timestamp,Type of mobile,MMSI,Latitude,Longitude,Navigational status\n"
    rows = ["Class A,211,55.1,12.2,Moored", "Base Station,219,55,12,Unknown value", "Class B,212,91,181,"]
    found = read(header + "".join(f"03/04/2026 00:00:00,{row}\n" for row in rows))
    assert found.rows() == [(211, dt.datetime(2026, 4, 3, tzinfo=dt.UTC), 55.1, 12.2, 5)]


def test_a_workbook_is_read_from_the_sheet_that_has_reports(read):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        book.add_worksheet("Notes").write(0, 0, "About these data")
        EXPECTED.with_columns(pl.col("time").dt.replace_time_zone(None)).write_excel(
            book, "Reports", position="B3"
        )
    assert_frame_equal(read(content.getvalue()), EXPECTED)


def test_points_come_from_geopandas_and_geoparquet(read):
    table = EXPECTED.to_pandas()
    points = geopandas.GeoDataFrame(
        table.drop(columns=["lat", "lon"]), geometry=geopandas.points_from_xy(table.lon, table.lat, crs=4326)
    )
    assert_frame_equal(wakecast.read(points.to_crs(3857)), EXPECTED)
    assert_frame_equal(read(points.to_json(default=str)), EXPECTED)
    for encoding in ("WKB", "geoarrow"):
        content = io.BytesIO()
        points.to_parquet(content, geometry_encoding=encoding)
        assert_frame_equal(read(content.getvalue()), EXPECTED)


def test_aisstream_messages_share_their_static_data(read):
    def message(kind, number, second, **fields):
        about = {"MMSI": 7, "ShipName": "ANNA  ", "latitude": 1.5, "longitude": 2.5}
        about["time_utc"] = f"2024-07-30 06:17:{second}.375540658 +0000 UTC"
        body = {"MessageID": number, "UserID": 7, "Timestamp": 9} | fields
        return json.dumps({"Message": {kind: body}, "MessageType": kind, "MetaData": about}, indent=2)

    messages = [
        message("PositionReport", 1, 10, Sog=3.5, Cog=360, TrueHeading=511),
        message("ShipStaticData", 5, 20, Type=70, Dimension={"A": 90, "B": 10, "C": 5, "D": 6}),
        message("BaseStationReport", 4, 30),
        message("StandardClassBPositionReport", 18, 40, Sog=4),
    ]
    found = read("\n".join(messages)).select(
        "name", "sog", "cog", "vessel_type", "length", pl.col("time").dt.second()
    )
    assert found.rows() == [("ANNA", 3.5, None, None, None, 10), ("ANNA", 4, None, 70, 100, 40)]


def test_ais_catcher_messages_use_whichever_time_they_have(read):
    position = {"class": "AIS", "type": 1, "mmsi": 7, "lat": 1.5, "lon": 2.5, "rxtime": "20240131120002"}
    messages = [position | {"toa": 1706702400, "speed": 3.5}, position | {"rxuxtime": 1706702401}, position]
    found = read("".join(json.dumps(message) + "\n" for message in [*messages, position | {"type": 21}]))
    assert found.select(pl.col("time").dt.second(), "sog").rows() == [(0, 3.5), (1, None), (2, None)]


@pytest.mark.parametrize("per_knot", [1, 10, 1.852, 1852 / 3600])
def test_speeds_in_another_unit_are_noticed_from_the_positions(read, per_knot):
    track = straight(40, knots=12.0).with_columns(pl.col("sog") * per_knot)
    assert read(track.write_csv())["sog"].to_numpy() == pytest.approx(12)


def test_swapped_axes_are_noticed_from_the_courses(read):
    swapped = straight(40, course=20.0).rename({"lat": "lon", "lon": "lat"}).write_csv()
    with pytest.raises(InputError, match="seem to be swapped"):
        read(swapped)
    assert read(swapped, columns="lat=lon,lon=lat")["lon"][0] == 4


def test_folders_patterns_and_standard_input(tmp_path, monkeypatch):
    (tmp_path / "1月" / "deep").mkdir(parents=True)
    for name, text in {"a.csv": NOAA, "deep/b.CSV": NOAA, "README.txt": "hello", ".a.csv": "litter"}.items():
        (tmp_path / "1月" / name).write_text(text)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(NOAA.encode()))))
    assert [len(wakecast.read(name)) for name in (tmp_path, tmp_path / "*" / "a.*", "-")] == [4, 2, 2]


def test_ids_in_single_precision_are_refused():
    with pytest.raises(InputError, match="32-bit floats"):
        wakecast.read(EXPECTED.cast({"mmsi": pl.Float32}))


def test_ids_may_be_text(fairway, trained):
    named = fairway.with_columns(mmsi=pl.format("ship {}", "mmsi"))
    forecast = trained("routes").predict(wakecast.read(named, mmsi="ship 259,ship 9"), max_age=None)
    assert forecast["mmsi"].unique().sort().to_list() == ["ship 259", "ship 9"]
    assert wakecast.evaluate(named, "routes", horizon="10m", split="ship").summary["gain"][0] > 3


def test_wrong_filters_are_named(read):
    for wrong in (
        {"bbox": "1,2,3"},
        {"bbox": "0,50,1,40"},
        {"start": "yesterday"},
        {"scale": "sog=x"},
        {"encoding": "rot13"},
    ):
        with pytest.raises(SettingError, match=next(iter(wrong))):
            read(NOAA, **wrong)
    with pytest.raises(TooLittleDataError, match="longitude first"):
        read(NOAA, bbox="40,-75,41,-74")


@pytest.mark.parametrize("time", ["01/02/2024 12:00", "1-2-2024 12:00:00.0", "01/02/2024 12:00:00 PM"])
def test_the_suggested_time_formats_work(read, time):
    with pytest.raises(InputError) as refusal:
        read(with_times(time, time))
    formats = re.findall("'(%[^']*)'", str(refusal.value))
    times = [read(with_times(time, time), time_format=form)["time"][0] for form in formats]
    assert times == [dt.datetime(2024, 2, 1, 12, tzinfo=dt.UTC), dt.datetime(2024, 1, 2, 12, tzinfo=dt.UTC)]


def test_a_spreadsheets_count_of_days_is_refused_with_its_format(read):
    with pytest.raises(InputError, match="--time-format excel"):
        read(with_times("45322.5", "45322.6"))


def test_a_name_with_a_tilde_is_a_file_like_any_other(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wakecast.write(EXPECTED, "~old copy.csv")
    assert wakecast.read("~old copy.csv")["mmsi"].to_list() == [367000001, 367000002]


def test_an_empty_list_of_files_is_called_that():
    with pytest.raises(InputError, match="list of files is empty"):
        wakecast.read([])
