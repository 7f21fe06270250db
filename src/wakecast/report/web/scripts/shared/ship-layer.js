/** Draws everything about one ship: its lines, other routes, passages and ellipses. */

import { element } from "wakecast/shared/dom.js";
import { formatAge, formatPercent } from "wakecast/shared/format.js";
import { ellipseOutline, unpackLine } from "wakecast/shared/geometry.js";
import { COLORS, LINE_STYLES } from "wakecast/shared/styles.js";

// A model that samples has many routes, all equally likely, and their labels would only hide them.
const MAX_LABELLED_ROUTES = 3;
// A passage's line gets this much wider if the forecast is based on it alone.
const PASSAGE_EXTRA_WIDTH_PX = 4;
const LINES_FROM_BOTTOM_TO_TOP = ["past", "deadReckoning", "truth", "forecast"];

const ELLIPSE_STYLE = { color: COLORS.forecast, weight: 1, opacity: 0.6, fillOpacity: 0.08, interactive: false };
const LABEL_DOT_STYLE = { color: COLORS.forecast, radius: 2.5, fillOpacity: 1, interactive: false };
const END_DOT_STYLE = { dashArray: null, radius: 3, fillOpacity: 1 };
const SHIP_STYLE = { color: "white", fillColor: COLORS.ship, fillOpacity: 1, weight: 2, radius: 7, interactive: false };

function label(position, text, direction) {
  const dot = L.circleMarker(position, LABEL_DOT_STYLE);
  return dot.bindTooltip(element("span", text), { permanent: true, direction, className: "lead" });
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

/** The lead time of each ellipse. Where there are other routes, the last also gives the forecast's probability. */
function drawLeadLabels(ship) {
  if (!ship.moving) {
    return [];
  }
  const texts = ship.ellipses.map(({ lead }) => `+${lead}`);
  if (hasLabelledRoutes(ship)) {
    const othersProbability = ship.routes.reduce((sum, route) => sum + route.probability, 0);
    texts[texts.length - 1] += ` · ${formatPercent(1 - othersProbability)}`;
  }
  return ship.ellipses.map(({ lat, lon }, index) => {
    // Alternate sides keep the labels of a slow ship apart.
    const side = index % 2 === 0 ? "right" : "left";
    return label(L.latLng(lat, lon), texts[index], side);
  });
}

/** `ship` is one item of what `ships_data` returns in Python. */
export function drawShip(ship, basemap) {
  return L.featureGroup([
    ...ship.ellipses.map((ellipse) => L.polygon(ellipseOutline(ellipse, basemap), ELLIPSE_STYLE)),
    ...ship.passages.map((passage) => drawPassage(passage, basemap)),
    ...drawOtherRoutes(ship, basemap),
    ...drawLines(ship, basemap),
    ...drawLeadLabels(ship),
    L.circleMarker(ship.position, SHIP_STYLE),
  ]);
}
