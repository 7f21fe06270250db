"""The examples in the manual and the docstrings run, and the manual's links and commands are real."""

import doctest
import inspect
import re
from pathlib import Path

import polars as pl
import pytest
import typer
from markdown.extensions.toc import slugify

import wakecast
from wakecast.cli.main import app

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("README*.md"), ROOT / "CONTRIBUTING.md", *ROOT.glob("docs/**/*.md")])
SAMPLE_SHIPS = 4


def page_name(page):
    return page.relative_to(ROOT).as_posix()


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def anchors_in(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {slugify(heading, "-") for heading in headings}


def public_objects():
    """Each public name, and each public member of a public class."""
    objects = {name: getattr(wakecast, name) for name in wakecast.__all__}
    classes = {name: value for name, value in objects.items() if inspect.isclass(value)}
    for class_name, value in classes.items():
        for name, member in inspect.getmembers(value):
            if not name.startswith("_"):
                objects[f"{class_name}.{name}"] = member
    return objects


def is_own_method(value):
    is_method = inspect.isfunction(value) or inspect.ismethod(value)
    return is_method and value.__module__.startswith("wakecast.")


def parameters_of(function):
    parameters = inspect.signature(function).parameters
    return [parameter for name, parameter in parameters.items() if name != "self"]


def runnable_examples(value):
    examples = doctest.DocTestParser().get_examples(inspect.getdoc(value) or "")
    return [example.source for example in examples if not example.options.get(doctest.SKIP)]


PUBLIC = public_objects()
FUNCTIONS = [name for name in wakecast.__all__ if inspect.isfunction(PUBLIC[name])]
METHODS = [name for name, value in PUBLIC.items() if "." in name and is_own_method(value)]


@pytest.fixture(scope="module")
def small_sample(tmp_path_factory):
    """A few ships of the bundled week, in the hours that the examples ask for. All of it takes minutes."""
    day = pl.col("time").dt.day()
    hour = pl.col("time").dt.hour()
    early = day.is_in([1, 3]) & hour.is_between(12, 16)
    late = (day == 7) & hour.is_in([11, 12, 13, 14, 20, 21, 22, 23])
    reports = pl.read_parquet(wakecast.sample_reports()).filter(early | late)
    ships = reports.group_by("mmsi").len().top_k(SAMPLE_SHIPS, by=["len", "mmsi"])
    path = tmp_path_factory.mktemp("sample") / "new-york.parquet"
    reports.join(ships, "mmsi", "semi", maintain_order="left").write_parquet(path)
    return path


@pytest.fixture
def run_example(tmp_path, monkeypatch, small_sample):
    """Keeps the files that an example writes, and the models that it registers, from other tests."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("wakecast.forecasters.registry._REGISTERED", {})

    def run(example, names):
        # Only the whole week has places with many visits.
        if "min_visits" not in example:
            monkeypatch.setattr(wakecast, "sample_reports", lambda: small_sample)
        exec(example, names)

    return run


@pytest.mark.parametrize("page", [page for page in PAGES if code_blocks(page, "python")], ids=page_name)
def test_examples_in_the_manual_run(run_example, page):
    names = {"__name__": "__main__"}
    for example in code_blocks(page, "python"):
        # One epoch, and not the minutes that an example of real training takes.
        run_example(example.replace('), "wake"', '), "wake", epochs=1'), names)
    assert "wakecast" in names


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if runnable_examples(value)])
def test_examples_in_the_docstrings_run(run_example, name):
    names = {"__name__": "__main__", "wakecast": wakecast}
    for example in runnable_examples(PUBLIC[name]):
        run_example(example, names)


@pytest.mark.parametrize("name", FUNCTIONS + METHODS)
def test_no_public_function_hides_its_parameters(name):
    for parameter in parameters_of(PUBLIC[name]):
        assert parameter.kind != parameter.VAR_KEYWORD or parameter.name == "settings"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_public_functions_document_their_arguments_result_and_use(name):
    function = PUBLIC[name]
    docstring = inspect.getdoc(function) or ""
    sections = set(re.findall(r"(?m)^(\w+):$", docstring))
    assert "Example" in sections
    if inspect.signature(function).return_annotation not in (None, "None"):
        assert sections & {"Returns", "Yields"}
    for parameter in parameters_of(function):
        assert "Args" in sections
        assert re.search(rf"(?m)^    \**{parameter.name}:", docstring), parameter.name


@pytest.mark.parametrize("name", wakecast.__all__ + METHODS)
def test_everything_public_has_a_docstring(name):
    assert inspect.getdoc(PUBLIC[name])


def test_every_command_in_the_manual_has_only_real_options():
    commands = typer.main.get_command(app).commands
    scripts = "".join(block for page in PAGES for block in code_blocks(page, "sh"))
    lines = re.findall(r"(?m)^wakecast (\w[^#\n]*)", scripts)
    assert len(lines) > 40
    for line in lines:
        name, *words = line.split()
        known = {option for parameter in commands[name].params for option in parameter.opts}
        used = {word for word in words if re.match(r"--?[a-z]", word)}
        assert used <= known, line


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            assert anchor in anchors_in(linked), f"{target}#{anchor}"
