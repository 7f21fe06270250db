/** The watch's present, and times as the page shows them. The server sends them in UTC. */

export const MINUTE_MS = 60_000;

let present = { timeMs: Date.now(), receivedAt: Date.now(), runs: true };
let offsetMs = 0;

/** A live watch's present goes on when the server no longer tells it. A replay's does not. */
export function setPresent({ now, replay }) {
  present = { timeMs: Date.parse(now), receivedAt: Date.now(), runs: !replay };
}

export function presentTime() {
  const sinceMs = present.runs ? Date.now() - present.receivedAt : 0;
  return new Date(present.timeMs + sinceMs).toISOString();
}

/** Negative for a time that is still to come. */
export function secondsSince(isoTime) {
  return (Date.parse(presentTime()) - Date.parse(isoTime)) / 1000;
}

export function setUtcOffset(offsetS) {
  offsetMs = 1000 * offsetS;
}

/** Such as "UTC" or "UTC+5:30". */
export function formatZone(offsetS = offsetMs / 1000) {
  const minutes = Math.round(Math.abs(offsetS) / 60);
  if (minutes === 0) {
    return "UTC";
  }
  const rest = minutes % 60 === 0 ? "" : `:${String(minutes % 60).padStart(2, "0")}`;
  return `UTC${offsetS < 0 ? "-" : "+"}${Math.floor(minutes / 60)}${rest}`;
}

/** A date whose UTC fields hold the local time. */
function toLocal(isoTime) {
  return new Date(Date.parse(isoTime) + offsetMs);
}

/** "2024-03-01T12:30:05Z" becomes "2024-03-01 12:30:05 UTC". */
export function formatTime(isoTime) {
  const [date, time] = toLocal(isoTime).toISOString().split("T");
  return `${date} ${time.slice(0, "hh:mm:ss".length)} ${formatZone()}`;
}

/** "2024-03-01T12:30:05Z" becomes "2024-03-01T12:30", for a `datetime-local` field. */
export function formatForField(isoTime) {
  return toLocal(isoTime).toISOString().slice(0, "YYYY-MM-DDThh:mm".length);
}

/** The Unix milliseconds of such a field's value. */
export function parseField(value) {
  return Date.parse(`${value}Z`) - offsetMs;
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

/** "2024-03-01T12:30:05Z" becomes "1 Mar", or "1 Mar 2024" in another year. */
export function formatDay(isoTime) {
  const date = toLocal(isoTime);
  const year = date.getUTCFullYear() === toLocal(presentTime()).getUTCFullYear() ? undefined : "numeric";
  return date.toLocaleDateString("en-GB", { day: "numeric", month: "short", year, timeZone: "UTC" });
}

/** "2024-03-01T12:30:05Z" becomes "1 Mar 12:30", or "12:30" if `besideTime` is on the same day. */
export function formatDayAndMinute(isoTime, besideTime = null) {
  const day = besideTime && formatDay(besideTime) === formatDay(isoTime) ? "" : `${formatDay(isoTime)} `;
  return day + formatHourAndMinute(isoTime);
}
