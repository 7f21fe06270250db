/** Times as the page shows them: in UTC, or in the zone of `--local-time`. The server sends them in UTC. */

const MINUTE_MS = 60_000;

let offsetMs = 0;
let zoneName = "UTC";

export function setZone({ utc_offset_s: offsetS, time_zone: name }) {
  offsetMs = 1000 * offsetS;
  zoneName = name;
}

export function formatZone() {
  return zoneName;
}

/** A date whose UTC fields hold the local time. */
function toLocal(isoTime) {
  return new Date(Date.parse(isoTime) + offsetMs);
}

/** "2024-03-01T12:30:05Z" becomes "2024-03-01 12:30:05 UTC". */
export function formatTime(isoTime) {
  const [date, time] = toLocal(isoTime).toISOString().split("T");
  return `${date} ${time.slice(0, "hh:mm:ss".length)} ${zoneName}`;
}

/** "2024-03-01T12:30:05Z" becomes "12:30". */
export function formatHourAndMinute(isoTime) {
  const [, time] = toLocal(isoTime).toISOString().split("T");
  return time.slice(0, "hh:mm".length);
}

/** "2024-03-01T12:30:05Z" becomes "12:31", so that a window in whole minutes holds the exact one. */
export function formatMinuteAfter(isoTime) {
  const minutes = Math.ceil(Date.parse(isoTime) / MINUTE_MS);
  return formatHourAndMinute(new Date(minutes * MINUTE_MS).toISOString());
}

/** "2024-03-01T12:30:05Z" becomes "1 Mar". */
export function formatDay(isoTime) {
  return toLocal(isoTime).toLocaleDateString("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });
}
