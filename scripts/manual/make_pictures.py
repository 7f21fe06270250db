"""Remake the tutorial's pictures from the bundled week. Needs Chromium on the PATH.

python scripts/manual/make_pictures.py
"""

import io
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

import wakecast

PICTURES = Path(__file__).parents[2] / "docs" / "pictures"
CUTOFF = "2020-12-07T14:00"
TRAINING_END = "2020-12-06"
SELECTED_MMSI = "367784630"
WINDOW = {"width": 1100, "height": 760}
# The title and the map, without the tables below them.
SHOWN = {"x": 0, "y": 0, "width": 1100, "height": 760}
DRAWING_TIME_MS = 1500
# A small palette makes the files a third of the size.
PALETTE_COLORS = 128


def tutorial_results() -> dict[str, object]:
    """What the tutorial draws, by the name of its picture."""
    reports = wakecast.sample_reports()
    model = wakecast.train(wakecast.read(reports, end=TRAINING_END), epochs=0)
    return {
        "traffic": wakecast.inspect(reports),
        "forecast": wakecast.forecast(reports, at=CUTOFF),
        "evaluation": wakecast.evaluate(reports, model),
    }


def save_picture(page: Page, name: str) -> None:
    page.wait_for_timeout(DRAWING_TIME_MS)
    picture = Image.open(io.BytesIO(page.screenshot(clip=SHOWN))).convert("RGB")
    reduced = picture.quantize(PALETTE_COLORS, method=Image.Quantize.FASTOCTREE)
    reduced.save(PICTURES / f"{name}.png", optimize=True)


def main() -> None:
    results = tutorial_results()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport=WINDOW)
        for name, result in results.items():
            path = Path(folder) / f"{name}.html"
            wakecast.write(result, path)
            page.goto(path.as_uri())
            save_picture(page, name)
        page.goto((Path(folder) / "forecast.html").as_uri())
        page.get_by_role("button", name=SELECTED_MMSI).click()
        save_picture(page, "ship")


if __name__ == "__main__":
    main()
