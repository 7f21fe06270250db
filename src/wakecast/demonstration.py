"""The whole job on bundled data: train, compare, and draw."""

from __future__ import annotations

from wakecast.evaluation.comparison import compare
from wakecast.evaluation.result import Evaluation
from wakecast.io.files.atomic import PathLike, check_output, make_folder, replacing
from wakecast.io.reading import sample_reports
from wakecast.report.pages import evaluation_page

REPORT_NAME = "report.html"

# A third of the usual training, so that the first run is short on a laptop.
_EPOCHS = 4
_CREDIT = "AIS data: U.S. Coast Guard, through NOAA Marine Cadastre and Sandia National Laboratories."


def demo(out: PathLike = "wakecast-demo", *, epochs: int = _EPOCHS) -> Evaluation:
    """Compare the models on the bundled week, and write `report.html` in the folder `out`."""
    folder = make_folder(out)
    report = check_output(folder / REPORT_NAME, over_tracks=False)
    evaluation = compare(sample_reports(), epochs=epochs)
    with replacing(report) as scratch:
        scratch.write_text(
            evaluation_page(evaluation, title="A week in New York Harbor", credit=_CREDIT), encoding="utf-8"
        )
    if not (copy := folder / sample_reports().name).exists():
        with replacing(copy) as scratch:
            scratch.write_bytes(sample_reports().read_bytes())
    return evaluation
