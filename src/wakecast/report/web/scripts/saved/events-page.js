/** Starts a page of events: a list, and a map of all of them or of the chosen one. */

import { drawEvent, eventLegend } from "wakecast/saved/event-layer.js";
import { SearchList } from "wakecast/saved/search-list.js";
import { CoastLayer } from "wakecast/shared/coast-layer.js";
import { byId, element, readMapData } from "wakecast/shared/dom.js";
import { toBounds } from "wakecast/shared/geometry.js";
import { addLegendOf, usedWaterEntry } from "wakecast/shared/legend.js";
import { createMap, zoomTo } from "wakecast/shared/map.js";
import { USED_WATER_STYLE } from "wakecast/shared/styles.js";

const OVERVIEW_ZOOM = { maxZoom: 13, paddingPx: 40 };
const EVENT_ZOOM = { maxZoom: 17, paddingPx: 40 };
const DOT_STYLE = { color: "white", weight: 1.5, fillColor: "#b3261e", fillOpacity: 1, radius: 6 };

const { basemap, events } = readMapData();
const map = createMap(basemap);
const overview = L.featureGroup(events.map(drawDot));
const selectedLayer = L.layerGroup().addTo(map);
const legend = addLegendOf(map, []);
const list = new SearchList(events, { searchText: headline, describe, onSelect: select });

function shipLabels(event) {
  return event.ships.map((ship) => ship.label).join(" and ");
}

function headline(event) {
  return `${event.title}: ${shipLabels(event)}`;
}

function describe(event) {
  const reason = element("span", event.text);
  reason.className = "reason";
  return [element("b", event.title), element("span", shipLabels(event)), element("small", event.time), reason];
}

function drawDot(event) {
  const dot = L.circleMarker(event.position, DOT_STYLE).bindTooltip(element("span", headline(event)));
  return dot.on("click", () => select(event));
}

function showAll() {
  list.highlight(null);
  selectedLayer.clearLayers();
  legend.replaceChildren(usedWaterEntry());
  overview.addTo(map);
  zoomTo(map, events.length > 0 ? overview.getBounds() : toBounds(basemap.traffic), OVERVIEW_ZOOM);
}

function select(event) {
  list.highlight(event);
  list.scrollTo(event);
  // The other events are from other times.
  overview.remove();
  const drawn = drawEvent(event, basemap);
  selectedLayer.clearLayers().addLayer(drawn);
  legend.replaceChildren(...eventLegend(event), usedWaterEntry());
  zoomTo(map, drawn.getBounds(), EVENT_ZOOM);
}

new CoastLayer(basemap, USED_WATER_STYLE).addTo(map);
byId("all").addEventListener("click", showAll);
showAll();
