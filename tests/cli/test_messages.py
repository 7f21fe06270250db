"""What a command says when it has nothing to show."""

from pathlib import Path

from traffic import as_nmea, beacon, straight


def test_a_map_of_encounters_needs_a_ship(run):
    Path("beacon.nmea").write_bytes(as_nmea(beacon()))
    assert run("encounters beacon.nmea -o map.html").exit == "error: there is no usable report"


def test_no_max_age_is_put_in_words(run):
    straight(10).write_parquet("ship.parquet")
    outcome = run("arrivals ship.parquet --place Far=52,4 --within 10m --max-age none")
    assert "No ship that was heard at any time is likely to arrive" in outcome.out
