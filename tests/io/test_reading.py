import bz2
import datetime as dt
import gzip
import io
import lzma
import zipfile

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import wakecast
from wakecast.core.errors import InputError, SettingError, TooLittleDataError
from wakecast.io.unpacking import zstd

NOAA = """\
MMSI,BaseDateTime,LAT,LON,SOG,COG,Heading,VesselName,IMO,VesselType,Length
367000001,2024-01-31T12:00:00,40.5,-74.25,10.5,90.5,91,ONE,IMO1,70,100
367000002,2024-01-31T13:01:02,41.5,179.5,0.0,10.5,511,TWO,,52,0
"""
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
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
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
    "epochs": with_times("1706702400", "1706706062000"),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_of_a_file_reads_the_same(read, form):
    assert_frame_equal(read(SAME[form]), EXPECTED)


def test_frames_and_parquet_read_the_same(read):
    table = pd.read_csv(io.StringIO(NOAA), parse_dates=["BaseDateTime"])
    local = table.assign(BaseDateTime=table.BaseDateTime.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    for frame in (
        table,
        table.astype(object),
        local.set_index("BaseDateTime"),
        pl.from_pandas(table).lazy(),
        EXPECTED,
    ):
        assert_frame_equal(wakecast.read(frame), EXPECTED)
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
        ("lat", 91, None),
        ("lon", 181, None),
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
    "no reports": NOAA.splitlines()[0],
    "no column for lat": NOAA.replace("LAT", "Y"),
    "day-first or month-first": with_times("01/02/2024 12:00", "03/02/2024 12:00"),
    "not a time": with_times("noon", "31"),
    "rounded the MMSIs": NOAA.replace("367000001", "3.67E+08").replace("367000002", "3.67E+08"),
    "must be degrees": NOAA.replace("40.5", "24300000").replace("41.5", "24900000"),
    "is not closed": NOAA.replace("ONE", '"ONE'),
    "cut short": gzip.compress(NOAA.encode())[:-20],
    "damaged": zipped(day_csv=NOAA)[:-30],
    "holds no CSV": zipped(a_txt="", b_txt=""),
    "unpacks to more": gzip.compress(bytes(2**26 + 1)),
    "neither text nor Parquet": bytes(range(256)) * 8,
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


def test_wrong_filters_are_named(read):
    for wrong in ({"bbox": "1,2,3"}, {"bbox": "0,50,1,40"}, {"mmsi": "abc"}, {"start": "yesterday"}):
        with pytest.raises(SettingError, match=next(iter(wrong))):
            read(NOAA, **wrong)
    with pytest.raises(TooLittleDataError, match="longitude first"):
        read(NOAA, bbox="40,-75,41,-74")
