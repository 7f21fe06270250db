"""Sentences in logs and tables: their times, their fragments, and what receivers really send."""

import datetime as dt
import io

import polars as pl
import pytest
import xlsxwriter
from radio import NOON_S, POSITION, STATIC, decode, sentences, tag, with_checksum

import wakecast
from wakecast.core.errors import InputError
from wakecast.io.formats.feed import FeedDecoder

SECONDS = [NOON_S, NOON_S + 3600, NOON_S + 3630]


@pytest.fixture
def read(tmp_path):
    def read(lines, **options):
        (tmp_path / "log").write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return wakecast.read(tmp_path / "log", **options)

    return read


def spelled(form, second, ahead_h=0):
    moment = dt.datetime.fromtimestamp(second + ahead_h * 3600, dt.UTC)
    return moment.strftime(form.replace("EPOCH", str(second)))


def logged(form, ahead_h=0):
    """In `form`, @ stands for the sentence."""
    return [spelled(form, second, ahead_h).replace("@", POSITION) for second in SECONDS]


def seconds(reports):
    return reports["time"].dt.epoch("s").to_list()


@pytest.mark.parametrize(
    ("header", "form", "ahead_h"),
    [
        ("", "%Y-%m-%dT%H:%M:%S.000+02:00\t@", 2),
        ("", "%Y-%m-%d %H:%M:%S -0330 @", -3.5),
        ("", "%Y-%m-%d %H:%M:%S+08,@", 8),
        ("", "[%Y-%m-%d %H:%M:%S UTC] @", 0),
        ("", "[%d/%m/%Y %H:%M:%S] @", 0),
        ("", "%Y-%m-%d %I:%M:%S %p @", 0),
        ("", "%Y-%m-%d %H:%M:%S,000 INFO rx1: @", 0),
        ("", "%Y-%m-%d %H:%M:%S - @", 0),
        ("", "rx1 %d %b %Y %H:%M:%S @", 0),
        ("", "%Y%m%d%H%M%S @", 0),
        ("", "EPOCH000;A;@", 0),
        ("", "EPOCH000000,@", 0),
        ("", "@,%d/%m/%Y %H:%M:%S", 0),
        ("", "@ %Y-%m-%d %H:%M:%S", 0),
        ("", "@;%d.%m.%Y;%H:%M:%S", 0),
        ("", '"@","%Y-%m-%dT%H:%M:%S+02:00"', 2),
        ("", '"@","%B %d, %Y %H:%M:%S",-71', 0),
        ("", "17,rx1,@,%d/%m/%Y %H:%M:%S,good", 0),
        ("Sentence,Time", '"@",%d/%m/%Y %H:%M:%S.000', 0),
        ("time,nmea", '%Y-%m-%d %H:%M:%S,"@"', 0),
        ("Time (UTC+8),nmea", '%Y-%m-%d %H:%M:%S,"@"', 8),
        ("id,station,raw,received,rssi", '1,"Pier, north","@",EPOCH,-70', 0),
        ("loaded,mmsi,timestamp,raw", "1800000000,710000000,%Y-%m-%d %H:%M:%S,@", 0),
        ("raw,timestamp,mmsi", "@,EPOCH,710000000", 0),
        ("date|raw|time", "%d/%m/%Y|@|%H:%M:%S", 0),
        ("Harbour log\n\nwhen\tprice\ttext", "%m/%d/%Y %I:%M:%S %p\t$5\t@", 0),
    ],
)
def test_a_time_beside_the_sentence(read, header, form, ahead_h):
    reports = read([header, *logged(form, ahead_h)])
    assert seconds(reports) == SECONDS
    assert reports.select("mmsi", "lat", "lon").unique().rows() == [(7, 50.5, -4.25)]


@pytest.mark.parametrize(
    ("form", "ahead_h", "options"),
    [
        ("%Y-%m-%d %H:%M:%S @", 1, {"time_zone": "Europe/Oslo"}),
        ("@,%d/%m/%Y %H:%M:%S", -3.5, {"time_zone": "-03:30"}),
        ("%Y-%m-%dT%H:%M:%S+02:00 @", 2, {"time_zone": "Asia/Shanghai"}),
        ("EPOCH @", 0, {"time_zone": "Asia/Shanghai"}),
        ("2020-01-01 00:00:00 \\c:EPOCH\\@", 0, {"time_zone": "Asia/Shanghai"}),
        ("%y%m%d-%H%M%S @", 8, {"time_format": "%y%m%d-%H%M%S", "time_zone": "Asia/Shanghai"}),
        ("%Y-%d-%m %H:%M:%S,@", 0, {"time_format": "%Y-%d-%m %H:%M:%S"}),
        ("1800000000,EPOCH,@", 0, {"columns": "_,time,_"}),
    ],
)
def test_options_say_what_a_log_cannot(read, form, ahead_h, options):
    assert seconds(read(logged(form, ahead_h), **options)) == SECONDS


