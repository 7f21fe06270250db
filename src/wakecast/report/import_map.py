"""Puts the pages' JavaScript modules inside a page.

A saved page is one file, and a browser loads no module from a file:// address. So each module becomes a
data: URL in an import map. Such a URL has no folder, so modules import each other by their full names, as
in "wakecast/shared/dom.js".
"""

import base64
from pathlib import Path

_SCRIPTS = Path(__file__).parent / "web" / "scripts"


def import_map(entry: str) -> dict[str, dict[str, str]]:
    """The modules that an entry such as "live/page.js" may import: the shared ones, and its own folder's."""
    imports = {}
    for folder in (_SCRIPTS / "shared", (_SCRIPTS / entry).parent):
        for path in sorted(folder.glob("*.js")):
            name = f"wakecast/{folder.name}/{path.name}"
            imports[name] = _data_url(name, path.read_text(encoding="utf-8"))
    return {"imports": imports}


def _data_url(name: str, source: str) -> str:
    # The comment gives the module its name in the browser's debugger and error messages.
    named_source = f"{source}//# sourceURL={name}\n"
    return "data:text/javascript;base64," + base64.b64encode(named_source.encode()).decode()
