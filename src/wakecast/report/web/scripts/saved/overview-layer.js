/** Draws every ship in brief. */

import { element } from "wakecast/shared/dom.js";
import { describeShip } from "wakecast/shared/format.js";
import { unpackLine } from "wakecast/shared/geometry.js";
import { COLORS, LINE_STYLES } from "wakecast/shared/styles.js";

const LINE_WIDTHS_PX = { past: 0.7, truth: 1.8, forecast: 1.8 };
const MOVING_DOT_STYLE = { stroke: false, fillColor: COLORS.ship, fillOpacity: 1, radius: 3.5 };
const STOPPED_DOT_STYLE = { stroke: false, fillColor: COLORS.stoppedShip, fillOpacity: 1, radius: 2.5 };

function drawInBrief(ship, basemap) {
  const layers = [];
  for (const [kind, weight] of Object.entries(LINE_WIDTHS_PX)) {
    if (kind in ship.lines) {
      layers.push(L.polyline(unpackLine(ship.lines[kind], basemap), { ...LINE_STYLES[kind], weight }));
    }
  }
  layers.push(L.circleMarker(ship.position, ship.moving ? MOVING_DOT_STYLE : STOPPED_DOT_STYLE));
  return layers;
}

/** The first ships are drawn on top. A click on a ship's dot or lines calls `onSelect` with that ship. */
export function drawOverview(ships, basemap, onSelect) {
  const overview = L.featureGroup();
  for (const ship of ships.toReversed()) {
    for (const layer of drawInBrief(ship, basemap)) {
      layer.ship = ship;
      overview.addLayer(layer);
    }
  }
  overview.bindTooltip(({ ship }) => element("span", `${ship.label}: ${describeShip(ship)}`), { sticky: true });
  overview.on("click", (event) => onSelect(event.propagatedFrom.ship));
  return overview;
}
