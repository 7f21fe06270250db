/** A ship's forecast in words. `ship` is one item of what `ships_data` returns in Python. */

import { formatArea, formatDistance, formatPercent, formatPosition } from "wakecast/shared/format.js";
import { courseDeg } from "wakecast/shared/geometry.js";

const DIRECTIONS = ["north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west"];
const LEAST_RUN_M = 50;

/** `formatClock` turns an ISO time into the page's "hh:mm". */
export function clockAfter(ship, seconds, formatClock) {
  return formatClock(new Date(1000 * (ship.issuedS + seconds)).toISOString());
}

/** Such as "14:10 (+10 min)". */
export function describeLead(ship, { lead, leadS }, formatClock) {
  return `${clockAfter(ship, leadS, formatClock)} (+${lead})`;
}

function describeRun(start, end) {
  const runM = start.distanceTo(end);
  if (runM < LEAST_RUN_M) {
    return "Where it is";
  }
  const sector = Math.round((courseDeg(start, end) * DIRECTIONS.length) / 360);
  return `${formatDistance(runM)} ${DIRECTIONS[sector % DIRECTIONS.length]}`;
}

function describeRegion({ region, majorM, minorM }) {
  if (region) {
    return `90% within ${formatArea(region.areaKm2)}`;
  }
  return `90% within an ellipse of ${formatDistance(2 * majorM)} by ${formatDistance(2 * minorM)}`;
}

/** Pairs of a heading and a text: one for each lead time, then what the forecast is based on. */
export function forecastFacts(ship, formatClock) {
  const { leaving, arrival, leads, routes, passages } = ship;
  const facts = leads.map((lead) => {
    const end = L.latLng(lead.lat, lead.lon);
    const run = describeRun(L.latLng(ship.position), end);
    return [describeLead(ship, lead, formatClock), `${run}, at ${formatPosition(end)}. ${describeRegion(lead)}`];
  });
  if (leaving) {
    facts.push(["Leaves", leaving]);
  }
  if (arrival) {
    facts.push(["Arrives", arrival]);
  }
  if (routes.length > 0) {
    const probability = routes.reduce((sum, route) => sum + route.probability, 0);
    facts.push(["Other routes", `${routes.length}, with ${formatPercent(probability)} in all`]);
  }
  if (passages.length > 0) {
    facts.push(["Based on", passages.length === 1 ? "1 past passage" : `${passages.length} past passages`]);
  }
  return facts;
}
