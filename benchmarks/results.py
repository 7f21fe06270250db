"""Keeps a benchmark's results between runs, and writes them into the manual."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
KEPT = ROOT / "build" / "benchmarks"
PREVIEW_CHARACTERS = 200


def kept(name: str, measure: Callable[[], Any]) -> Any:
    """The saved result, or else a new one, so that a long run resumes.

    Remove build/benchmarks to measure again.
    """
    path = KEPT / f"{name}.json"
    if not path.exists():
        KEPT.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(measure(), default=float))
        print(name, path.read_text()[:PREVIEW_CHARACTERS], flush=True)
    return json.loads(path.read_text())


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A Markdown table, with labels on the left and figures aligned to the right."""
    alignment = ["---", *("---:" for _ in header[1:])]
    lines = [header, alignment, *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def publish(page: str, tables: dict[str, str]) -> None:
    """Replace the table under each `<!-- name -->` line of a page."""
    path = ROOT / page
    text = path.read_text(encoding="utf-8")
    for name, new_table in tables.items():
        marker = f"<!-- {name} -->\n"
        before, found, after = text.partition(marker)
        if not found:
            raise SystemExit(f"{path} has no place for the table {name}")
        after_old_table = re.sub(r"\A(\|.*\n)*", "", after)
        text = f"{before}{marker}{new_table}\n{after_old_table}"
    path.write_text(text, encoding="utf-8")
    print(f"Wrote {path}")


def title(path: Path) -> str:
    return path.stem.replace("-", " ").title()
