"""Results as tables to put into a paper or a README."""

import datetime as dt

import polars as pl

from wakecast.core.clock import moments_in_zone
from wakecast.core.errors import OutputError
from wakecast.evaluation.result import Evaluation
from wakecast.io.interpret.own_output import own_output_kind
from wakecast.report.arrival_scores import arrival_tables
from wakecast.report.contents import table_of
from wakecast.report.markup import to_latex, to_markdown
from wakecast.report.score_tables import breakdown_tables, summary_table
from wakecast.report.tables import Table, plain_table

MAX_ROWS = 1000


def markdown_of(result: object, zone: dt.tzinfo) -> str:
    return to_markdown({}, _tables_of(result, zone))


def latex_of(result: object, zone: dt.tzinfo) -> str:
    return to_latex(_tables_of(result, zone))


def _tables_of(result: object, zone: dt.tzinfo) -> list[Table]:
    if isinstance(result, Evaluation):
        # The field's metrics come first, and say how they were measured.
        metrics, *others = breakdown_tables(result)
        metrics = metrics._replace(note=f"{moments_in_zone(result.method, zone)} {metrics.note}")
        return [metrics, summary_table(result), *others, *arrival_tables(result)]
    table = table_of(result).select(pl.exclude(pl.Binary))
    if len(table) > MAX_ROWS:
        raise OutputError(
            f"a LaTeX or Markdown table holds up to {MAX_ROWS:,} rows, and this one has {len(table):,}: "
            "write .csv or .parquet"
        )
    return [plain_table((own_output_kind(table.columns) or "table").capitalize(), table)]
