"""Says where ships will be, from AIS data.

model = wakecast.train("AIS_2024_01_01.zip")
forecast = model.predict("AIS_2024_01_02.zip", at="2024-01-02T12:00")
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wakecast.core.cluster import cluster
    from wakecast.core.errors import WakecastError
    from wakecast.core.forecast import Forecast
    from wakecast.core.forecaster import Forecaster, Needs
    from wakecast.core.history import History
    from wakecast.demonstration import demo
    from wakecast.evaluation.comparison import compare, evaluate
    from wakecast.evaluation.result import Evaluation
    from wakecast.evaluation.tuning import tune
    from wakecast.forecasters.model import Model, load
    from wakecast.forecasters.predicting import forecast, predict
    from wakecast.forecasters.prediction import Prediction
    from wakecast.forecasters.registry import models, register
    from wakecast.forecasters.training import train
    from wakecast.io.exports import to_geopandas, to_movingpandas
    from wakecast.io.reading import read, sample_reports
    from wakecast.live.serving import serve
    from wakecast.report.writing import write
    from wakecast.reproduction.reproducing import reproduce
    from wakecast.tracks.clustering import typical_routes
    from wakecast.tracks.inspecting import Inspection, inspect
    from wakecast.tracks.loading import clean
    from wakecast.tracks.preparing import prepare
    from wakecast.tracks.resampling import resample
    from wakecast.tracks.tracks import Tracks
    from wakecast.watch.reviewing import anomalies, encounter_risk, encounters

# Each name is imported on first use, so that `wakecast --help` loads neither torch nor Numba.
_HOMES = {
    "core.errors": ("WakecastError",),
    "demonstration": ("demo",),
    "evaluation.comparison": ("compare", "evaluate"),
    "evaluation.result": ("Evaluation",),
    "forecasters.model": ("Model", "load"),
    "forecasters.predicting": ("forecast", "predict"),
    "forecasters.prediction": ("Prediction",),
    "forecasters.registry": ("models", "register"),
    "core.forecast": ("Forecast",),
    "core.forecaster": ("Forecaster", "Needs"),
    "core.history": ("History",),
    "forecasters.training": ("train",),
    "io.exports": ("to_geopandas", "to_movingpandas"),
    "io.reading": ("read", "sample_reports"),
    "reproduction.reproducing": ("reproduce",),
    "report.writing": ("write",),
    "tracks.loading": ("clean",),
    "tracks.clustering": ("typical_routes",),
    "evaluation.tuning": ("tune",),
    "tracks.inspecting": ("Inspection", "inspect"),
    "tracks.preparing": ("prepare",),
    "tracks.resampling": ("resample",),
    "tracks.tracks": ("Tracks",),
    "watch.reviewing": ("anomalies", "encounter_risk", "encounters"),
    "live.serving": ("serve",),
    "core.cluster": ("cluster",),
}

__version__ = "0.3.0"
__all__ = [
    "Evaluation",
    "Forecast",
    "Forecaster",
    "History",
    "Inspection",
    "Model",
    "Needs",
    "Prediction",
    "Tracks",
    "WakecastError",
    "anomalies",
    "clean",
    "cluster",
    "compare",
    "demo",
    "encounter_risk",
    "encounters",
    "evaluate",
    "forecast",
    "inspect",
    "load",
    "models",
    "predict",
    "prepare",
    "read",
    "register",
    "reproduce",
    "resample",
    "sample_reports",
    "serve",
    "to_geopandas",
    "to_movingpandas",
    "train",
    "tune",
    "typical_routes",
    "write",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"wakecast.{module}"), name)
    raise AttributeError(f"module 'wakecast' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
