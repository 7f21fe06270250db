"""The commands `train`, `remember`, `tune` and `models`."""

import dataclasses
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import wakecast
from wakecast.cli.options import Files, Json, Reading, Training, output
from wakecast.cli.output import say, show_json, wrote
from wakecast.core.clock import spell_duration, spell_moment
from wakecast.core.errors import spell_counts
from wakecast.forecasters import registry
from wakecast.io.files.remote import is_remote

Name = Annotated[str, Option("--model", "-m", metavar="NAME", help="One of `wakecast models`.")]
ModelFile = Annotated[Path, output("The model file to write, such as harbour.wake.")]


def train(
    files: Files,
    out: ModelFile,
    training: Training,
    reading: Reading,
    model: Name = registry.DEFAULT,
    json: Json = False,
) -> None:
    """Learn from past traffic and save a model. Run it again to resume after an interruption."""
    checkpoint, keywords = _beside(out, "checkpoint", files), training.keywords()
    _save(wakecast.train(reading.open(files), model, checkpoint=checkpoint, **keywords), out, json)


def remember(
    files: Files,
    model: Annotated[Path, Option("--model", "-m", metavar="FILE", help="The model to start from.")],
    out: ModelFile,
    reading: Reading,
    json: Json = False,
) -> None:
    """Add new traffic to a model's route memory, without training it again."""
    out = _check(out, [*files, model])
    _save(wakecast.load(model).remember(reading.open(files)), out, json)


def tune(
    files: Files,
    out: ModelFile,
    training: Training,
    reading: Reading,
    model: Name = registry.DEFAULT,
    trials: Annotated[int | None, Option(metavar="N", help="How many in all.", show_default="20")] = None,
    budget: Annotated[str | None, Option(metavar="DURATION", help="Start no trial after this long.")] = None,
    json: Json = False,
) -> None:
    """Search a model's settings on validation data, and save the best. Run it again to resume or extend."""
    from wakecast.report import tables, terminal

    study, keywords = _beside(out, "study", files), training.keywords()
    tuning = wakecast.tune(reading.open(files), model, trials=trials, budget=budget, study=study, **keywords)
    if not json:
        terminal.show([tables.trials_table(tuning.trials)])
    _save(tuning.model, out, json, best=tuning.best, trials=tuning.trials)


def models(
    model: Annotated[str | None, Argument(metavar="NAME|FILE", help="A model to describe.")] = None,
    json: Json = False,
) -> None:
    """List the models, show one's settings, or say what a model file holds."""
    if model is None:
        (show_json if json else _print_pairs)(wakecast.models())
        return
    from wakecast.pipeline.one_call import name_or_model

    if isinstance(chosen := name_or_model(model), str):
        defaults = dataclasses.asdict(registry.settings_of(chosen, {}))
        summary = wakecast.models()[chosen]
        if json:
            show_json({"name": chosen, "summary": summary, "settings": defaults})
        else:
            _print_pairs(
                {chosen: summary} | {f"--set {name}": str(value) for name, value in defaults.items()}
            )
    else:
        _describe(chosen, json)


def _check(out: Path, inputs: list[Path]) -> Path:
    from wakecast.io.files.tensor_file import check_tensor_output

    return check_tensor_output(out, inputs)


def _beside(out: Path, suffix: str, inputs: list[Path]) -> Path | None:
    """Where work in progress is kept, if on this machine. Both paths are checked before the work begins."""
    out = _check(out, inputs)
    return None if is_remote(out) else _check(out.with_name(f"{out.name}.{suffix}"), inputs)


def _save(trained: "wakecast.Model", out: Path, json: bool, **more: object) -> None:
    trained.save(out)
    _describe(trained, json, **more)
    wrote(out, ". It holds tracks from the training data." if trained.memory else "")


def _describe(model: "wakecast.Model", json: bool, **more: object) -> None:
    if json:
        from wakecast.pipeline.model import header_of

        show_json(header_of(model) | more)
        return
    timing, record = model.timing, model.record
    horizon, step, history = map(spell_duration, (timing.horizon_s, timing.step_s, timing.history_s))
    settings = ", ".join(
        f"{name}={value}" for name, value in dataclasses.asdict(model.forecaster.settings).items()
    )
    facts = {
        "model": model.name,
        "forecasts": f"{horizon} ahead in steps of {step}, from {history} of history",
        "settings": settings,
    }
    if record:
        facts |= {
            "trained on": f"{record.reports:,} reports from {record.ships:,} ships",
            "period": f"{spell_moment(record.start_s)} to {spell_moment(record.end_s)}",
            "dropped": spell_counts(record.dropped),
        }
    if record and record.validation_cases:
        facts["validation"] = (
            f"off by {record.validation_error_m:,.0f} m on average; "
            f"dead reckoning by {record.validation_dead_reckoning_m:,.0f} m"
        )
    if model.memory:
        facts["memory"] = f"{len(model.memory.mmsi):,} passages, {len(model.memory.xyz):,} minutes in all"
    _print_pairs(facts)


def _print_pairs(pairs: dict[str, str]) -> None:
    width = max(map(len, pairs))
    say(*(f"{name:{width}}  {text}" for name, text in pairs.items() if text))
