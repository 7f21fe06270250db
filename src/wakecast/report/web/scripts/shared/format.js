/** Numbers, times and ships as text. */

const TIME_UNITS = [
  { name: "days", seconds: 86_400 },
  { name: "h", seconds: 3600 },
  { name: "min", seconds: 60 },
];
const SMALLEST_AREA_IN_KM2 = 0.01;
const M2_PER_KM2 = 1e6;
const M_PER_KM = 1000;
// About ten metres.
const POSITION_DECIMALS = 4;

export function formatNumber(value) {
  return value.toLocaleString("en");
}

export function formatArea(areaKm2) {
  if (areaKm2 < SMALLEST_AREA_IN_KM2) {
    return `${formatNumber(Math.round(areaKm2 * M2_PER_KM2))} m²`;
  }
  return `${formatNumber(areaKm2)} km²`;
}

export function formatDistance(metres) {
  if (metres < M_PER_KM) {
    return `${Math.round(metres)} m`;
  }
  return `${(metres / M_PER_KM).toLocaleString("en", { maximumFractionDigits: 1 })} km`;
}

/** The space does not break, so that a line never ends between a number and its hemisphere. */
function formatDegrees(degrees, decimals, hemisphere) {
  return `${Math.abs(degrees).toFixed(decimals)}°\u00a0${hemisphere}`;
}

export function formatLatitude(lat, decimals = POSITION_DECIMALS) {
  return formatDegrees(lat, decimals, lat < 0 ? "S" : "N");
}

export function formatLongitude(lon, decimals = POSITION_DECIMALS) {
  const wrapped = L.Util.wrapNum(lon, [-180, 180], true);
  return formatDegrees(wrapped, decimals, wrapped < 0 ? "W" : "E");
}

export function formatPosition({ lat, lng }) {
  return `${formatLatitude(lat)}, ${formatLongitude(lng)}`;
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
