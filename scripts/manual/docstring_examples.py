"""A Griffe extension that shows the `Example:` section of a docstring as code."""

import re
from typing import Any

import griffe


class ExampleAsCode(griffe.Extension):
    """Griffe reads `>>>` lines as code only under the heading `Examples:`."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = re.sub(r"(?m)^Example:$", "Examples:", obj.docstring.value)
