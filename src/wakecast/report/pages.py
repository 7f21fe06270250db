"""HTML pages that hold everything they need, and so work offline."""

import datetime as dt
from pathlib import Path

import jinja2
import numpy as np
import polars as pl
from xstatic.pkg import leaflet

from wakecast.core.clock import moments_in_zone, say_duration, spell_moment
from wakecast.core.errors import TooLittleDataError, spell_counts
from wakecast.evaluation.result import Evaluation
from wakecast.forecasters.registry import BASELINE
from wakecast.pipeline.prediction import Prediction
from wakecast.pipeline.regions.land import Land
from wakecast.pipeline.regions.tables import Leads
from wakecast.report.arrival_scores import arrival_tables
from wakecast.report.basemap import basemap_data, report_dots, sailed_legs
from wakecast.report.events import Events, events_data
from wakecast.report.import_map import import_map
from wakecast.report.map_data import map_data
from wakecast.report.model_labels import model_labels
from wakecast.report.openings import forecast_conclusion, say_input, traffic_conclusion
from wakecast.report.score_tables import breakdown_tables, summary_table
from wakecast.tracks.inspecting import Inspection
from wakecast.tracks.tracks import Tracks

_WEB = Path(__file__).parent / "web"


def render(template: str, **values: object) -> str:
    """Fill in one of the templates in the folder `web`."""
    loader = jinja2.FileSystemLoader([_WEB, leaflet.BASE_DIR])
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)

    def asset(name: str) -> str:
        source, _, _ = loader.get_source(environment, name)
        return source

    environment.globals["asset"] = asset
    environment.globals["import_map"] = import_map
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template(template).render(values)


def page_of(
    result: object, land: Land | None = None, leads: Leads | None = None, zone: dt.tzinfo = dt.UTC
) -> str:
    """`leads` are those of a forecast's regions."""
    match result:
        case Prediction():
            return forecast_page(result, land or result.land, leads, zone)
        case Evaluation():
            return evaluation_page(result, land, zone=zone)
        case Inspection():
            return traffic_page(result, land, zone)
        case Events():
            return events_page(result, land, zone)
        case Tracks():
            return traffic_page(Inspection([], {}, result.table.drop("track", "stopped"), result), land, zone)
    raise TypeError(f"there is no page for a {type(result).__name__}")


def forecast_page(
    prediction: Prediction, land: Land | None = None, leads: Leads | None = None, zone: dt.tzinfo = dt.UTC
) -> str:
    return render(
        "forecast.html",
        prediction=prediction,
        conclusion=forecast_conclusion(prediction),
        input=say_input(prediction.tracks),
        horizon=say_duration(prediction.timing.horizon_s),
        cutoff=spell_moment(prediction.cutoff_s, zone),
        dropped=spell_counts(prediction.dropped),
        map=map_data(prediction, land, leads, with_truth=False, zone=zone),
    )


def events_page(events: Events, land: Land | None = None, zone: dt.tzinfo = dt.UTC) -> str:
    return render(
        "events.html",
        title=events.title,
        summary=events.summary,
        input=say_input(events.tracks),
        map=events_data(events, land, zone),
    )


def traffic_page(inspection: Inspection, land: Land | None = None, zone: dt.tzinfo = dt.UTC) -> str:
    tracks = inspection.tracks
    if tracks.table.is_empty():
        raise TooLittleDataError("there is no usable report to draw")
    legs = np.concatenate([sailed_legs(tracks), report_dots(tracks)])
    facts = {topic: moments_in_zone(text, zone) for topic, text in inspection.facts().items()}
    return render(
        "traffic.html",
        conclusion=traffic_conclusion(inspection),
        input=say_input(tracks),
        facts=facts,
        map={"basemap": basemap_data(tracks, land, legs)},
    )


def evaluation_page(
    evaluation: Evaluation,
    land: Land | None = None,
    *,
    title: str = "Forecasts compared with what happened",
    note: str = "",
    credit: str = "",
    zone: dt.tzinfo = dt.UTC,
) -> str:
    """`note` follows the description of the method, and `credit` goes in the footer."""
    # Matplotlib takes half a second to import, and a plain map does not need it.
    from wakecast.report.loss_charts import loss_charts
    from wakecast.report.plots import as_svgs, lead_charts
    from wakecast.report.reliability_chart import reliability_charts

    summary = evaluation.summary
    labels = model_labels(evaluation.models)
    return render(
        "evaluation.html",
        title=title,
        input=say_input(evaluation.sample.tracks),
        method=moments_in_zone(evaluation.method, zone),
        note=note,
        credit=credit,
        labels=labels,
        mapped_model=evaluation.sample.model_name,
        best=summary.sort("error_m", maintain_order=True).row(0, named=True),
        baseline=summary.row(by_predicate=pl.col("model") == BASELINE, named=True),
        horizon=say_duration(evaluation.timing.horizon_s),
        dropped=spell_counts(evaluation.dropped),
        tables=[summary_table(evaluation), *breakdown_tables(evaluation)],
        charts=as_svgs(lead_charts(evaluation)),
        loss_charts=as_svgs(loss_charts(evaluation.losses, labels)),
        arrival_tables=arrival_tables(evaluation),
        arrival_charts=as_svgs(reliability_charts(evaluation.reliability, labels)),
        map=map_data(evaluation.sample, land, with_truth=True, zone=zone),
    )
