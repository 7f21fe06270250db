/** Draws one event: its shapes, its ships' tracks and its place. An event is an item of `events_data` in Python. */

import { element } from "wakecast/shared/dom.js";
import { unpackLine } from "wakecast/shared/geometry.js";
import { legendEntry, REGION_SWATCH } from "wakecast/shared/legend.js";
import { COLORS } from "wakecast/shared/styles.js";

const SHIP_COLORS = [COLORS.ship, "#0072b2"];
const LEAST_RUN_M = 30;
const BEFORE_STYLE = { weight: 3, interactive: false };
const AFTER_STYLE = { weight: 2, opacity: 0.4, interactive: false };
// Between two tracks of one ship: a silence, or a jump.
const BREAK_STYLE = { weight: 1.5, dashArray: "2 6", interactive: false };
const REPORT_STYLE = { stroke: false, radius: 2.5, fillOpacity: 0.7 };
const PLACE_STYLE = { color: "#b3261e", weight: 3, radius: 10, fill: false, interactive: false };
const SHAPE_STYLES = {
  region: { color: COLORS.forecast, weight: 1, opacity: 0.7, fillOpacity: 0.14 },
  forecast: { color: COLORS.forecast, weight: 2, dashArray: "6 6" },
  hull: { weight: 1, fillOpacity: 0.45 },
};

function shapeStyle({ kind, ship }) {
  return { color: SHIP_COLORS[ship], ...SHAPE_STYLES[kind], interactive: false };
}

function drawShape(shape, basemap) {
  const lines = shape.lines.map((line) => unpackLine(line, basemap));
  // Each ring is a polygon of its own, since Leaflet takes its bounds from the first ring of each.
  const polygons = lines.map((ring) => [ring]);
  return shape.isArea ? L.polygon(polygons, shapeStyle(shape)) : L.polyline(lines, shapeStyle(shape));
}

function drawLegs(ship, points, color) {
  return points.slice(1).map((end, startIndex) => {
    const index = startIndex + 1;
    const unbrokenStyle = index < ship.reportsBefore ? BEFORE_STYLE : AFTER_STYLE;
    const style = ship.breaks.includes(index) ? BREAK_STYLE : unbrokenStyle;
    return L.polyline([points[startIndex], end], { ...style, color });
  });
}

function drawReports(ship, points, color) {
  return points.map((point, index) => {
    const speed = ship.knots[index] === null ? "" : `, ${ship.knots[index]} kn`;
    const note = element("span", `${ship.label}: ${ship.clocks[index]}${speed}`);
    return L.circleMarker(point, { ...REPORT_STYLE, fillColor: color }).bindTooltip(note);
  });
}

/** The times at the two ends of a track show which way the ship went. */
function drawEndTimes(ship, points, color) {
  const hasMoved = points.length > 1 && L.latLng(points[0]).distanceTo(points.at(-1)) > LEAST_RUN_M;
  const ends = hasMoved ? [0, points.length - 1] : [];
  return ends.map((index) => {
    const clock = element("span", ship.clocks[index].slice(0, "hh:mm".length));
    clock.style.color = color;
    const dot = L.circleMarker(points[index], { ...REPORT_STYLE, fillColor: color, interactive: false });
    return dot.bindTooltip(clock, { permanent: true, direction: index === 0 ? "top" : "bottom", className: "lead" });
  });
}

function drawTrack(ship, color, basemap) {
  const points = unpackLine(ship.line, basemap);
  return [drawLegs, drawReports, drawEndTimes].flatMap((draw) => draw(ship, points, color));
}

export function drawEvent(event, basemap) {
  // Hulls mark the place themselves, and a ring would hide them.
  const hasHulls = event.shapes.some((shape) => shape.kind === "hull");
  return L.featureGroup([
    ...event.shapes.map((shape) => drawShape(shape, basemap)),
    ...event.ships.flatMap((ship, index) => drawTrack(ship, SHIP_COLORS[index], basemap)),
    ...(hasHulls ? [] : [L.circleMarker(event.position, PLACE_STYLE)]),
  ]);
}

function shapeSwatch(shape) {
  const { color } = shapeStyle(shape);
  const swatches = {
    region: REGION_SWATCH,
    forecast: { borderTop: `2px dashed ${color}` },
    hull: { height: "10px", background: `${color}73` },
  };
  return swatches[shape.kind];
}

/** The legend's entries for what `drawEvent` draws. */
export function eventLegend({ ships, shapes }) {
  const shapesByLabel = new Map(shapes.map((shape) => [shape.label, shape]));
  return [
    ...ships.map(({ label }, index) => legendEntry(label, { borderTop: `3px solid ${SHIP_COLORS[index]}` })),
    ...Array.from(shapesByLabel, ([label, shape]) => legendEntry(label, shapeSwatch(shape))),
  ];
}
