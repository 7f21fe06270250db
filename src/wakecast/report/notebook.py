"""Pages inside a notebook's cell."""

import html

from wakecast.core.errors import WakecastError
from wakecast.report.pages import page_of

_STYLE = "width: 100%; height: 660px; border: 0"


def embedded(result: object) -> str | None:
    """The result's page in a sandbox, so that page and notebook cannot touch each other.

    For a result that cannot be drawn it is None, and the notebook shows the result as text.
    """
    try:
        page = html.escape(page_of(result))
    except WakecastError:
        return None
    return f'<iframe sandbox="allow-scripts" style="{_STYLE}" srcdoc="{page}"></iframe>'
