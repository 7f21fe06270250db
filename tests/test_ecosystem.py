"""Other libraries, notebooks, and models of one's own."""

import html
from dataclasses import dataclass

import pytest
from traffic import minute

import wakecast
from wakecast.core.errors import ModelFileError, SettingError
from wakecast.forecasters import registry


@dataclass(frozen=True)
class Pace:
    share: float = 0.9


class Slower(wakecast.Forecaster):
    """Dead reckoning, held back."""

    Settings = Pace

    def forecast(self, history):
        return wakecast.Forecast.along(
            history, self.settings.share * history.dead_reckoning_m(self.timing.leads_s)
        )


@pytest.fixture
def no_plugins(monkeypatch):
    monkeypatch.setattr(registry, "_REGISTERED", {})
    registry._installed.cache_clear()
    yield
    registry._installed.cache_clear()


@pytest.fixture(scope="module")
def prediction(later):
    return wakecast.forecast(later, at=minute(1060))


def test_forecasts_and_tracks_convert(prediction, later):
    assert prediction.to_pandas().shape == prediction.table.shape
    points = prediction.to_geopandas()
    assert points.crs.to_epsg() == 4326
    assert points.geometry.y.tolist() == prediction.table["lat"].to_list()
    assert len(prediction.to_movingpandas()) == len(prediction.ships)
    assert len(wakecast.clean(later).to_movingpandas()) == later["mmsi"].n_unique()
    assert wakecast.read(wakecast.to_geopandas(later))["lat"].to_list() == later["lat"].to_list()


def test_results_draw_themselves_in_a_sandboxed_iframe(prediction, later, trained):
    for result in (
        prediction,
        wakecast.clean(later),
        wakecast.inspect(later),
        wakecast.evaluate(later, trained("routes")),
    ):
        drawn = result._repr_html_()
        assert drawn.startswith('<iframe sandbox="allow-scripts"')
        assert drawn.count("<") == 2
        assert 'id="map-data"' in html.unescape(drawn)


def test_a_registered_model_is_compared_saved_and_loaded(no_plugins, fairway, tmp_path):
    wakecast.register("slower", Slower)
    evaluation = wakecast.compare(fairway, ["slower"], horizon="10m", share=0.5)
    gains = dict(evaluation.summary.select("model", "gain").rows())
    assert gains["slower"] < gains["dead-reckoning"] == 1
    wakecast.train(fairway, "slower", share=0.5).save(tmp_path / "own.wake")
    assert wakecast.load(tmp_path / "own.wake").forecaster.settings == Pace(0.5)
    registry._REGISTERED.clear()
    with pytest.raises(ModelFileError, match="plug-in"):
        wakecast.load(tmp_path / "own.wake")
    with pytest.raises(SettingError, match="taken"):
        wakecast.register("wake", Slower)


def test_an_installed_package_adds_a_model_by_its_entry_point(no_plugins, later, tmp_path, monkeypatch):
    info = tmp_path / "mine-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[wakecast.models]\nmine = wakecast.forecasters.baselines.dead_reckoning:DeadReckoning\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert wakecast.predict(later, "mine").equals(wakecast.predict(later, "dead-reckoning"))
