/** The panel of facts about the selected ships. */

import { formatHourAndMinute, formatTime } from "wakecast/live/clock.js";
import { button, byId, element, factList, replaceChildrenIfChanged } from "wakecast/shared/dom.js";
import { forecastFacts } from "wakecast/shared/forecast-facts.js";
import { formatAge, formatArea, formatPosition } from "wakecast/shared/format.js";

/** Pairs of a heading and a text, for each known fact. */
function listFacts(ship) {
  const { report, detail } = ship;
  const facts = new Map();
  facts.set("MMSI", report.mmsi);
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
  const reported = `${formatTime(report.time)}, at ${formatPosition(L.latLng(report))}: ${detail}`;
  return [["Last report", reported], ...forecastFacts(ship, formatHourAndMinute), ...facts];
}

/** `ship` is an item of `/api/lost`, with its region. */
function listFactsOfLost(ship) {
  return [
    ["MMSI", ship.mmsi],
    ["Lost", `last heard ${formatAge(ship.unheard_s)}`],
    ["Last report", formatTime(ship.heard)],
    ["Last position", formatPosition(L.latLng(ship.heard_lat, ship.heard_lon))],
    ["Probably at", formatPosition(L.latLng(ship))],
    ["Region", `90% within ${formatArea(ship.area_km2)}`],
  ];
}

function describeShip(shipName, facts, onClose) {
  const heading = element("h2", button(onClose, "Close"), shipName ?? "Name not received yet");
  return [heading, factList(facts)];
}

export function showShipDetails(ships, lostShips, onClose) {
  const key = JSON.stringify([ships.map(listFacts), lostShips.map(listFactsOfLost), ships.map((ship) => ship.label)]);
  replaceChildrenIfChanged(byId("details"), key, () => [
    ...ships.flatMap((ship) => describeShip(ship.report.name, listFacts(ship), onClose)),
    ...lostShips.flatMap((ship) => describeShip(ship.name, listFactsOfLost(ship), onClose)),
  ]);
}
