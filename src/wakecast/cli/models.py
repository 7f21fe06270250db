"""The command `models`."""

import dataclasses
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import wakecast
from wakecast.cli.model_files import describe_model
from wakecast.cli.options import Figures, Json
from wakecast.cli.output import say_facts, show_json, wrote
from wakecast.core.errors import SettingError
from wakecast.forecasters import registry


def models(
    model: Annotated[
        str | None, Argument(metavar="NAME|FILE", help="A model's name, or a model file, to describe.")
    ] = None,
    losses: Annotated[
        Path | None, Option(metavar="FILE", help="Write a model file's loss curves as a table, such as .csv.")
    ] = None,
    figures: Figures = None,
    json: Json = False,
) -> None:
    """List the models, show the settings of one, or describe a model file."""
    if losses or figures:
        _write_losses(model, losses, figures)
        return
    if model is None:
        _list_models(json)
        return
    from wakecast.pipeline.one_call import name_or_model

    chosen = name_or_model(model)
    if isinstance(chosen, str):
        _show_settings(chosen, json)
    else:
        describe_model(chosen, json)


def _write_losses(file: str | None, table: Path | None, figures: Path | None) -> None:
    if file is None or registry.is_model(file):
        raise SettingError("loss curves are kept with a trained model: give its file")
    from wakecast.io.files.atomic import check_output
    from wakecast.report.figure_files import require_losses

    model = wakecast.load(file)
    require_losses(model)
    if table:
        wakecast.write(model.losses, check_output(table, [file]))
        wrote(table)
    if figures:
        wakecast.write_figures(model, figures)
        wrote(figures)


def _list_models(json: bool) -> None:
    if json:
        show_json(wakecast.models())
    else:
        say_facts(wakecast.models())


def _show_settings(name: str, json: bool) -> None:
    summary = wakecast.models()[name]
    defaults = dataclasses.asdict(registry.settings_of(name, {}))
    if json:
        show_json({"name": name, "summary": summary, "settings": defaults})
    else:
        options = {f"--set {setting}": str(value) for setting, value in defaults.items()}
        presets = registry.kind_of(name).presets
        options |= {f"--set {setting}": " or ".join(choices) for setting, choices in presets.items()}
        say_facts({name: summary} | options)
