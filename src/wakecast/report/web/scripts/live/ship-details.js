/** The panel of facts about the selected ships. */

import { formatTime } from "wakecast/live/clock.js";
import { button, byId, element, replaceChildrenIfChanged } from "wakecast/shared/dom.js";
import { formatAge, formatArea, formatPercent } from "wakecast/shared/format.js";

const POSITION_DECIMALS = 5;

function formatPosition(lat, lon) {
  return `${lat.toFixed(POSITION_DECIMALS)}, ${lon.toFixed(POSITION_DECIMALS)}`;
}

/** Each known fact's text, by its heading. */
function listFacts({ report, detail, leaving, leads, routes, passages }) {
  const facts = new Map();
  facts.set("MMSI", report.mmsi);
  facts.set("Now", detail);
  if (report.heading !== null) {
    facts.set("Heading", `${report.heading}°`);
  }
  if (report.length) {
    facts.set("Length", `${report.length} m`);
  }
  if (report.draught) {
    facts.set("Draught", `${report.draught} m`);
  }
  if (report.destination) {
    facts.set("Destination", report.destination);
  }
  if (report.eta) {
    facts.set("Declared ETA", formatTime(report.eta));
  }
  facts.set("Position", formatPosition(report.lat, report.lon));
  facts.set("Last report", formatTime(report.time));

  const { lead, region } = leads.at(-1);
  if (leaving) {
    facts.set("Leaves", leaving);
  }
  facts.set(`In ${lead}`, `90% within ${formatArea(region.areaKm2)}`);
  if (routes.length > 0) {
    facts.set("Other routes", routes.map((route) => formatPercent(route.probability)).join(", "));
  }
  if (passages.length > 0) {
    facts.set("Based on", passages.length === 1 ? "1 past passage" : `${passages.length} past passages`);
  }
  return facts;
}

/** `ship` is an item of `/api/lost`, with its region. */
function listFactsOfLost(ship) {
  return new Map([
    ["MMSI", ship.mmsi],
    ["Lost", `last heard ${formatAge(ship.unheard_s)}`],
    ["Last report", formatTime(ship.heard)],
    ["Last position", formatPosition(ship.heard_lat, ship.heard_lon)],
    ["Probably at", formatPosition(ship.lat, ship.lon)],
    ["Region", `90% within ${formatArea(ship.area_km2)}`],
  ]);
}

function describeShip(shipName, facts, onClose) {
  const heading = element("h2", button(onClose, "Close"), shipName ?? "Name not received yet");
  const list = element("dl");
  for (const [name, text] of facts) {
    list.append(element("dt", name), element("dd", text));
  }
  return [heading, list];
}

export function showShipDetails(ships, lostShips, onClose) {
  const key = JSON.stringify([ships.map((ship) => ship.report), lostShips.map((ship) => [ship.mmsi, ship.time])]);
  replaceChildrenIfChanged(byId("details"), key, () => [
    ...ships.flatMap((ship) => describeShip(ship.report.name, listFacts(ship), onClose)),
    ...lostShips.flatMap((ship) => describeShip(ship.name, listFactsOfLost(ship), onClose)),
  ]);
}
