/** Draws the opened alert: where it is or was, its ships' tracks, and their hulls at the closest approach. */

import { isCollision } from "wakecast/live/alert-text.js";
import { formatDay, formatTime } from "wakecast/live/clock.js";
import { element } from "wakecast/shared/dom.js";
import { asSelection } from "wakecast/shared/legend.js";

/** Of the alert's first and second ship. */
export const HULL_COLORS = ["#0059a8", "#a3157f"];

const HULL_STYLE = { weight: 2, fillOpacity: 0.55, smoothFactor: 0, interactive: false };
const TRACK_STYLE = { weight: 2, opacity: 0.8, interactive: false };
const SPOT_STYLE = { color: "#b3261e", weight: 1.5, dashArray: "3 4", fill: false, radius: 22, interactive: false };
const LABEL = { permanent: true, direction: "top", offset: [0, -SPOT_STYLE.radius], className: "meeting", priority: 9 };

function labelOf(alert) {
  const time = isCollision(alert) ? alert.closest_time : alert.found;
  const [, clock, zone] = formatTime(time).split(" ");
  return `${isCollision(alert) ? "Forecast CPA" : alert.title}, ${formatDay(time)} ${clock} ${zone}`;
}

/** `alert` is `opened` of `page/alerts`, here and below. */
export function drawHulls(alert, toPosition) {
  const hulls = alert.hulls.map(({ outline }, ship) => {
    const positions = outline.map(([lon, lat]) => toPosition(lat, lon));
    return L.polygon(positions, { ...HULL_STYLE, color: HULL_COLORS[ship] });
  });
  return L.featureGroup(hulls);
}

/** The ships of an open alert are selected, and so have their tracks already. */
export function drawAlert(alert, toPosition) {
  const tracks = (alert.closed ? alert.tracks : []).map((track, ship) => {
    const positions = track.map(([lon, lat]) => toPosition(lat, lon));
    return L.polyline(positions, { ...TRACK_STYLE, color: HULL_COLORS[ship] });
  });
  const spot = L.circleMarker(toPosition(alert.lat, alert.lon), SPOT_STYLE);
  spot.bindTooltip(element("span", labelOf(alert)), LABEL);
  return asSelection(L.featureGroup([...tracks, drawHulls(alert, toPosition), spot]), `alert ${alert.id}`);
}
