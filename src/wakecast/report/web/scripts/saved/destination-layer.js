/** Draws the place that the ships are bound for, with its name. */

import { unpackLine } from "wakecast/shared/geometry.js";

const STYLE = { color: "#8a1c7c", weight: 2, fillOpacity: 0.1, interactive: false };

export function drawDestination({ name, isArea, lines }, basemap) {
  const points = lines.map((line) => unpackLine(line, basemap));
  const shape = isArea ? L.polygon(points, STYLE) : L.polyline(points, STYLE);
  // Leaflet would read a string as HTML.
  const label = document.createElement("span");
  label.textContent = name;
  return shape.bindTooltip(label, { permanent: true, direction: "top" });
}
