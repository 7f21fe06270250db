/** Starts the map of a saved forecast or evaluation. */

import { drawDestination } from "wakecast/saved/destination-layer.js";
import { clearDetails, showDetails } from "wakecast/saved/details.js";
import { OverviewLayer } from "wakecast/saved/overview-layer.js";
import { SearchList } from "wakecast/saved/search-list.js";
import { CoastLayer } from "wakecast/shared/coast-layer.js";
import { byId, element, readMapData } from "wakecast/shared/dom.js";
import { forecastFacts } from "wakecast/shared/forecast-facts.js";
import { describeShip, formatPosition } from "wakecast/shared/format.js";
import { addLegend } from "wakecast/shared/legend.js";
import { createMap, zoomTo } from "wakecast/shared/map.js";
import { drawShip, forecastBounds } from "wakecast/shared/ship-layer.js";
import { LINE_STYLES, USED_WATER_STYLE } from "wakecast/shared/styles.js";

const ZOOM = { maxZoom: 15, paddingPx: 40 };
const DIMMED_OPACITY = 0.3;

const { basemap, model, isEvaluation, destination, ships: unsortedShips } = readMapData();
const ships = unsortedShips.toSorted((a, b) => a.rank - b.rank);

const map = createMap(basemap);
const overview = new OverviewLayer(ships, basemap, select);
const selectedLayer = L.layerGroup().addTo(map);
const list = new SearchList(ships, {
  namesOf: (ship) => [...ship.names, ship.label],
  describe: (ship) => [ship.label, element("small", describeShip(ship)), element("small", ship.issued)],
  onSelect: select,
});

function lineKindsInUse() {
  const isInUse = {
    truth: isEvaluation,
    route: ships.some((ship) => ship.routes.length > 0),
    passage: ships.some((ship) => ship.passages.length > 0),
  };
  return Object.keys(LINE_STYLES).filter((kind) => isInUse[kind] ?? true);
}

function clockAt(isoTime, utcOffsetS) {
  const [, time] = new Date(Date.parse(isoTime) + 1000 * utcOffsetS).toISOString().split("T");
  return time.slice(0, "hh:mm".length);
}

function showAll() {
  list.highlight(null);
  selectedLayer.clearLayers();
  clearDetails();
  if (ships.length > 0) {
    zoomTo(map, overview.getBounds(), ZOOM);
  }
  overview.addTo(map).setOpacity(1);
}

function select(ship) {
  list.highlight(ship);
  if (isEvaluation) {
    // Its cases are from different times, so the others are not this ship's surroundings.
    overview.remove();
  } else {
    overview.setOpacity(DIMMED_OPACITY);
  }
  const formatClock = (isoTime) => clockAt(isoTime, ship.utcOffsetS);
  showDetails(ship.label, [
    ["Reported", `${ship.issued}, at ${formatPosition(L.latLng(ship.position))}: ${ship.detail}`],
    ...forecastFacts(ship, formatClock),
  ]);
  selectedLayer.clearLayers();
  zoomTo(map, forecastBounds(ship, basemap), ZOOM);
  selectedLayer.addLayer(drawShip(ship, basemap, formatClock));
}

if (destination) {
  drawDestination(destination, basemap).addTo(map);
}
addLegend(map, lineKindsInUse(), model);
byId("all").addEventListener("click", showAll);
if (isEvaluation && ships.length > 0) {
  select(ships[0]);
} else {
  showAll();
}
// Last, so that it draws only the tiles of the first view.
new CoastLayer(basemap, USED_WATER_STYLE).addTo(map);
