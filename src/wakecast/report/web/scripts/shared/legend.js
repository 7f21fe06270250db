/** The map's legend. */

import { element } from "wakecast/shared/dom.js";
import { COLORS, LINE_STYLES } from "wakecast/shared/styles.js";

export const REGION_SWATCH = {
  height: "12px",
  borderRadius: "4px",
  border: `1px solid ${COLORS.forecast}`,
  background: `${COLORS.forecast}20`,
};
const USED_WATER_SWATCH = { height: "10px", background: COLORS.usedWater };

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

/** Adds a legend of these entries, and returns its element. */
export function addLegendOf(map, entries) {
  const legend = element("div", ...entries);
  legend.className = "legend";
  const control = L.control({ position: "bottomleft" });
  control.onAdd = () => legend;
  control.addTo(map);
  return legend;
}
