"""The tables that each result is written as, with the names and types of its ships."""

import datetime as dt
from typing import NamedTuple

import polars as pl
import polars.selectors as cs

from wakecast.core.clock import moments_in_zone, say_duration, spell_moment
from wakecast.core.errors import spell_counts
from wakecast.core.schema import SHIP_TYPES, ship_type
from wakecast.evaluation.result import Evaluation
from wakecast.io.interpret.own_output import own_output_kind
from wakecast.io.ship_filter import FACTS, ship_facts
from wakecast.pipeline.prediction import Prediction
from wakecast.report.tables import SHIP_SUFFIXES
from wakecast.tracks.inspecting import Inspection
from wakecast.tracks.tracks import Tracks


class Book(NamedTuple):
    """What a workbook holds."""

    sheets: dict[str, pl.DataFrame]
    facts: dict[str, str]


def table_of(result: object, routes: bool = False) -> pl.DataFrame:
    match result:
        case Prediction():
            cases = (result.route_steps if routes else result.steps)["case"]
            facts = forecast_ships(result).select(cs.by_name(FACTS, require_all=False))
            table = result.routes if routes else result.table
            table = table.with_columns(column[cases] for column in facts)
        case Evaluation():
            table = _all_scores(result)
        case Inspection():
            reports = result.tracks.table
            newest = reports.group_by("mmsi").agg(pl.col("lat", "lon").get(pl.col("time").arg_max()))
            table = heard(reports, "mmsi").join(newest, on="mmsi", maintain_order="left")
        case Tracks():
            table = result.table
        case pl.DataFrame():
            table = result
    return with_type_names(table)


def book_of(result: object, routes: bool, zone: dt.tzinfo) -> Book:
    """The first sheet is the result's table."""
    table = _names_first(table_of(result, routes))
    title = (own_output_kind(table.columns) or "table").capitalize()
    match result:
        case Prediction():
            sheets = {title: table, "Ships": _ships_now_and_then(result)}
            facts = {
                "model": result.model_name,
                "from reports up to": spell_moment(result.cutoff_s, zone),
                "horizon": say_duration(result.timing.horizon_s),
                "reports dropped": spell_counts(result.dropped),
            }
            return Book(sheets, facts)
        case Evaluation():
            facts = {
                "method": moments_in_zone(result.method, zone),
                "horizon": say_duration(result.timing.horizon_s),
                "reports dropped": spell_counts(result.dropped),
            }
            sheets = {title: result.scores, "Summary": result.summary.sort("error_m")}
            if result.scores["seeds"].max() != 1:
                sheets["Seeds"] = result.by_seed
            facts["best of"] = f"{result.best_of} samples"
            if result.within_s:
                facts["arrivals within"] = say_duration(result.within_s)
            return Book(sheets | _arrival_sheets(result), facts)
        case Inspection():
            facts = {topic: moments_in_zone(text, zone) for topic, text in result.facts().items()}
            return Book({title: table}, facts)
        case Tracks():
            return Book({"Tracks": table}, {"reports dropped": spell_counts(result.dropped)})
    return Book({title: table}, {})


def forecast_ships(prediction: Prediction) -> pl.DataFrame:
    """`prediction.ships`, with what a ship's last report lacks filled in from its other reports."""
    return prediction.ships.with_columns(ship_facts(prediction.ships, prediction.tracks.reports))


def heard(reports: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """A row for each ship or track: who it is, and when and how often it was heard."""
    return reports.group_by(keys, maintain_order=True).agg(
        cs.by_name(FACTS, require_all=False).drop_nulls().last(),
        first_heard=pl.col("time").min(),
        last_heard=pl.col("time").max(),
        reports=pl.len().cast(pl.Int64),
    )


def with_type_names(table: pl.DataFrame) -> pl.DataFrame:
    """In a result, each `vessel_type` code is followed by its `ship_type` in words.

    Other tables stay as they are: they may be reports, which are read back by their columns' names.
    """
    if not own_output_kind(table.columns):
        return table
    columns = []
    for column in table:
        columns.append(column)
        in_words = column.name.replace("vessel_type", "ship_type")
        if in_words not in table.columns and column.dtype.is_numeric():
            columns.append(pl.Series(in_words, SHIP_TYPES)[ship_type(column.cast(pl.Float64).to_numpy())])
    return pl.DataFrame(columns)


def _arrival_sheets(evaluation: Evaluation) -> dict[str, pl.DataFrame]:
    sheets = {"Arrivals": evaluation.arrivals, "Reliability": evaluation.reliability}
    return {title: table for title, table in sheets.items() if table is not None}


def _all_scores(evaluation: Evaluation) -> pl.DataFrame:
    """With arrivals there are three tables. They follow each other, and the column `table` names each."""
    sheets = _arrival_sheets(evaluation)
    if not sheets:
        return evaluation.scores
    tables = {"Scores": evaluation.scores} | sheets
    named = [table.select(pl.lit(title.lower()).alias("table"), pl.all()) for title, table in tables.items()]
    return pl.concat(named, how="diagonal_relaxed")


def _names_first(table: pl.DataFrame) -> pl.DataFrame:
    """People look for a ship by its name, so a result starts with who it is about."""
    if not own_output_kind(table.columns):
        return table
    wanted = [name + suffix for suffix in SHIP_SUFFIXES for name in ("mmsi", "name", "ship_type")]
    first = [name for name in wanted if name in table.columns]
    return table.select(*first, pl.exclude(first))


def _ships_now_and_then(prediction: Prediction) -> pl.DataFrame:
    """A row for each forecast, with the ship at its last report and at the horizon."""
    step_count = len(prediction.timing.leads_s)
    ends = prediction.steps.gather_every(step_count, offset=step_count - 1)
    ships = forecast_ships(prediction).select(
        "mmsi",
        cs.by_name(FACTS, require_all=False),
        pl.col("time").alias("issued"),
        pl.col("lat", "lon", "sog", "cog").name.prefix("report_"),
        *ends.select("time", "lat", "lon", "sog", "cog", "major_m", "minor_m"),
        pl.col("stopped", "leave_probability", "leave_time", "twin"),
        pl.col("^arrival_.*$"),
    )
    return _names_first(with_type_names(ships))
