"""A table of series gives the same numbers, however it was saved."""

import numpy as np
import pytest

from wakecast.core.errors import InputError
from wakecast.reproduction.series_file import read_series

ROWS = [(1000.5 + day, 2.25 * day, 7.0) for day in range(60)]
CLEAN = "Date,open,close,volume\n" + "".join(f"2024-01-01,{a},{b},{c}\n" for a, b, c in ROWS)

SAVED_AS = {
    "clean": CLEAN.encode(),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "tabs in UTF-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "spaces after commas": CLEAN.replace(",", ", ").encode(),
    "a title": f"Prices, daily\n\n{CLEAN}".encode(),
    "a padded title": f"Prices,,,\n{CLEAN}".encode("utf-8-sig"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n", 5).encode(),
    "totals": f"{CLEAN}Total,61800,3982.5,420\n".encode(),
    "serial dates": CLEAN.replace("2024-01-01", "45292").encode(),
    "thousands": CLEAN.replace("1000.5", '"1,000.5"').encode(),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_the_numbers_are_the_same(how, tmp_path):
    (tmp_path / "a.csv").write_bytes(SAVED_AS[how])
    np.testing.assert_array_equal(read_series(tmp_path / "a.csv").to_numpy(), ROWS)


def test_a_bad_cell_is_a_counted_gap_and_its_column_is_still_forecast(tmp_path, caplog):
    (tmp_path / "a.csv").write_text(CLEAN.replace("1003.5", "#N/A"))
    assert read_series(tmp_path / "a.csv")["open"][2:5].to_list() == [1002.5, 1002.5, 1004.5]
    assert caplog.messages[-1].endswith(": 1")


@pytest.mark.parametrize("content", [b"", b"one\n1\n2\n", b"a,b\nx,y\n", bytes(range(256))])
def test_what_is_no_table_of_numbers_is_refused(content, tmp_path):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError):
        read_series(tmp_path / "a.csv")