def test_an_option_names_the_time_column(read):
    lines = ["time,heard,raw", *logged("1800000000,EPOCH,@")]
    assert seconds(read(lines, columns="time=heard")) == SECONDS


@pytest.mark.parametrize(
    ("stamp", "cause"),
    [("01/02/2024 12:00:00", "day-first or month-first"), ("2024-01-31 13:00:00 CET", "--time-zone")],
)
def test_an_ambiguous_time_is_refused(read, stamp, cause):
    with pytest.raises(InputError, match=cause):
        read([f"{stamp} {POSITION}"])


def test_a_zone_by_its_short_name_needs_the_option(read):
    assert seconds(read(logged("%Y-%m-%d %H:%M:%S CET @", 1), time_zone="Europe/Oslo")) == SECONDS


def test_a_table_of_positions_keeps_its_own_values(read):
    assert read(["raw,mmsi,time,lat,lon", f'"{POSITION}",9,{NOON_S},1.5,2.5'])["lat"].to_list() == [1.5]


@pytest.mark.parametrize("between", [" ", "\n", ""])
def test_a_cell_may_hold_all_of_a_message(read, between):
    lines = ["raw,time", f'"{between.join(STATIC)}",31/01/2024 11:59', f'"{POSITION}",31/01/2024 12:00']
    assert read(lines).select("name", "length").rows() == [("ANNA B", 100)]


def test_sentences_in_parquet_and_in_a_workbook(tmp_path):
    times = pl.from_epoch(pl.Series(SECONDS))
    table = pl.DataFrame({"rssi": -70, "heard": times, "raw": POSITION})
    table.write_parquet(tmp_path / "a.parquet")
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        table.write_excel(book)
    (tmp_path / "b.xlsx").write_bytes(content.getvalue())
    assert seconds(wakecast.read(tmp_path)) == SECONDS * 2


def rmc(second, status="A", talker="GP"):
    form = f"{talker}RMC,%H%M%S.00,{status},5600.000,N,00359.000,E,0.0,,%d%m%y,,,A"
    return with_checksum(spelled(form, second), lead="$")


def zda(second):
    return with_checksum(spelled("IIZDA,%H%M%S,%d,%m,%Y,02,00", second), lead="$")


@pytest.mark.parametrize("clock", [rmc, zda, lambda second: rmc(second, talker="GN")])
def test_gps_sentences_time_all_that_follows_them(read, clock):
    midnight_s = NOON_S + 12 * 3600
    lines = [clock(midnight_s - 1), POSITION, POSITION, clock(midnight_s), POSITION]
    assert seconds(read(lines)) == [midnight_s - 1, midnight_s - 1, midnight_s]


def test_a_gps_without_a_fix_is_believed_only_while_it_counts_on():
    timeless = with_checksum("GPRMC,,V,,,,,,,,,,N", lead="$")
    lines = [rmc(NOON_S), rmc(NOON_S + 2, "V"), POSITION, rmc(NOON_S + 86_400, "V"), POSITION]
    assert seconds(decode(*lines, *[timeless] * 5, POSITION)[0]) == [NOON_S + 2, NOON_S + 2, None]


def test_on_a_feed_a_gps_that_stopped_or_rolled_over_gives_way_to_arrival():
    decoder = FeedDecoder()

    def heard(lines, arrival_s):
        return seconds(decoder.feed("".join(f"{line}\n" for line in lines).encode(), arrival_s)[0])

    assert heard([rmc(NOON_S), POSITION], NOON_S + 500) == [NOON_S]
    assert heard([POSITION], NOON_S + 505) == [NOON_S + 5]
    assert heard([POSITION], NOON_S + 900) == [NOON_S + 900]
    assert heard([rmc(NOON_S + 901 - 1024 * 7 * 86_400), POSITION], NOON_S + 901) == [NOON_S + 901]


