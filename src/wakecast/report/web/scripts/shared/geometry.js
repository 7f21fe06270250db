/** Turns the coordinates that Python sends into Leaflet's. `basemap` is what `basemap_data` returns. */

const ELLIPSE_POINTS = 60;

export function toRadians(degrees) {
  return (degrees * Math.PI) / 180;
}

export function toBounds({ south, west, north, east }) {
  return L.latLngBounds(L.latLng(south, west), L.latLng(north, east));
}

/** Web Mercator pixels at zoom 0, where one tile holds the world. */
export function toWorldPoint(position) {
  return L.CRS.EPSG3857.latLngToPoint(position, 0);
}

/** Of the rhumb line, from 0 to 360. */
export function courseDeg(start, end) {
  const { x, y } = toWorldPoint(end).subtract(toWorldPoint(start));
  return (Math.atan2(x, -y) / toRadians(1) + 360) % 360;
}

/** A packed line lists whole-number steps from point to point: longitude, latitude, longitude, and so on. */
export function unpackLine(steps, basemap) {
  const points = [];
  let lon = 0;
  let lat = 0;
  for (let index = 0; index < steps.length; index += 2) {
    lon += steps[index];
    lat += steps[index + 1];
    points.push(L.latLng(lat / basemap.unitsPerDegree, lon / basemap.unitsPerDegree));
  }
  return points;
}

export function ellipseOutline({ lat, lon, majorM, minorM, bearingDeg }, basemap) {
  const metresPerDegreeLat = basemap.earthRadiusM * toRadians(1);
  const metresPerDegreeLon = metresPerDegreeLat * Math.cos(toRadians(lat));
  const bearing = toRadians(bearingDeg);
  const points = [];
  for (let index = 0; index < ELLIPSE_POINTS; index += 1) {
    const angle = (2 * Math.PI * index) / ELLIPSE_POINTS;
    const alongM = majorM * Math.cos(angle);
    const acrossM = minorM * Math.sin(angle);
    const northM = alongM * Math.cos(bearing) - acrossM * Math.sin(bearing);
    const eastM = alongM * Math.sin(bearing) + acrossM * Math.cos(bearing);
    points.push(L.latLng(lat + northM / metresPerDegreeLat, lon + eastM / metresPerDegreeLon));
  }
  return points;
}
