"""A progress bar, where someone is there to see it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress


@contextmanager
def progress_bar(title: str, total: int, wanted: bool, done: int = 0) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each of `total` steps."""
    console = Console(stderr=True)
    hidden = not (wanted and (console.is_terminal or console.is_jupyter))
    with Progress(console=console, transient=True, disable=hidden) as progress:
        bar = progress.add_task(title, total=total, completed=done)
        yield lambda: progress.advance(bar)