def halves(mmsi, name):
    """Split within the name, so that a wrong join shows."""
    payload = "".join(line.split(",")[5] for line in sentences(type=5, mmsi=mmsi, shipname=name))
    return with_checksum(f"AIVDM,2,1,7,A,{payload[:21]},0"), with_checksum(f"AIVDM,2,2,7,A,{payload[21:]},2")


ALFA, MAID = halves(1, "ALFA MAID")
BRAVO, STAR = halves(2, "BRAVO STAR")


@pytest.mark.parametrize(
    "tags",
    [
        ["g:1-2-1", "g:1-2-2", "g:2-2-1", "g:2-2-2"],
        ["1G2:1", "1G2:2", "2G2:1", "2G2:2"],
        ["s:north", "s:south", "s:north", "s:south"],
        ["g:1-2-1,s:north", "g:1-2-2,s:south", "g:2-2-1", "g:2-2-2"],
        ["g:1-2-1,s:north", "g:1-2-1,s:south", "g:2-2-1,s:north", "g:2-2-1,s:south"],
    ],
)
def test_fragments_are_told_apart_by_group_and_station(tags):
    found, faults = decode(
        *(tag(text) + line for text, line in zip(tags, [ALFA, BRAVO, MAID, STAR], strict=True))
    )
    assert found.select("mmsi", "name").rows() == [(1, "ALFA MAID"), (2, "BRAVO STAR")]
    assert not faults


def test_a_column_of_stations_tells_fragments_apart(read):
    heard = [("a", ALFA), ("b", BRAVO), ("a", MAID), ("b", STAR), ("a", *sentences(type=1, mmsi=1))]
    lines = [f"{NOON_S},{station},{line}" for station, line in heard]
    assert read(["time,station,raw", *lines])["name"].to_list() == ["ALFA MAID"]


@pytest.mark.parametrize(
    "lines",
    [
        [tag(f"c:{NOON_S}") + ALFA, tag(f"c:{NOON_S + 300}") + STAR],
        [f"{ALFA},{NOON_S}", f"{STAR},{NOON_S + 300}"],
        [rmc(NOON_S), ALFA, rmc(NOON_S + 300), STAR],
        [tag(f"g:1-2-1,c:{NOON_S}") + ALFA, tag(f"c:{NOON_S + 300}") + POSITION, tag("g:2-2-1") + STAR],
    ],
)
def test_a_stale_fragment_joins_nothing(lines):
    found, faults = decode(*lines)
    assert found.filter(message=5).is_empty()
    assert faults == {"lost fragment": 2}


def test_a_fragment_goes_stale_on_a_feed():
    decoder = FeedDecoder()
    decoder.feed(f"{ALFA}\n".encode(), NOON_S)
    assert decoder.feed(f"{STAR}\n".encode(), NOON_S + 300)[1].is_empty()


PAYLOAD = POSITION.split(",")[5]


@pytest.mark.parametrize(
    "bodies",
    [
        [f"1,1,,A,{PAYLOAD},0,0"],
        [f"1,1,,A,{PAYLOAD},"],
        [f"2,1,3,A,{PAYLOAD},0", "2,2,3,A,,0"],
        [f"1,1,,A,{PAYLOAD[:-2]},2"],
    ],
)
def test_what_receivers_really_send(bodies):
    found, faults = decode(*(with_checksum(f"AIVDM,{body}") for body in bodies))
    assert found.select("mmsi", "lat", "lon", "heading").rows() == [(7, 50.5, -4.25, 44)]
    assert not faults


def test_a_log_may_begin_with_the_greeting_of_gpsd(read):
    assert seconds(read(['{"class":"VERSION","rev":"3.25"}', rmc(NOON_S), POSITION])) == [NOON_S]


@pytest.mark.parametrize("convert", [pl.DataFrame.clone, pl.DataFrame.lazy, pl.DataFrame.to_pandas])
@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M:%S", "EPOCH"])
def test_a_dataframe_of_sentences_reads_as_its_file(tmp_path, convert, form):
    table = pl.DataFrame({"received": [spelled(form, second) for second in SECONDS], "raw": POSITION})
    table.write_csv(tmp_path / "log.csv")
    reports = wakecast.read(convert(table))
    assert seconds(reports) == SECONDS
    assert reports.equals(wakecast.read(tmp_path / "log.csv"))
