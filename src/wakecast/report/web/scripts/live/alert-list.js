/** The list of alerts, and their count in the heading and in the browser's tab. */

import { formatHourAndMinute, formatZone } from "wakecast/live/clock.js";
import { button, byId, element, replaceChildrenIfChanged } from "wakecast/shared/dom.js";

export const MAX_ALERTS = 100;

const PAGE_TITLE = document.title;

export function isDistress(alert) {
  return alert.kind === "distress";
}

/** A beacon's name is only its type. */
function headingOf(alert) {
  const shipNames = [alert.name ?? alert.mmsi, alert.other_name ?? alert.other_mmsi].filter(Boolean);
  return `${alert.title}: ${isDistress(alert) ? `${alert.name} ${alert.mmsi}` : shipNames.join(" and ")}`;
}

function stateOf(alert) {
  if (alert.closed) {
    return "closed";
  }
  return alert.acknowledged ? "seen" : "new";
}

function describeOpenCount(count) {
  if (count === 0) {
    return "none open";
  }
  return count === MAX_ALERTS ? `${count} or more open` : `${count} open`;
}

function describePeriod({ opened, closed }) {
  if (closed) {
    return `${formatHourAndMinute(opened)} to ${formatHourAndMinute(closed)} ${formatZone()}`;
  }
  return `${formatHourAndMinute(opened)} ${formatZone()}`;
}

/** The reason and the period are left empty: they change often, and `showAlerts` fills them in. */
function makeItem(alert, { onSelect, onAcknowledge }) {
  const heading = element("b", headingOf(alert));
  const selectButton = button(() => onSelect(alert), heading, element("span"), element("small"));
  const item = element("li", selectButton);
  item.dataset.state = stateOf(alert);
  item.toggleAttribute("data-at-place", Boolean(alert.place));
  item.toggleAttribute("data-distress", isDistress(alert));
  if (stateOf(alert) === "new") {
    const acknowledgeButton = button(() => onAcknowledge(alert), "Acknowledge");
    acknowledgeButton.className = "acknowledge";
    item.append(acknowledgeButton);
  }
  return item;
}

function showCounts(alerts) {
  const openCount = alerts.filter((alert) => !alert.closed).length;
  const newCount = alerts.filter((alert) => stateOf(alert) === "new").length;
  byId("alert-count").textContent = describeOpenCount(openCount);
  document.title = newCount > 0 ? `(${newCount}) ${PAGE_TITLE}` : PAGE_TITLE;
}

/** Above the map until it is acknowledged, since the list may be out of sight on a phone. */
function showDistress(alerts, onSelect) {
  const calls = alerts.filter((alert) => isDistress(alert) && stateOf(alert) === "new");
  const [first] = calls;
  const more = calls.length > 1 ? `, and ${calls.length - 1} more` : "";
  const text = first ? headingOf(first) + more : "";
  const makeBanner = () => (first ? [button(() => onSelect(first), text)] : []);
  replaceChildrenIfChanged(byId("distress"), text, makeBanner);
}

/** `handlers` has `onSelect` and `onAcknowledge`, which get the alert that was clicked. */
export function showAlerts(alerts, handlers) {
  showCounts(alerts);
  showDistress(alerts, handlers.onSelect);
  const list = byId("alerts");
  const key = alerts.map((alert) => `${alert.id} ${stateOf(alert)}`).join();
  replaceChildrenIfChanged(list, key, () => alerts.map((alert) => makeItem(alert, handlers)));
  for (const [index, alert] of alerts.entries()) {
    const item = list.children[index];
    item.querySelector("span").textContent = alert.reason;
    item.querySelector("small").textContent = describePeriod(alert);
  }
}
