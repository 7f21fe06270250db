"""The command `models`."""

import dataclasses
from typing import Annotated

from typer import Argument

import wakecast
from wakecast.cli.model_files import describe_model
from wakecast.cli.options import Json
from wakecast.cli.output import say_facts, show_json
from wakecast.forecasters import registry


def models(
    model: Annotated[
        str | None, Argument(metavar="NAME|FILE", help="A model's name, or a model file, to describe.")
    ] = None,
    json: Json = False,
) -> None:
    """List the models, show the settings of one, or describe a model file."""
    if model is None:
        _list_models(json)
        return
    from wakecast.pipeline.one_call import name_or_model

    chosen = name_or_model(model)
    if isinstance(chosen, str):
        _show_settings(chosen, json)
    else:
        describe_model(chosen, json)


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
        say_facts({name: summary} | options)
