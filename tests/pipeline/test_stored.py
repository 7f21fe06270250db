"""Files that earlier releases wrote must open and forecast as they did.

Each archive in `tests/stored` holds models trained on `traffic.fairway`, the reports that they were asked
about, and their answers. Add an archive for a new format; never remake an old one.
"""

import zipfile
from pathlib import Path

import polars as pl
import pytest
from traffic import apart_m

import wakecast
from wakecast.pipeline.model_file import FORMAT

STORED = Path(__file__).parent.parent / "stored"


@pytest.mark.parametrize("version", range(1, FORMAT.version + 1))
def test_stored_models_forecast_as_they_did(version, tmp_path):
    with zipfile.ZipFile(STORED / f"models-format-{version}.zip") as archive:
        archive.extractall(tmp_path)
    answers = pl.read_parquet(tmp_path / "answers.parquet").partition_by("file", as_dict=True)
    assert len(answers) == len(list(tmp_path.glob("*.wake"))) > 0
    for (name,), expected in answers.items():
        found = wakecast.load(tmp_path / name).predict(tmp_path / "reports.parquet")
        assert apart_m(found, expected).max() < 0.5, name
        assert found["major_m"].to_numpy() == pytest.approx(expected["major_m"].to_numpy(), rel=1e-2), name


def test_the_default_gap_of_an_older_model_is_fitted_and_a_chosen_one_is_not(tmp_path):
    for version in (2, 3):
        with zipfile.ZipFile(STORED / f"models-format-{version}.zip") as archive:
            archive.extractall(tmp_path / str(version))
    assert wakecast.load(tmp_path / "2" / "routes.wake").cleaning.fit_gap
    assert not wakecast.load(tmp_path / "3" / "kalman.wake").cleaning.fit_gap


def test_the_tuned_parts_of_a_model_answer_as_they_did(tmp_path):
    with zipfile.ZipFile(STORED / "models-format-4.zip") as archive:
        archive.extractall(tmp_path)
    model = wakecast.load(tmp_path / "wake.wake")
    reports = tmp_path / "reports.parquet"
    assert all((model.arriving, model.passing, model.long_range, model.voyages))
    expected = pl.read_parquet(tmp_path / "located.parquet")
    assert apart_m(model.locate(reports, at=expected["time"][0]), expected).max() < 5
    expected = pl.read_parquet(tmp_path / "arrivals.parquet")
    found = model.arrivals(reports, {"Bend": (50.06, 4.005)})
    assert found["probability"].to_list() == pytest.approx(expected["probability"].to_list(), abs=1e-3)
