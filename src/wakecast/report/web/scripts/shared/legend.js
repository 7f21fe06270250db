/** The map's legend, which folds away, and keeps clear of what is selected. */

import { element } from "wakecast/shared/dom.js";
import { overlap } from "wakecast/shared/labels.js";
import { addFoldingPanel } from "wakecast/shared/panel.js";
import { COLORS, LINE_STYLES } from "wakecast/shared/styles.js";

export const REGION_SWATCH = {
  height: "12px",
  borderRadius: "4px",
  border: `1px solid ${COLORS.forecast}`,
  background: `${COLORS.forecast}20`,
};
const USED_WATER_SWATCH = { height: "10px", background: COLORS.usedWater };
// A narrower map has no room beside an open legend.
const MIN_MAP_WIDTH_PX = 650;
const MIN_MAP_HEIGHT_PX = 450;

const panels = new WeakMap();

export function legendEntry(name, swatchStyle) {
  const swatch = element("i");
  Object.assign(swatch.style, swatchStyle);
  return element("div", swatch, name);
}

function lineEntry(kind, modelName) {
  const { name, color, weight, dashArray } = LINE_STYLES[kind];
  const pattern = dashArray ? "dashed" : "solid";
  const text = kind === "forecast" && modelName ? `${name} (${modelName})` : name;
  return legendEntry(text, { borderTop: `${weight}px ${pattern} ${color}` });
}

export function usedWaterEntry() {
  return legendEntry("water that ships used", USED_WATER_SWATCH);
}

/** Adds a legend for these keys of `LINE_STYLES`, and returns its element. */
export function addLegend(map, lineKinds, modelName = null) {
  const lineEntries = lineKinds.map((kind) => lineEntry(kind, modelName));
  return addLegendOf(map, [...lineEntries, legendEntry("90% region", REGION_SWATCH), usedWaterEntry()]);
}

/** Adds a legend of these entries, and returns their parent. On a small map it starts folded. */
export function addLegendOf(map, entries) {
  const legend = element("div", ...entries);
  // On a phone it may scroll, also by keys.
  Object.assign(legend, { className: "legend", tabIndex: 0, role: "group", ariaLabel: "Legend" });
  const panel = addFoldingPanel(map, "bottomleft", "Legend", legend);
  panel.open = isWide(map) && map.getSize().y >= MIN_MAP_HEIGHT_PX;
  panels.set(map, panel);

  panel.firstChild.addEventListener("click", (event) => {
    // The element's own event comes later, and also when a script folds it.
    event.preventDefault();
    panel.open = !panel.open;
    map.fire("legendtoggle").fire("roomchange");
  });
  foldOverNewSelections(map, panel);
  return legend;
}

/** How much of the map's left or bottom edge a view must leave to the legend and the credit. */
export function roomForLegend(map) {
  const panel = panels.get(map);
  if (!panel?.checkVisibility()) {
    return { leftPx: 0, bottomPx: 0 };
  }
  const box = panel.getBoundingClientRect();
  const frame = map.getContainer().getBoundingClientRect();
  if (panel.open && isWide(map)) {
    return { leftPx: box.right - frame.left, bottomPx: 0 };
  }
  return { leftPx: 0, bottomPx: frame.bottom - box.top };
}

/** Marks a feature group as a selection, which the legend must not cover. `key` tells selections apart. */
export function asSelection(group, key, bounds = group.getBounds()) {
  return group.on("add", () => group._map.fire("selection", { key, bounds }));
}

function isWide(map) {
  return map.getSize().x >= MIN_MAP_WIDTH_PX;
}

function covers(map, panel, bounds) {
  const frame = map.getContainer().getBoundingClientRect();
  const topLeft = map.latLngToContainerPoint(bounds.getNorthWest());
  const size = map.latLngToContainerPoint(bounds.getSouthEast()).subtract(topLeft);
  return overlap(panel.getBoundingClientRect(), new DOMRect(frame.x + topLeft.x, frame.y + topLeft.y, size.x, size.y));
}

/** A live page draws its selection again every second, and the reader may have opened the legend on purpose. */
function foldOverNewSelections(map, panel) {
  let shownKeys = new Set();
  let drawn = [];

  function check() {
    if (drawn.some(({ key, bounds }) => !shownKeys.has(key) && covers(map, panel, bounds))) {
      panel.open = false;
      map.fire("roomchange");
    }
    shownKeys = new Set(drawn.map(({ key }) => key));
    drawn = [];
  }

  map.on("selection", (selection) => {
    // It waits for the zoom that often follows.
    if (drawn.push(selection) === 1) {
      requestAnimationFrame(check);
    }
  });
}
