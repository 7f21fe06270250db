/** The symbols of own ship and of distress beacons, on the fleet's canvas. */

import { COLORS } from "wakecast/shared/styles.js";

const BEACON_COLORS = { active: "#e0190c", test: "#6b7783" };
const BEACON = { radiusPx: 10, widthPx: 2.5, font: "700 12px system-ui", gapPx: 5, haloPx: 3 };
const OWN_SHIP = { radiiPx: [16, 19], widthPx: 1.5 };

/** A circle with a cross, as on a ship's chart display. */
export function drawBeacon(context, beacon, { x, y }) {
  const color = beacon.test ? BEACON_COLORS.test : BEACON_COLORS.active;
  const armPx = BEACON.radiusPx * Math.SQRT1_2;
  context.save();
  Object.assign(context, { fillStyle: "white", strokeStyle: color, lineWidth: BEACON.widthPx });
  context.beginPath();
  context.arc(x, y, BEACON.radiusPx, 0, 2 * Math.PI);
  context.fill();
  for (const side of [-1, 1]) {
    context.moveTo(x - armPx, y - side * armPx);
    context.lineTo(x + armPx, y + side * armPx);
  }
  context.stroke();

  const label = beacon.test ? `${beacon.type} test` : beacon.type;
  const labelX = x + BEACON.radiusPx + BEACON.gapPx;
  Object.assign(context, { font: BEACON.font, textBaseline: "middle", lineJoin: "round" });
  Object.assign(context, { fillStyle: color, strokeStyle: "white", lineWidth: BEACON.haloPx });
  context.strokeText(label, labelX, y);
  context.fillText(label, labelX, y);
  context.restore();
}

/** Two rings, which lie outside the ring of an alert. */
export function drawOwnShip(context, { x, y }) {
  context.strokeStyle = COLORS.ship;
  context.lineWidth = OWN_SHIP.widthPx;
  for (const radiusPx of OWN_SHIP.radiiPx) {
    context.beginPath();
    context.arc(x, y, radiusPx, 0, 2 * Math.PI);
    context.stroke();
  }
}
