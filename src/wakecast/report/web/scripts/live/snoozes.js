/** The buttons that snooze the selected ships, the list of snoozed ships, and what else keeps alerts back. */

import { formatDayAndMinute, formatZone } from "wakecast/live/clock.js";
import { button, byId, element, replaceChildrenIfChanged } from "wakecast/shared/dom.js";
import { formatNumber } from "wakecast/shared/format.js";

const DURATIONS = ["15 min", "1 h", "8 h"];

function smallButton(onClick, text, label) {
  const made = button(onClick, text);
  made.className = "small";
  made.ariaLabel = label;
  return made;
}

function makeControl({ mmsi, name }, onSnooze) {
  const question = `Snooze ${name ?? mmsi} for`;
  const choices = DURATIONS.map((text) => smallButton(() => onSnooze(mmsi, text), text, `${question} ${text}`));
  return element("p", element("span", question), ...choices);
}

/** Each of `ships` has `mmsi` and `name`. `onSnooze` gets an MMSI and a duration. */
export function showSnoozeControls(ships, onSnooze) {
  const makeControls = () => ships.map((ship) => makeControl(ship, onSnooze));
  replaceChildrenIfChanged(byId("snooze-controls"), JSON.stringify(ships), makeControls);
}

function makeItem({ mmsi, name, since, until }, onEnd) {
  const text = `Snoozed until ${formatDayAndMinute(until, since)} ${formatZone()}: ${name ?? mmsi}`;
  const undo = smallButton(() => onEnd(mmsi), "Undo", `Undo the snooze of ${name ?? mmsi}`);
  return element("p", element("span", text), undo);
}

/** `onEnd` gets the MMSI whose snooze is to end. */
export function showSnoozes(snoozes, onEnd) {
  const makeItems = () => snoozes.map((snooze) => makeItem(snooze, onEnd));
  replaceChildrenIfChanged(byId("snoozes"), JSON.stringify([snoozes, formatZone()]), makeItems);
}

export function showSuppressed({ alert_filters: filters, alerts_suppressed: countsByCause }) {
  const counts = Object.entries(countsByCause).map(([cause, count]) => `${formatNumber(count)} by ${cause}`);
  const summary = counts.length > 0 ? [`Suppressed so far: ${counts.join(", ")}.`] : [];
  byId("suppressed").textContent = [...filters, ...summary].join(" ");
}
