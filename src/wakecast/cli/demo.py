"""The command `demo`."""

from pathlib import Path
from typing import Annotated

import wakecast
from wakecast.cli.evaluate import show_evaluation
from wakecast.cli.options import Json, output
from wakecast.cli.output import say


def demo(
    out: Annotated[Path, output("The folder for the results.", "DIR")] = Path("wakecast-demo"),
    json: Json = False,
) -> None:
    """Compare the models on a bundled week of New York Harbor, and write a page with a map."""
    from wakecast.demonstration import REPORT_NAME

    evaluation = wakecast.demo(out)
    show_evaluation(evaluation, json=json, with_breakdowns=False)
    if not json:
        say(
            f"Open {out / REPORT_NAME} in a browser for the map and the detailed scores.",
            f"To try the other commands, use the AIS reports in {out / wakecast.sample_reports().name}",
        )
