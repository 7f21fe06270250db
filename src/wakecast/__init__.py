"""Says where ships will be, from AIS data.

Example:
    >>> model = wakecast.train("AIS_2024_01_01.zip")  # doctest: +SKIP
    >>> forecast = model.predict("AIS_2024_01_02.zip", at="2024-01-02T12:00")  # doctest: +SKIP
"""

from typing import Any as _Any

import lazy_loader

from wakecast.core.display import Drawable as _Drawable
from wakecast.core.display import Plottable as _Plottable

__version__ = "0.3.0"

# The public names are listed in `__init__.pyi`. Each is imported on first use, so that `--help` is quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _draw_html(result: object) -> str | None:
    from wakecast.report.notebook import embedded

    return embedded(result)


def _draw_figure(attention: _Any) -> object:
    from wakecast.report.attention_plot import attention_figure

    return attention_figure(attention)


_Drawable.draw_html = _draw_html
_Plottable.draw_figure = _draw_figure
