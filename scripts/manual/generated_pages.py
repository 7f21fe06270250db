"""A MkDocs hook that completes the Python reference and the command reference from the code."""

import ast
import html
from collections import defaultdict
from pathlib import Path
from typing import Any

import typer
from mkdocs.structure.pages import Page
from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

import wakecast
from wakecast.cli.main import app

PUBLIC_NAMES = Path(wakecast.__file__).with_suffix(".pyi")
REFERENCE_SECTIONS = ("Functions", "Classes", "Errors")


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    if page.file.src_uri == "reference.md":
        return f"{markdown}\n{python_reference()}"
    if page.file.src_uri == "commands.md":
        return f"{markdown}\n{command_reference()}"
    return markdown


def python_reference() -> str:
    """One mkdocstrings directive for each public name."""
    directives = defaultdict(list)
    for name, module in sorted(public_modules().items()):
        directives[section_of(name)].append(f"::: wakecast.{module}.{name}")
    blocks = []
    for section in REFERENCE_SECTIONS:
        blocks += [f"## {section}", *directives[section]]
    return "\n\n".join(blocks)


def public_modules() -> dict[str, str]:
    """The module that defines each public name."""
    statements = ast.parse(PUBLIC_NAMES.read_text(encoding="utf-8")).body
    imports = [statement for statement in statements if isinstance(statement, ast.ImportFrom)]
    return {alias.name: statement.module for statement in imports for alias in statement.names}


def section_of(name: str) -> str:
    value = getattr(wakecast, name)
    if not isinstance(value, type):
        return "Functions"
    return "Errors" if issubclass(value, Exception) else "Classes"


def command_reference() -> str:
    group = typer.main.get_command(app)
    sections = [describe_command(name, command) for name, command in group.commands.items()]
    return "\n\n".join([*sections, "## Options before the command", parameter_tables(group)])


def describe_command(name: str, command: TyperCommand) -> str:
    usage = " ".join(command.collect_usage_pieces(typer.Context(command)))
    blocks = [
        f"## {name}",
        html.escape(command.help, quote=False),
        f"```text\nwakecast {name} {usage}\n```",
        parameter_tables(command),
    ]
    return "\n\n".join(blocks)


def parameter_tables(command: TyperCommand | TyperGroup) -> str:
    """A table for each group of options that `--help` shows."""
    rows = defaultdict(list)
    for parameter in command.params:
        if not parameter.hidden:
            rows[parameter.rich_help_panel or "Arguments and options"].append(parameter_row(parameter))
    tables = [
        "\n".join([f"| {panel} | Default | Meaning |", "|---|---|---|", *lines])
        for panel, lines in rows.items()
    ]
    return "\n\n".join(tables)


def parameter_row(parameter: TyperArgument | TyperOption) -> str:
    meaning = html.escape(parameter.help or "", quote=False).replace("|", r"\|")
    return f"| `{spelling_of(parameter)}` | {default_of(parameter)} | {meaning} |"


def spelling_of(parameter: TyperArgument | TyperOption) -> str:
    if isinstance(parameter, TyperArgument):
        return parameter.metavar or parameter.name.upper()
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    if parameter.is_flag:
        return names
    return f"{names} {parameter.metavar or parameter.type.name.upper()}"


def default_of(parameter: TyperArgument | TyperOption) -> str:
    if parameter.required:
        return "required"
    if isinstance(parameter.show_default, str):
        return parameter.show_default
    if parameter.default is None or parameter.default is False:
        return ""
    return f"`{parameter.default}`"
