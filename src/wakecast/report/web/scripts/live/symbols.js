/** The symbols of own ship, of lost ships and of distress beacons, on the fleet's canvas. */

import { COLORS } from "wakecast/shared/styles.js";

const BEACON_COLORS = { active: "#e0190c", test: "#6b7783" };
const BEACON = { radiusPx: 10, widthPx: 2.5, font: "700 12px system-ui", gapPx: 5, haloPx: 3 };
const LOST_SHIP = { radiusPx: 6.5, color: "#4d5863", font: "700 10px system-ui" };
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

/** A question mark in a ring, which cannot be taken for a report. With `scale` below 1, only the ring. */
export function drawLostShips(context, ships, scale) {
  const { radiusPx, color, font } = LOST_SHIP;
  context.save();
  Object.assign(context, { strokeStyle: color, lineWidth: 1, font, textAlign: "center", textBaseline: "middle" });
  for (const { pixel } of ships) {
    context.fillStyle = "#ffffffb0";
    context.beginPath();
    context.arc(pixel.x, pixel.y, radiusPx * scale, 0, 2 * Math.PI);
    context.fill();
    context.stroke();
    if (scale === 1) {
      context.fillStyle = color;
      context.fillText("?", pixel.x, pixel.y + 1);
    }
  }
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
