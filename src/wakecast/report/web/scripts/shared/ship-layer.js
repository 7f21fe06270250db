/** Draws everything about one ship: its lines, other routes, passages and regions. */

import { element } from "wakecast/shared/dom.js";
import { clockAfter, describeLead } from "wakecast/shared/forecast-facts.js";
import { formatAge, formatPercent } from "wakecast/shared/format.js";
import { ellipseOutline, unpackLine } from "wakecast/shared/geometry.js";
import { asSelection } from "wakecast/shared/legend.js";
import { COLORS, LINE_STYLES } from "wakecast/shared/styles.js";

// A model that samples has many routes, all equally likely, and their labels would only hide them.
const MAX_LABELLED_ROUTES = 3;
// A passage's line gets this much wider if the forecast is based on it alone.
const PASSAGE_EXTRA_WIDTH_PX = 4;
const LINES_FROM_BOTTOM_TO_TOP = ["past", "deadReckoning", "truth", "forecast"];

const REGION_STYLE = { color: COLORS.forecast, weight: 1, opacity: 0.7, fillOpacity: 0.14, interactive: false };
const LABEL_DOT_STYLE = { color: COLORS.forecast, radius: 2.5, fillOpacity: 1, interactive: false };
const END_DOT_STYLE = { dashArray: null, radius: 3, fillOpacity: 1 };
const SHIP_STYLE = { color: "white", fillColor: COLORS.ship, fillOpacity: 1, weight: 2, radius: 7, interactive: false };

function label(position, text, direction, priority = 0) {
  const dot = L.circleMarker(position, LABEL_DOT_STYLE);
  return dot.bindTooltip(element("span", text), { permanent: true, direction, className: "lead", priority });
}

function hasLabelledRoutes(ship) {
  return ship.routes.length > 0 && ship.routes.length <= MAX_LABELLED_ROUTES;
}

function describePassage({ sameShip, ageS, backwards, weight }) {
  const facts = [sameShip ? "This ship" : "Another ship", formatAge(ageS)];
  if (backwards) {
    facts.push("in the other direction");
  }
  return `${facts.join(", ")}: ${formatPercent(weight)} of the forecast`;
}

function drawPassage(passage, basemap) {
  const style = { ...LINE_STYLES.passage, weight: 1 + PASSAGE_EXTRA_WIDTH_PX * passage.weight };
  const line = L.polyline(unpackLine(passage.line, basemap), style);
  return line.bindTooltip(element("span", describePassage(passage)), { sticky: true });
}

/** On a large map, most ships have only ellipses. */
function drawRegion(lead, basemap) {
  const rings = lead.region?.rings.map((ring) => unpackLine(ring, basemap)) ?? [ellipseOutline(lead, basemap)];
  // Each ring is a polygon of its own, since Leaflet takes its bounds from the first ring of each.
  const polygons = rings.map((ring) => [ring]);
  return L.polygon(polygons, REGION_STYLE);
}

function drawOtherRoutes(ship, basemap) {
  const layers = [];
  for (const route of ship.routes) {
    const points = unpackLine(route.line, basemap);
    layers.push(L.polyline(points, { ...LINE_STYLES.route, interactive: false }));
    if (hasLabelledRoutes(ship)) {
      layers.push(label(points.at(-1), formatPercent(route.probability), "top"));
    }
  }
  return layers;
}

function drawLines(ship, basemap) {
  const layers = [];
  const kinds = LINES_FROM_BOTTOM_TO_TOP.filter((kind) => kind in ship.lines);
  for (const kind of kinds) {
    const points = unpackLine(ship.lines[kind], basemap);
    const style = { ...LINE_STYLES[kind], interactive: false };
    layers.push(L.polyline(points, style));
    if (kind !== "past") {
      layers.push(L.circleMarker(points.at(-1), { ...style, ...END_DOT_STYLE }));
    }
  }
  return layers;
}

/** The time of each region. Where there are other routes, the last also gives the forecast's probability. */
function drawLeadLabels(ship, formatClock) {
  if (!ship.sails) {
    return [];
  }
  const texts = ship.leads.map((lead) => describeLead(ship, lead, formatClock));
  if (hasLabelledRoutes(ship)) {
    const othersProbability = ship.routes.reduce((sum, route) => sum + route.probability, 0);
    texts[texts.length - 1] += ` · ${formatPercent(1 - othersProbability)}`;
  }
  // Where there is no room for all, the later ones stay.
  return ship.leads.map(({ lat, lon }, index) => label(L.latLng(lat, lon), texts[index], "right", 1 + index));
}

/** With its name, and the time from which the leads count. */
function drawMarker(ship, formatClock) {
  const text = element("span", `${ship.names[0] ?? ship.label}, ${clockAfter(ship, 0, formatClock)}`);
  const options = { permanent: true, direction: "left", className: "ship-name", priority: Number.MAX_SAFE_INTEGER };
  return L.circleMarker(ship.position, SHIP_STYLE).bindTooltip(text, options);
}

/** Around the ship, its regions and where it goes. Its past and its dead reckoning may run off the map. */
export function forecastBounds(ship, basemap) {
  const lines = [ship.lines.forecast, ship.lines.truth, ...ship.routes.map((route) => route.line)].filter(Boolean);
  const bounds = L.latLngBounds([ship.position, ...lines.flatMap((line) => unpackLine(line, basemap))]);
  return ship.leads.reduce((around, lead) => around.extend(drawRegion(lead, basemap).getBounds()), bounds);
}

/** `ship` is one item of what `ships_data` returns in Python. `formatClock` turns an ISO time into "hh:mm". */
export function drawShip(ship, basemap, formatClock) {
  const shapes = L.featureGroup([
    ...ship.leads.map((lead) => drawRegion(lead, basemap)),
    ...ship.passages.map((passage) => drawPassage(passage, basemap)),
    ...drawOtherRoutes(ship, basemap),
    ...drawLines(ship, basemap),
    ...drawLeadLabels(ship, formatClock),
    drawMarker(ship, formatClock),
  ]);
  return asSelection(shapes, ship.label, forecastBounds(ship, basemap));
}
