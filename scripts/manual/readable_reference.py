"""Griffe extensions that make the Python reference easier to read."""

import inspect
import re
from typing import Any

import griffe


class ExampleAsCode(griffe.Extension):
    """Griffe reads `>>>` lines as code only under the heading `Examples:`."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = re.sub(r"(?m)^Example:$", "Examples:", obj.docstring.value)


class DefaultsAsValues(griffe.Extension):
    """Shows the value of a default that is a named constant, since the reader cannot look the name up."""

    def on_function_instance(self, *, func: griffe.Function, **_: Any) -> None:
        if not func.docstring or "Args:" not in func.docstring.value:
            return
        signature = inspect.signature(griffe.dynamic_import(func.path))
        for parameter in func.parameters:
            if isinstance(parameter.default, griffe.ExprName | griffe.ExprAttribute):
                value = signature.parameters[parameter.name].default
                if isinstance(value, str | int | float | tuple):
                    parameter.default = repr(value)
