"""Keeps a benchmark's results between runs, and writes them into the manual."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
KEPT = ROOT / "build" / "benchmarks"


def kept(name: str, measure: Callable[[], Any]) -> Any:
    """So that a long run resumes. Remove build/benchmarks to measure afresh."""
    path = KEPT / f"{name}.json"
    if not path.exists():
        KEPT.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(measure(), default=float))
        print(name, path.read_text()[:200], flush=True)
    return json.loads(path.read_text())


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def publish(page: str, tables: dict[str, str]) -> None:
    """Replace the table under each `<!-- name -->` line of a page."""
    path = ROOT / page
    text = path.read_text(encoding="utf-8")
    for name, new in tables.items():
        text, count = re.subn(
            rf"(<!-- {name} -->\n)(?:\|.*\n)*", lambda found, new=new: f"{found[1]}{new}\n", text
        )
        if not count:
            raise SystemExit(f"{path} has no place for the table {name}")
    path.write_text(text, encoding="utf-8")
    print(f"Wrote {path}")


def title(path: Path) -> str:
    return path.stem.replace("-", " ").title()
