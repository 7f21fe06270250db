"""Small files are parsed together, and must be read as if each were alone."""

import polars as pl
import pytest
import traffic
from polars.testing import assert_frame_equal

import wakecast
from wakecast.core.errors import InputError
from wakecast.io import batches, small_files

SHIPS = [
    traffic.straight(40, mmsi=219000001 + ship, course=10.0 * ship).with_columns(
        pl.col("time").dt.to_string("%Y-%m-%dT%H:%M:%S"), name=pl.lit("ÆRØ")
    )
    for ship in range(16)
]
ODD_FILES = {
    "a name on two lines": lambda ship: ship.with_columns(name=pl.lit("TWO\nLINES")),
    "another unit": lambda ship: ship.with_columns(pl.col("sog") * 1.852),
    "another header": lambda ship: ship.drop("cog"),
    "ids of text": lambda ship: ship.with_columns(mmsi=pl.lit("ferry")),
    "one bad time": lambda ship: ship.with_columns(pl.col("time").replace(ship["time"][7], "soon")),
    "no rows": lambda ship: ship.clear(),
}


def write_folder(folder, change=lambda ship: ship):
    for number, ship in enumerate(SHIPS):
        (change(ship) if number == 11 else ship).write_csv(folder / f"{number:02}.csv")


def test_they_are_parsed_together_and_each_keeps_its_layout(tmp_path, monkeypatch):
    write_folder(tmp_path)
    monkeypatch.delattr(batches, "_parse_file")
    layouts = wakecast.inspect(tmp_path).layouts
    assert [layout.source for layout in layouts] == sorted(map(str, tmp_path.iterdir()))


@pytest.mark.parametrize("odd", ODD_FILES)
def test_an_odd_file_is_read_as_it_is_alone(tmp_path, monkeypatch, odd):
    write_folder(tmp_path, ODD_FILES[odd])
    together = wakecast.read(tmp_path)
    monkeypatch.setattr(small_files, "FEWEST_JOINED", 100)
    assert_frame_equal(together, wakecast.read(tmp_path))


@pytest.mark.parametrize(
    "fault",
    [{"lat": pl.lit("north")}, {"mmsi": pl.lit("2.19E+08")}, {"time": pl.lit("1.7E+09")}, {"lat": 5e7}],
)
def test_a_faulty_file_is_named(tmp_path, fault):
    write_folder(tmp_path, lambda ship: ship.with_columns(**fault))
    with pytest.raises(InputError, match=r"cannot read .*11\.csv"):
        wakecast.read(tmp_path)
