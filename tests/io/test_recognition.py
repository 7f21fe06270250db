import gzip

import pytest
from traffic import straight

import wakecast
from wakecast.io.files.recognition import holds_reports

TRACK = straight(30, mmsi=257000001)
REPORTS = {
    "CSV": TRACK.write_csv().encode(),
    "no header": TRACK.write_csv(include_header=False).encode(),
    "UTF-16": TRACK.write_csv(separator=";").encode("utf-16"),
    "JSON": TRACK.write_json().encode(),
    "gzip": gzip.compress(TRACK.write_csv().encode()),
    "NMEA": b"\xff\xfe\xfa\n!AIVDM,1,1,,A,100000@00000000000000000000p,0*17\n",
}


@pytest.mark.parametrize("form", REPORTS)
def test_reports_are_recognised_under_any_name(tmp_path, form):
    (tmp_path / "a.model").write_bytes(REPORTS[form])
    assert holds_reports(tmp_path / "a.model")


def test_prepared_tracks_are_reports(tmp_path):
    wakecast.prepare(TRACK, tmp_path / "tracks.parquet")
    assert holds_reports(tmp_path / "tracks.parquet")


@pytest.mark.parametrize("suffix", ["csv", "parquet", "geojson", "html"])
def test_forecasts_are_no_reports(tmp_path, suffix):
    wakecast.write(wakecast.forecast(TRACK, "dead-reckoning"), tmp_path / f"a.{suffix}")
    assert not holds_reports(tmp_path / f"a.{suffix}")


def test_other_files_are_no_reports(tmp_path, trained):
    trained("routes").save(tmp_path / "model")
    (tmp_path / "empty").touch()
    (tmp_path / "notes").write_text("Call the harbour master, then sail.\n")
    assert not any(holds_reports(tmp_path / name) for name in ("model", "empty", "notes", "absent", "."))
