/** Starts a page of events: a list, and a map of all of them or of the chosen one. */

import { clearDetails, showDetails } from "wakecast/saved/details.js";
import { drawEvent, eventLegend } from "wakecast/saved/event-layer.js";
import { SearchList } from "wakecast/saved/search-list.js";
import { CoastLayer } from "wakecast/shared/coast-layer.js";
import { byId, element, readMapData } from "wakecast/shared/dom.js";
import { formatPosition } from "wakecast/shared/format.js";
import { toBounds } from "wakecast/shared/geometry.js";
import { addLegendOf, legendEntry, usedWaterEntry } from "wakecast/shared/legend.js";
import { createMap, zoomTo } from "wakecast/shared/map.js";
import { COLORS, USED_WATER_STYLE } from "wakecast/shared/styles.js";

const OVERVIEW_ZOOM = { maxZoom: 13, paddingPx: 40 };
const EVENT_ZOOM = { maxZoom: 17, paddingPx: 40 };
const DOT_STYLE = { color: "white", weight: 1.5, fillColor: "#b3261e", fillOpacity: 1, radius: 6 };
const FAINT_DOT_STYLE = { ...DOT_STYLE, fillColor: COLORS.stoppedShip, radius: 4 };
const MARK_SWATCH = { width: "11px", height: "11px", borderRadius: "50%", boxSizing: "border-box" };

const { basemap, events, labels } = readMapData();
const map = createMap(basemap);
const overview = L.featureGroup(events.toSorted((a, b) => b.isFaint - a.isFaint).map(drawDot));
const selectedLayer = L.layerGroup().addTo(map);
const legend = addLegendOf(map, []);
const list = new SearchList(events, { namesOf, describe, onSelect: select });

function shipLabels(event) {
  return event.ships.map((ship) => ship.label).join(" and ");
}

function headline(event) {
  return `${event.title}: ${shipLabels(event)}`;
}

function namesOf(event) {
  return [...event.ships.flatMap((ship) => ship.names), event.title, headline(event)];
}

function describe(event) {
  return [element("b", event.title), element("span", shipLabels(event)), element("small", event.time)];
}

function drawDot(event) {
  const style = event.isFaint ? FAINT_DOT_STYLE : DOT_STYLE;
  const dot = L.circleMarker(event.position, style).bindTooltip(element("span", headline(event)));
  return dot.on("click", () => select(event));
}

/** The legend's entry for a round mark, or none if the page has no label for it. */
function markEntries(label, swatch) {
  return label ? [legendEntry(label, { ...MARK_SWATCH, ...swatch })] : [];
}

function showAll() {
  list.highlight(null);
  clearDetails();
  selectedLayer.clearLayers();
  legend.replaceChildren(
    ...markEntries(labels.dot, { background: DOT_STYLE.fillColor }),
    ...markEntries(labels.faintDot, { background: FAINT_DOT_STYLE.fillColor }),
    usedWaterEntry(),
  );
  overview.addTo(map);
  const positions = events.filter((event) => !event.isFaint).map((event) => event.position);
  zoomTo(map, positions.length > 0 ? L.latLngBounds(positions) : toBounds(basemap.traffic), OVERVIEW_ZOOM);
}

function select(event) {
  list.highlight(event);
  showDetails(headline(event), [
    ["What", event.text],
    ["When", event.time],
    ["Where", formatPosition(L.latLng(event.position))],
  ]);
  // The other events are from other times.
  overview.remove();
  const drawn = drawEvent(event, basemap);
  selectedLayer.clearLayers().addLayer(drawn);
  const place = markEntries(labels.place, { border: `2px solid ${DOT_STYLE.fillColor}` });
  legend.replaceChildren(...eventLegend(event), ...place, usedWaterEntry());
  zoomTo(map, drawn.getBounds(), EVENT_ZOOM);
}

byId("all").addEventListener("click", showAll);
showAll();
new CoastLayer(basemap, USED_WATER_STYLE).addTo(map);
