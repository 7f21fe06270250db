/** Numbers, times and ships as text. */

const TIME_UNITS = [
  { name: "days", seconds: 86_400 },
  { name: "h", seconds: 3600 },
  { name: "min", seconds: 60 },
];
const SMALLEST_AREA_IN_KM2 = 0.01;
const M2_PER_KM2 = 1e6;

export function formatNumber(value) {
  return value.toLocaleString("en");
}

export function formatArea(areaKm2) {
  if (areaKm2 < SMALLEST_AREA_IN_KM2) {
    return `${formatNumber(Math.round(areaKm2 * M2_PER_KM2))} m²`;
  }
  return `${formatNumber(areaKm2)} km²`;
}

export function formatPercent(share) {
  return `${Math.round(100 * share)}%`;
}

/** `ship` is one item of what `ships_data` returns in Python. */
export function describeShip({ detail, leaving, arrival }) {
  return [detail, leaving && `leaves: ${leaving}`, arrival && `arrives: ${arrival}`].filter(Boolean).join("; ");
}

/** In the largest unit of which at least two have passed. */
export function formatAge(ageS) {
  const unit = TIME_UNITS.find(({ seconds }) => ageS >= 2 * seconds) ?? { name: "s", seconds: 1 };
  return `${Math.round(ageS / unit.seconds)} ${unit.name} ago`;
}
