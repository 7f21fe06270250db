"""The whole job on bundled data: train, compare, and draw."""

import shutil
from pathlib import Path

from wakecast.core.extras import INSTALL_TRAIN, is_installed
from wakecast.evaluation.comparison import compare
from wakecast.evaluation.result import Evaluation
from wakecast.io.files.atomic import PathLike, check_output, make_folder, replacing
from wakecast.io.reading import sample_reports
from wakecast.report.pages import evaluation_page

REPORT_NAME = "report.html"

# A third of the usual training, so that the first run is short on a laptop.
_EPOCHS = 4
_TITLE = "A week in New York Harbor"
_CREDIT = "AIS data: U.S. Coast Guard, through NOAA Marine Cadastre and Sandia National Laboratories."
_NOT_TUNED = "The network of wake was not tuned: wake used its base weights and its memory of those reports."


def demo(out: PathLike = "wakecast-demo", *, epochs: int = _EPOCHS) -> Evaluation:
    """Compare the models on a bundled week of New York Harbor, and write a page with the results.

    Args:
        out: The folder for `report.html`, and for a copy of the AIS reports to try other functions on.
        epochs: The most passes over the data to tune wake. Without PyTorch, wake keeps its base weights.

    Returns:
        The scores of each model.

    Raises:
        OutputError: The folder cannot be made, or the page cannot be written.

    Example:
        >>> evaluation = wakecast.demo()  # doctest: +SKIP
        >>> evaluation.summary  # doctest: +SKIP
    """
    folder = make_folder(out)
    report = check_output(folder / REPORT_NAME, over_tracks=False)
    evaluation = compare(sample_reports(), epochs=epochs)
    page = evaluation_page(evaluation, title=_TITLE, note=_tuning_note(epochs), credit=_CREDIT)
    with replacing(report) as scratch:
        scratch.write_text(page, encoding="utf-8")
    _copy_sample(folder)
    return evaluation


def _tuning_note(epochs: int) -> str:
    if not is_installed("torch"):
        return f"{_NOT_TUNED} To tune it, {INSTALL_TRAIN}"
    if epochs == 0:
        return _NOT_TUNED
    return ""


def _copy_sample(folder: Path) -> None:
    copy = folder / sample_reports().name
    if not copy.exists():
        with replacing(copy) as scratch:
            shutil.copyfile(sample_reports(), scratch)
