"""Charts as files, for a paper or a slide."""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from wakecast.core.errors import OutputError
from wakecast.evaluation.result import Evaluation
from wakecast.io.files.atomic import PathLike, make_folder, replacing
from wakecast.pipeline.model import Model

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Without a date in it, the same chart gives the same bytes.
_METADATA_BY_FORMAT = {"pdf": {"CreationDate": None}, "png": {}}
_DOTS_PER_INCH = 300
_MAX_NAME_CHARACTERS = 80


def write_figures(result: Evaluation | Model, folder: PathLike) -> list[Path]:
    """Write each of a result's figures as a PDF and as a PNG of 300 dots per inch.

    Args:
        result: An `Evaluation` has the figures `error` and `coverage` by lead time, `cases`, `loss-MODEL`
            for each network, and with places `arrivals-SHIPS`. A `Model` has `loss-MODEL`.
        folder: It is made if it is missing. Figures of the same names in it are replaced.

    Returns:
        The files.

    Raises:
        OutputError: The result has no figures, or a file cannot be written.

    Example:
        >>> evaluation = wakecast.evaluate(wakecast.sample_reports(), "kalman", end="2020-12-03")
        >>> wakecast.write_figures(evaluation, "figures")
    """
    return save_charts(_charts_of(result), folder)


def save_charts(charts: Mapping[str, Axes], folder: PathLike) -> list[Path]:
    """Each chart's files are named after its key."""
    import matplotlib

    from wakecast.report.plots import STYLE, figure_of

    folder = make_folder(folder)
    paths = []
    stems: list[str] = []
    for name, axes in charts.items():
        stems.append(_file_stem(name, stems))
        figure = figure_of(axes)
        for suffix, metadata in _METADATA_BY_FORMAT.items():
            paths.append(folder / f"{stems[-1]}.{suffix}")
            with replacing(paths[-1]) as scratch, matplotlib.rc_context(STYLE):
                figure.savefig(scratch, format=suffix, dpi=_DOTS_PER_INCH, metadata=metadata)
            # Laying out takes half the time, and once is enough.
            figure.set_layout_engine("none")
    return paths


def require_losses(model: Model) -> None:
    if model.losses.is_empty():
        raise OutputError(
            f"this {model.name} has no loss curves: it trained no network, or an older wakecast saved it"
        )


def _charts_of(result: object) -> dict[str, Axes]:
    # Matplotlib takes half a second to import.
    from wakecast.evaluation.details import labelled_losses, model_table
    from wakecast.report.case_chart import case_chart
    from wakecast.report.loss_charts import loss_charts
    from wakecast.report.model_labels import model_labels
    from wakecast.report.plots import lead_charts
    from wakecast.report.reliability_chart import reliability_charts

    if isinstance(result, Model):
        require_losses(result)
        losses = labelled_losses(result, result.name, seed=0, fold=1)
        return loss_charts(losses, model_labels(model_table({result.name: result})))
    if not isinstance(result, Evaluation):
        raise OutputError(f"write_figures() takes an Evaluation or a Model, not {type(result).__name__}")
    labels = model_labels(result.models)
    best = result.summary.sort("error_m", maintain_order=True)["model"][0]
    return {
        **lead_charts(result),
        "cases": case_chart(result.sample, labels[best]),
        **loss_charts(result.losses, labels),
        **reliability_charts(result.reliability, labels),
    }


def _file_stem(name: str, taken: list[str]) -> str:
    """A name may be a user's text. This suits every file system and LaTeX."""
    words = "-".join(re.findall(r"[^\W_]+", name.lower()))[:_MAX_NAME_CHARACTERS]
    numbered = (f"{words}-{number}" for number in itertools.count(2))
    return next(stem for stem in itertools.chain([words], numbered) if stem not in taken)
