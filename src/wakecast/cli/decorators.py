"""Decorators that add to a command. Typer reads options from a function's signature."""

import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import Annotated, Any

from typer import Option

import wakecast

type Command = Callable[..., None]

Cluster = Annotated[str | None, Option(metavar="ADDRESS|local", help="Spread the work over a Ray cluster.")]


def with_cluster_option(command: Command) -> Command:
    """Add `--cluster`, which the command itself does not have to know about."""

    @functools.wraps(command)
    def run(*, cluster: str | None, **arguments: Any) -> None:
        connection = wakecast.cluster(cluster) if cluster else contextlib.nullcontext()
        with connection:
            command(**arguments)

    option = Parameter("cluster", Parameter.KEYWORD_ONLY, default=None, annotation=Cluster)
    _set_parameters(run, [*_parameters_of(command), option])
    return run


def with_head_start(command: Command, like: str | None = None) -> Command:
    """On a first run, let other cores compile the command's loops, or those of one that it is `like`."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        from wakecast.parallel.head_start import compiling_ahead

        with compiling_ahead(like or command.__name__):
            command(**arguments)

    return run


def with_option_groups(command: Command) -> Command:
    """Typer has no groups of options, so each parameter that is a dataclass is replaced by its fields."""
    own_parameters = []
    group_types: dict[str, Any] = {}
    for parameter in _parameters_of(command):
        if dataclasses.is_dataclass(parameter.annotation):
            group_types[parameter.name] = parameter.annotation
        else:
            own_parameters.append(parameter)

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        groups = {}
        for name, group_type in group_types.items():
            values = {field.name: arguments.pop(field.name) for field in dataclasses.fields(group_type)}
            groups[name] = group_type(**values)
        command(**arguments, **groups)

    fields = [field for group_type in group_types.values() for field in _parameters_of(group_type)]
    _set_parameters(run, [*own_parameters, *fields])
    return run


def _parameters_of(function: Callable[..., object]) -> list[Parameter]:
    return list(inspect.signature(function).parameters.values())


def _set_parameters(command: Any, parameters: list[Parameter]) -> None:
    # As keywords, required and optional parameters may come in any order.
    keywords = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in parameters]
    command.__signature__ = inspect.Signature(keywords)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
