"""What the commands that write or describe a model file have in common."""

import dataclasses
from pathlib import Path

import wakecast
from wakecast.cli.output import say_facts, show_json, wrote
from wakecast.core.clock import spell_duration, spell_moment
from wakecast.core.errors import spell_counts
from wakecast.io.files.remote import is_remote


def check_model_output(out: Path, inputs: list[Path]) -> Path:
    from wakecast.io.files.tensor_file import check_tensor_output

    return check_tensor_output(out, inputs)


def resume_file(out: Path, suffix: str, inputs: list[Path]) -> Path | None:
    """Where work in progress is kept: beside `out`, if that is on this machine. Both paths are checked."""
    out = check_model_output(out, inputs)
    if is_remote(out):
        return None
    return check_model_output(out.with_name(f"{out.name}.{suffix}"), inputs)


def save_model(model: wakecast.Model, out: Path, json: bool, **more_json: object) -> None:
    model.save(out)
    describe_model(model, json, **more_json)
    if model.memory:
        wrote(out, ". It holds tracks from the training data.")
    else:
        wrote(out)


def describe_model(model: wakecast.Model, json: bool, **more_json: object) -> None:
    from wakecast.pipeline.model import header_of

    if json:
        show_json(header_of(model) | more_json)
    else:
        say_facts(_facts(model))


def _facts(model: wakecast.Model) -> dict[str, str]:
    horizon = spell_duration(model.timing.horizon_s)
    step = spell_duration(model.timing.step_s)
    history = spell_duration(model.timing.history_s)
    settings = dataclasses.asdict(model.forecaster.settings)
    facts = {
        "model": model.name,
        "forecasts": f"{horizon} ahead in steps of {step}, from {history} of history",
        "settings": ", ".join(f"{name}={value}" for name, value in settings.items()),
    }
    record = model.record
    if record:
        facts["trained on"] = f"{record.reports:,} reports from {record.ships:,} ships"
        facts["period"] = f"{spell_moment(record.start_s)} to {spell_moment(record.end_s)}"
        facts["dropped"] = spell_counts(record.dropped)
    if record and record.validation_cases:
        facts["validation"] = (
            f"mean error {record.validation_error_m:,.0f} m "
            f"(dead reckoning: {record.validation_dead_reckoning_m:,.0f} m)"
        )
    if model.memory:
        facts["memory"] = f"{len(model.memory.mmsi):,} passages, {len(model.memory.xyz):,} minutes in all"
    return facts
