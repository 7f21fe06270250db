"""Lets results show themselves in a notebook, without depending on the code that draws pages."""

from collections.abc import Callable
from typing import Any, ClassVar


class Drawable:
    """A result that has a page. The package's `__init__` supplies the function that draws it."""

    draw_html: ClassVar[Callable[[object], str | None]]

    def _repr_html_(self) -> str | None:
        return Drawable.draw_html(self)


class Plottable:
    """A result that has a Matplotlib figure. The package's `__init__` supplies the function that draws it."""

    draw_figure: ClassVar[Callable[[Any], Any]]
