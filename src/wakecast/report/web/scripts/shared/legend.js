/** The map's legend. */

import { element } from "wakecast/shared/dom.js";
import { COLORS, LINE_STYLES } from "wakecast/shared/styles.js";

const REGION_SWATCH = {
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

/** Adds a legend for these keys of `LINE_STYLES`, and returns its element. */
export function addLegend(map, lineKinds, modelName = null) {
  const legend = element(
    "div",
    ...lineKinds.map((kind) => lineEntry(kind, modelName)),
    legendEntry("90% region", REGION_SWATCH),
    legendEntry("water that ships used", USED_WATER_SWATCH),
  );
  legend.className = "legend";
  const control = L.control({ position: "bottomleft" });
  control.onAdd = () => legend;
  control.addTo(map);
  return legend;
}
