/** An alert in words. Whatever depends on the time is worked out from the clock. Each is an item of `page/alerts`. */

import { formatDayAndMinute, formatZone, secondsSince } from "wakecast/live/clock.js";
import { formatAge } from "wakecast/shared/format.js";

// Collisions are checked every second. The other rules run each minute, and wait for that minute to end.
const UNCONFIRMED_AFTER_S = { collision: 60, other: 180 };

export function isDistress(alert) {
  return alert.kind === "distress";
}

export function isCollision(alert) {
  return alert.kind === "encounter";
}

export function stateOf(alert) {
  if (alert.closed) {
    return "closed";
  }
  return alert.acknowledged ? "seen" : "new";
}

export function isUnconfirmed(alert) {
  return !alert.closed && secondsSince(alert.confirmed) > UNCONFIRMED_AFTER_S[isCollision(alert) ? "collision" : "other"];
}

export function mmsisOf(alert) {
  const mmsis = [alert.mmsi, alert.other_mmsi ?? null];
  return mmsis.filter((mmsi) => mmsi !== null).map(String);
}

export function shipNamesOf(alert) {
  const names = [alert.name, alert.other_name];
  return mmsisOf(alert).map((mmsi, index) => names[index] || mmsi);
}

/** A beacon's name is only its type. */
export function headingOf(alert) {
  return `${alert.title}: ${isDistress(alert) ? `${alert.name} ${alert.mmsi}` : shipNamesOf(alert).join(" and ")}`;
}

function describeCountdown(closestTime) {
  const leftS = Math.round(-secondsSince(closestTime));
  if (leftS < 0) {
    return `CPA was due ${formatAge(-leftS)}.`;
  }
  return leftS < 60 ? `TCPA ${leftS} s.` : `TCPA ${Math.floor(leftS / 60)} min ${leftS % 60} s.`;
}

/** What is true of it at this moment. It may be nothing. */
export function describeTiming(alert) {
  if (alert.closed) {
    return "Closed.";
  }
  const age = isUnconfirmed(alert) && `Last confirmed ${formatAge(secondsSince(alert.confirmed))}.`;
  const countdown = isCollision(alert) && describeCountdown(alert.closest_time);
  return [age, countdown].filter(Boolean).join(" ");
}

export function describePeriod({ opened, closed }) {
  const end = closed ? ` to ${formatDayAndMinute(closed, opened)}` : "";
  return `${formatDayAndMinute(opened)}${end} ${formatZone()}`;
}
