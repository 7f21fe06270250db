"""HTML pages that hold everything they need, and so work offline."""

from __future__ import annotations

from pathlib import Path

import jinja2
import polars as pl
from xstatic.pkg import leaflet

from wakecast.core.arrays import Floats
from wakecast.core.clock import say_duration, spell_moment
from wakecast.core.errors import TooLittleDataError, spell_counts
from wakecast.evaluation.result import Evaluation
from wakecast.forecasters.registry import BASELINE
from wakecast.pipeline.prediction import Prediction
from wakecast.report.basemap import basemap_data, sailed_legs
from wakecast.report.map_data import map_data
from wakecast.report.tables import evaluation_tables
from wakecast.tracks.inspecting import Inspection
from wakecast.tracks.tracks import Tracks


def render(template: str, **values: object) -> str:
    loader = jinja2.FileSystemLoader([Path(__file__).parent / "assets", leaflet.BASE_DIR])
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    pages.globals["asset"] = lambda name: loader.get_source(pages, name)[0]
    return pages.get_template(template).render(values)


def page_of(result: object, land: list[Floats] | None = None) -> str:
    match result:
        case Prediction():
            return forecast_page(result, land)
        case Evaluation():
            return evaluation_page(result, land)
        case Tracks():
            return traffic_page(Inspection([], {}, result.table.drop("track", "stopped"), result), land)
    assert isinstance(result, Inspection)
    return traffic_page(result, land)


def forecast_page(prediction: Prediction, land: list[Floats] | None = None) -> str:
    return render(
        "forecast.html",
        prediction=prediction,
        horizon=say_duration(prediction.timing.horizon_s),
        cutoff=spell_moment(prediction.cutoff_s),
        dropped=spell_counts(prediction.dropped),
        map=map_data(prediction, land, with_truth=False),
    )


def traffic_page(inspection: Inspection, land: list[Floats] | None = None) -> str:
    if inspection.tracks.table.is_empty():
        raise TooLittleDataError("there is no usable report to draw")
    return render(
        "traffic.html",
        facts=inspection.facts(),
        map=basemap_data(inspection.tracks, land, sailed_legs(inspection.tracks, every_report=True)),
    )


def evaluation_page(
    evaluation: Evaluation,
    land: list[Floats] | None = None,
    title: str = "Forecasts against what happened",
    credit: str = "",
) -> str:
    # Matplotlib takes half a second to import, and a plain map does not need it.
    from wakecast.report.plots import lead_charts

    return render(
        "evaluation.html",
        title=title,
        credit=credit,
        evaluation=evaluation,
        best=evaluation.summary.sort("error_m", maintain_order=True).row(0, named=True),
        baseline=evaluation.summary.row(by_predicate=pl.col("model") == BASELINE, named=True),
        horizon=say_duration(evaluation.timing.horizon_s),
        dropped=spell_counts(evaluation.dropped),
        tables=evaluation_tables(evaluation),
        charts=lead_charts(evaluation),
        map=map_data(evaluation.sample, land, with_truth=True),
    )
