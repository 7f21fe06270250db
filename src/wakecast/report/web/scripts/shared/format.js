/** Numbers and times as text. */

const TIME_UNITS = [
  { name: "days", seconds: 86_400 },
  { name: "h", seconds: 3600 },
  { name: "min", seconds: 60 },
];

export function formatNumber(value) {
  return value.toLocaleString("en");
}

export function formatPercent(share) {
  return `${Math.round(100 * share)}%`;
}

/** In the largest unit of which at least two have passed. */
export function formatAge(ageS) {
  const unit = TIME_UNITS.find(({ seconds }) => ageS >= 2 * seconds) ?? { name: "s", seconds: 1 };
  return `${Math.round(ageS / unit.seconds)} ${unit.name} ago`;
}

/** "2024-03-01T12:30:05Z" becomes "2024-03-01 12:30:05 UTC". */
export function formatTime(isoTime) {
  const [date, time] = isoTime.split("T");
  return `${date} ${time.slice(0, "hh:mm:ss".length)} UTC`;
}

/** "2024-03-01T12:30:05Z" becomes "12:30". */
export function formatHourAndMinute(isoTime) {
  const [, time] = isoTime.split("T");
  return time.slice(0, "hh:mm".length);
}
