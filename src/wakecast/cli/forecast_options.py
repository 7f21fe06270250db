"""Options that `predict`, `locate` and `arrivals` share."""

from typing import Annotated

from typer import Option

Model = Annotated[
    str,
    Option(
        "--model", "-m", metavar="FILE|NAME", help="A model file, or a name. wake works without training."
    ),
]
At = Annotated[
    str | None,
    Option(
        metavar="TIME",
        help="The cut-off: forecast from this time, and ignore later reports.",
        show_default="the newest report",
    ),
]
MaxAge = Annotated[
    str,
    Option(
        metavar="DURATION|auto|none",
        help="Leave out ships whose last report is older than this. "
        "auto is 10m, or up to 4h for a ship that is heard rarely.",
    ),
]


def parse_max_age(text: str) -> str | None:
    """`--max-age`, as the Python functions take it."""
    return None if text.lower() == "none" else text


def describe_max_age(text: str) -> str:
    """The words that follow "heard" in a message."""
    max_age = parse_max_age(text)
    if max_age is None:
        return "at any time"
    return "lately" if max_age == "auto" else f"within {max_age}"
