"""The commands `evaluate`, `compare` and `demo`."""

import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Option

import wakecast
from wakecast.cli import options as shared
from wakecast.forecasters.registry import COMPARED_BY_DEFAULT, DEFAULT

log = logging.getLogger(__name__)


def _scoring_command(name: str, summary: str, default_models: str) -> Callable[..., None]:
    """`evaluate` and `compare` differ only in which models they score when none is named."""

    def command(
        files: shared.Files,
        model: Annotated[
            list[str] | None,
            Option(
                "--model", "-m", metavar="FILE|NAME", help="Can be repeated.", show_default=default_models
            ),
        ] = None,
        split: shared.Split = "time",
        folds: shared.Folds = 1,
        mpc: shared.Mpc = 0,
        out: shared.Scores = None,
        land: shared.Land = None,
        horizon: shared.Horizon = None,
        step: shared.Step = None,
        history: shared.History = None,
        max_gap: shared.MaxGap = None,
        epochs: shared.Epochs = None,
        seed: shared.Seed = 0,
        device: shared.Device = "auto",
        settings: shared.Settings = None,
        bbox: shared.Bbox = None,
        start: shared.Start = None,
        end: shared.End = None,
        mmsi: shared.Mmsi = None,
    ) -> None:
        from wakecast.report import writing

        listed = model or [default_models]
        chosen = [
            one for text in listed for one in ([text] if Path(text).exists() else re.split(r"\s*,\s*", text))
        ]
        if out:
            writing.check_ahead(out, wakecast.Evaluation, [*files, *chosen], land)
        given = shared.keywords(
            settings,
            split=split,
            folds=folds,
            mpc=mpc,
            horizon=horizon,
            step=step,
            history=history,
            max_gap=max_gap,
            epochs=epochs,
            seed=seed,
            device=device,
        )
        evaluation = wakecast.compare(
            wakecast.read(files, bbox=bbox, start=start, end=end, mmsi=mmsi), chosen, **given
        )
        _show(evaluation)
        if out:
            wakecast.write(evaluation, out, land=land)
            log.info("Wrote %s", out)

    command.__name__, command.__doc__ = name, summary
    return command


evaluate = _scoring_command(
    "evaluate", "Score a model beside dead reckoning, on traffic it has not trained on.", DEFAULT
)
compare = _scoring_command(
    "compare", "Score several models on the same cases.", ",".join(COMPARED_BY_DEFAULT)
)


def demo(
    out: Annotated[Path, Option("--out", "-o", metavar="DIR", help="The folder for the report.")] = Path(
        "wakecast-demo"
    ),
) -> None:
    """Train on a bundled week of New York Harbor, compare the models, and write a report with a map."""
    from wakecast.demonstration import REPORT_NAME

    _show(wakecast.demo(out))
    print(f"Open {out / REPORT_NAME} in a browser. The reports are beside it, to try the other commands on.")


def _show(evaluation: "wakecast.Evaluation") -> None:
    from wakecast.report import tables, terminal

    terminal.log_dropped(evaluation.dropped)
    print(evaluation.method, end="\n\n")
    terminal.show(tables.evaluation_tables(evaluation))
