"""The tables of one experiment."""

import math

from wakecast.core.arrays import Floats
from wakecast.report.tables import Table
from wakecast.reproduction.findings import Finding
from wakecast.reproduction.metrics import BATCHES, LEARNING_RATE, Metric
from wakecast.reproduction.scores import Scores

_WHOLE_NUMBERS_FROM = 100
_NEARLY_ONE = 0.9  # values of R² differ only in their later digits
_ROUNDING_SHARE = 1e-9  # a smaller deviation is only rounding


def tables_of(finding: Finding) -> list[Table]:
    """All metrics by model, and then the first metric by each kind of group, and how training went."""
    experiment = finding.experiment
    scores = finding.scores
    if not scores.labels:
        return []
    columns = {metric.name: _column(scores, metric) for metric in experiment.metrics}
    columns["converged"] = [_converged_cell(scores, label) for label in scores.labels]
    tables = [_table(experiment.title, scores.labels, columns, _note(scores))]
    for by in experiment.by:
        metric = experiment.metrics[0]
        columns = {group: _column(scores, metric, group) for group in scores.groups(by)}
        tables.append(_table(f"{metric.name}, by {by}", scores.labels, columns))
    return [*tables, _training_table(scores)]


def _training_table(scores: Scores) -> Table:
    rows = []
    for label in scores.labels:
        runs = [outcome for subject in scores.cases for outcome in scores.outcomes[subject, label]]
        if not all(BATCHES.name in run.costs for run in runs):
            continue
        batches = [run.costs[BATCHES.name] for run in runs]
        rates = sorted({run.costs[LEARNING_RATE.name] for run in runs})
        length = f"{min(batches):,} to {max(batches):,}"
        rows.append([label, _converged_cell(scores, label), length, ", ".join(map(str, rates))])
    return Table("Training", ["model", "converged", BATCHES.name, LEARNING_RATE.name], rows)


def _converged_cell(scores: Scores, label: str) -> str:
    converged = scores.converged(label)
    return f"{converged.sum()} of {converged.size}" if scores.is_network(label) else ""


def _table(title: str, labels: list[str], columns: dict[str, list[str]], note: str = "") -> Table:
    """Empty columns are left out."""
    filled = {name: cells for name, cells in columns.items() if any(cells)}
    rows = [list(row) for row in zip(labels, *filled.values(), strict=True)]
    return Table(title, ["model", *filled], rows, note)


def _note(scores: Scores) -> str:
    count = sum(len(cases.rows) for cases in scores.cases.values())
    seeds = max(map(len, scores.outcomes.values()))
    if seeds == 1:
        return f"{count:,} cases, one seed."
    return f"{count:,} cases. Mean ± standard deviation over {seeds} seeds, or one run."


def _column(scores: Scores, metric: Metric, where: str | None = None) -> list[str]:
    return [_cell(scores.values(label, metric, where)) for label in scores.labels]


def _cell(by_seed: Floats) -> str:
    mean = by_seed.mean()
    if math.isnan(mean):
        return ""
    mean_format, deviation_format = _number_formats(float(mean))
    deviation = by_seed.std(ddof=1) if len(by_seed) > 1 else 0
    if deviation > _ROUNDING_SHARE * abs(mean):
        return f"{mean:{mean_format}} ± {deviation:{deviation_format}}"
    return f"{mean:{mean_format}}"


def _number_formats(mean: float) -> tuple[str, str]:
    """For a mean, and for its deviation."""
    if abs(mean) >= _WHOLE_NUMBERS_FROM:
        return ",.0f", ",.0f"
    if _NEARLY_ONE < mean < 1:
        return ".4f", ".2g"
    return ".3g", ".2g"
