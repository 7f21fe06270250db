import json
from pathlib import Path

from ferries import ferry

from wakecast.places.reading import read_places


def test_places_are_listed_and_written_and_can_be_written_again(run):
    ferry(1).write_csv("ferry.csv")

    assert "Berths: 2" in run("places ferry.csv -o port.geojson").out
    assert [place.name for place in read_places("port.geojson")] == ["Berth 1", "Berth 2"]

    again = run("places ferry.csv -o port.geojson --min-visits 8 --json")
    assert [place["visits"] for place in json.loads(again.out)] == [8]
    assert len(read_places("port.geojson")) == 1


def test_an_output_never_replaces_the_places_that_are_read(run):
    ferry(1).write_csv("ferry.csv")
    run("places ferry.csv -o port.geojson")
    before = Path("port.geojson").read_bytes()

    outcome = run("arrivals ferry.csv --places port.geojson -o port.geojson")

    assert "will not write over the input" in outcome.exit
    assert Path("port.geojson").read_bytes() == before
