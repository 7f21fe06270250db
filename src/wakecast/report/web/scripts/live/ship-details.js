/** The panel of facts about the selected ships. */

import { formatTime } from "wakecast/live/clock.js";
import { button, byId, element, replaceChildrenIfChanged } from "wakecast/shared/dom.js";
import { formatArea, formatPercent } from "wakecast/shared/format.js";

const POSITION_DECIMALS = 5;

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
  facts.set("Position", `${report.lat.toFixed(POSITION_DECIMALS)}, ${report.lon.toFixed(POSITION_DECIMALS)}`);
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

function describeShip(ship, onClose) {
  const heading = element("h2", button(onClose, "Close"), ship.report.name ?? "Name not received yet");
  const list = element("dl");
  for (const [name, text] of listFacts(ship)) {
    list.append(element("dt", name), element("dd", text));
  }
  return [heading, list];
}

export function showShipDetails(ships, onClose) {
  const key = JSON.stringify(ships.map((ship) => ship.report));
  replaceChildrenIfChanged(byId("details"), key, () => ships.flatMap((ship) => describeShip(ship, onClose)));
}
