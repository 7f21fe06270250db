"""The commands `train`, `remember` and `tune`, which each write a model file."""

from pathlib import Path
from typing import Annotated

from typer import Option

import wakecast
from wakecast.cli.model_files import check_model_output, resume_file, save_model
from wakecast.cli.options import Files, Json, ModelName, ModelOut, Reading, Training
from wakecast.forecasters.registry import DEFAULT


def train(
    files: Files,
    out: ModelOut,
    training: Training,
    reading: Reading,
    model: ModelName = DEFAULT,
    json: Json = False,
) -> None:
    """Learn from past traffic and save a model. If it is interrupted, run it again to resume."""
    checkpoint = resume_file(out, "checkpoint", files)
    keywords = training.keywords()
    trained = wakecast.train(reading.open(files), model, checkpoint=checkpoint, **keywords)
    save_model(trained, out, json)


def remember(
    files: Files,
    model: Annotated[Path, Option("--model", "-m", metavar="FILE", help="The model file to start from.")],
    out: ModelOut,
    reading: Reading,
    json: Json = False,
) -> None:
    """Add new traffic to a model's route memory, without training it again."""
    out = check_model_output(out, [*files, model])
    updated = wakecast.load(model).remember(reading.open(files))
    save_model(updated, out, json)


def tune(
    files: Files,
    out: ModelOut,
    training: Training,
    reading: Reading,
    model: ModelName = DEFAULT,
    trials: Annotated[
        int | None,
        Option(metavar="N", help="The number of trials, earlier runs included.", show_default="20"),
    ] = None,
    budget: Annotated[
        str | None, Option(metavar="DURATION", help="Start no new trial after this much time.")
    ] = None,
    json: Json = False,
) -> None:
    """Search for a model's best settings, and save that model. Run it again to resume or to add trials."""
    from wakecast.report import tables, terminal

    study = resume_file(out, "study", files)
    keywords = training.keywords()
    tuning = wakecast.tune(reading.open(files), model, trials=trials, budget=budget, study=study, **keywords)
    if not json:
        terminal.show([tables.trials_table(tuning.trials)])
    save_model(tuning.model, out, json, best=tuning.best, trials=tuning.trials)
