"""The commands `train`, `tune`, `predict` and `models`."""

import dataclasses
import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import wakecast
from wakecast.cli import options as shared
from wakecast.core.clock import spell_duration, spell_moment
from wakecast.core.errors import TooLittleDataError
from wakecast.forecasters.registry import DEFAULT
from wakecast.io.atomic import check_output

log = logging.getLogger(__name__)

_TERMINAL_ROWS = 50


def train(
    files: shared.Files,
    out: shared.ModelOut,
    model: shared.Name = DEFAULT,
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
    """Learn from past traffic and save a model. Run it again to resume after an interruption."""
    out = check_output(out, files)
    checkpoint = check_output(out.with_name(f"{out.name}.checkpoint"), files)
    given = shared.keywords(
        settings,
        horizon=horizon,
        step=step,
        history=history,
        max_gap=max_gap,
        epochs=epochs,
        seed=seed,
        device=device,
        checkpoint=checkpoint,
    )
    trained = wakecast.train(wakecast.read(files, bbox=bbox, start=start, end=end, mmsi=mmsi), model, **given)
    _save(trained, out)


def tune(
    files: shared.Files,
    out: shared.ModelOut,
    model: shared.Name = DEFAULT,
    trials: Annotated[
        int | None, Option(metavar="N", help="How many to try in all.", show_default="20")
    ] = None,
    budget: Annotated[str | None, Option(metavar="DURATION", help="Start no trial after this long.")] = None,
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
    """Search a model's settings on validation data, and save the best. Run it again to resume or extend."""
    from wakecast.report import tables, terminal

    out = check_output(out, files)
    study = check_output(out.with_name(f"{out.name}.study"), files)
    given = shared.keywords(
        settings,
        trials=trials,
        budget=budget,
        study=study,
        horizon=horizon,
        step=step,
        history=history,
        max_gap=max_gap,
        epochs=epochs,
        seed=seed,
        device=device,
    )
    tuning = wakecast.tune(wakecast.read(files, bbox=bbox, start=start, end=end, mmsi=mmsi), model, **given)
    terminal.show([tables.trials_table(tuning.trials)])
    _save(tuning.model, out)


def _save(trained: "wakecast.Model", out: Path) -> None:
    trained.save(out)
    _describe(trained)
    log.info("Wrote %s%s", out, ". It holds tracks from the training data." if trained.memory else "")


def predict(
    files: shared.Files,
    model: Annotated[
        str,
        Option(
            "--model",
            "-m",
            metavar="FILE|NAME",
            help="A model file, or a name. Untrained, wake first learns from FILE.",
        ),
    ] = DEFAULT,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FILE", help="Write .html, .csv, .parquet or .geojson.")
    ] = None,
    at: Annotated[
        str | None, Option(metavar="TIME", help="The cut-off (UTC).", show_default="the newest report")
    ] = None,
    max_age: Annotated[
        str, Option(metavar="DURATION|none", help="Leave out ships silent for longer.")
    ] = "10m",
    every: Annotated[
        str | None, Option(metavar="DURATION", help="Repeat through the reports, up to the cut-off.")
    ] = None,
    mpc: shared.Mpc = 0,
    land: shared.Land = None,
    horizon: shared.Horizon = None,
    step: shared.Step = None,
    bbox: shared.Bbox = None,
    start: shared.Start = None,
    end: shared.End = None,
    mmsi: shared.Mmsi = None,
) -> None:
    """Forecast every ship from its last report, to the terminal, a table or a map."""
    from wakecast.report import tables, terminal, writing

    if out:
        writing.check_ahead(out, wakecast.Prediction, [*files, model], land)
    reports = wakecast.read(files, bbox=bbox, start=start, end=end, mmsi=mmsi)
    age = None if max_age.lower() == "none" else max_age
    prediction = wakecast.forecast(
        reports, model, horizon=horizon, step=step, at=at, max_age=age, every=every, mpc=mpc
    )
    cutoff = spell_moment(prediction.cutoff_s)
    if not len(prediction.cases):
        when = f"any multiple of {every} up to {cutoff}" if every else cutoff
        raise TooLittleDataError(
            f"no ship was heard within {max_age} before {when}: change --at, or give --max-age none"
        )
    terminal.log_dropped(prediction.dropped)
    if prediction.left_out:
        log.info(
            "Ships left out, as not heard within %s (see --max-age): %s", max_age, f"{prediction.left_out:,}"
        )
    log.info("Forecasts: %s, from reports up to %s", f"{len(prediction.cases):,}", cutoff)
    if out:
        wakecast.write(prediction, out, land=land)
        log.info("Wrote %s", out)
    else:
        terminal.show([tables.forecast_table(prediction, _TERMINAL_ROWS)])


def models(
    model: Annotated[
        str | None,
        Argument(metavar="[NAME|FILE]", help="Show one model's settings, or what a model file holds."),
    ] = None,
) -> None:
    """List the models, or describe one."""
    if model is None:
        return _print_pairs(wakecast.models())
    from wakecast.forecasters import predicting, registry

    chosen = predicting.name_or_model(model)
    if not isinstance(chosen, str):
        return _describe(chosen)
    defaults = dataclasses.asdict(registry.settings_of(chosen, {}))
    return _print_pairs(
        {chosen: wakecast.models()[chosen]}
        | {f"--set {name}": str(value) for name, value in defaults.items()}
    )


def _describe(model: "wakecast.Model") -> None:
    from wakecast.tracks.cleaning import spell_dropped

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
            "dropped": spell_dropped(record.dropped),
            "validation": f"off by {record.validation_error_m:,.0f} m on average; "
            f"dead reckoning by {record.validation_dead_reckoning_m:,.0f} m",
        }
    _print_pairs(facts)


def _print_pairs(pairs: dict[str, str]) -> None:
    width = max(map(len, pairs))
    print("\n".join(f"{name:{width}}  {text}" for name, text in pairs.items() if text))
