"""The manual's Python examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
import typer

from wakecast.cli.main import app

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
EXAMPLES = {
    page.name: examples
    for page in PAGES
    if (examples := re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("wakecast.forecasters.registry._REGISTERED", {})
    names = {"__name__": "__main__"}
    for example in EXAMPLES[page]:
        # One epoch, and not the minutes that an example of real training takes.
        exec(example.replace('), "wake"', '), "wake", epochs=1'), names)
    assert "wakecast" in names


def test_every_command_in_the_manual_has_only_real_options():
    group = typer.main.get_command(app)
    lines = [
        line
        for page in PAGES
        for line in re.findall(r"(?m)^wakecast (\w[^#\n]*)", page.read_text(encoding="utf-8"))
    ]
    assert len(lines) > 40
    for name, *words in map(str.split, lines):
        known = {option for parameter in group.commands[name].params for option in parameter.opts}
        assert {word for word in words if re.match(r"--?[a-z]", word)} <= known, name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not heading or f"# {heading.replace('-', ' ')}\n" in linked.read_text(encoding="utf-8").lower()
