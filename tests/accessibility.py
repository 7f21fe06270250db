"""Checks that a page can be used with a screen reader, on a phone and on paper."""

from pathlib import Path

import pytest

DESK = {"width": 1280, "height": 800}
PHONE = {"width": 360, "height": 640}
# A4 inside margins of 12 mm, in CSS pixels. Use it with `page.emulate_media(media="print")`.
A4 = {"width": 703, "height": 1032}

# The least size of WCAG 2.2, level AA.
MIN_TARGET_PX = 24

_AXE = Path(__file__).parents[1] / "node_modules" / "axe-core" / "axe.min.js"
_RUN_AXE = """async () => {
    const { violations } = await axe.run({ resultTypes: ["violations"] });
    return violations
        .filter(({ impact }) => ["serious", "critical"].includes(impact))
        .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.target}: ${node.failureSummary}`));
}"""
# A checkbox is tapped by its label. Links in running text are exempt, as in WCAG.
_FIND_SMALL_TARGETS = """(leastPx) => Array.from(
    document.querySelectorAll("button, input, select, summary, [role=button]"),
    (control) => control.closest("label") ?? control,
).filter((control) => {
    const { width, height } = control.getBoundingClientRect();
    return control.checkVisibility({ visibilityProperty: true }) && Math.min(width, height) < leastPx - 0.5;
}).map((control) => `smaller than ${leastPx} px: ${control.outerHTML.slice(0, 100)}`)"""


def accessibility_problems(page):
    """What axe-core finds serious or critical in the page as it is now, and controls too small to tap."""
    if not _AXE.exists():
        pytest.skip("needs axe-core: run npm ci")
    if not page.evaluate("'axe' in window"):
        page.evaluate(_AXE.read_text(encoding="utf-8"))
    return page.evaluate(_RUN_AXE) + page.evaluate(_FIND_SMALL_TARGETS, MIN_TARGET_PX)
