/** Draws all ships on one canvas, which stays quick with ten thousand of them. */

import { drawPlaceNames, drawPlaces } from "wakecast/live/place-drawing.js";
import { drawBeacon, drawLostShips, drawOwnShip } from "wakecast/live/symbols.js";
import { resetCanvas, traceLine } from "wakecast/shared/canvas.js";
import { formatAge } from "wakecast/shared/format.js";
import { toRadians } from "wakecast/shared/geometry.js";
import { LabelRoom } from "wakecast/shared/labels.js";
import { COLORS } from "wakecast/shared/styles.js";

export const TYPE_COLORS = {
  other: "#6b7783",
  cargo: "#00875f",
  tanker: "#b3261e",
  passenger: "#0067b8",
  "tug or tow": "#00a3b4",
  fishing: "#c98500",
  pleasure: "#c2489b",
  service: "#54428e",
};
const PAST_LINE = { color: `${COLORS.ship}55`, widthPx: 1 };
const FORECAST_LINE = { color: `${COLORS.forecast}99`, widthPx: 1.3 };
const ALERT_RING = { newColor: "#e0190c", seenColor: "#e0a030", radiusPx: 13, widthPx: 2, unconfirmedDashPx: [3, 4] };
const OPACITY = { moving: 1, stopped: 0.6 };
// A ship fades from when its next report is overdue until it is lost. A stopped one reports every three minutes.
const FADING = { movingFromS: 90, stoppedFromS: 240, untilS: 600, leastShare: 0.25 };

// In pixels from the ship's position.
const ARROWHEAD = [
  { ahead: 9, starboard: 0 },
  { ahead: -6, starboard: 5 },
  { ahead: -3, starboard: 0 },
  { ahead: -6, starboard: -5 },
];
const DOT_RADIUS_PX = 2.6;
const LABEL = { font: "11px system-ui", gapPx: 10, heightPx: 13 };
const CLICK_RADIUS_PX = 12;
const EDGE_MARGIN_PX = 20;

// With more ships in view, they are drawn smaller and without an outline.
const MAX_FULL_SIZE_SHIPS = 2000;
const MAX_FULL_SIZE_LOST_SHIPS = 300;
const FULL_SIZE = { scale: 1, outlined: true };
const SMALL_SIZE = { scale: 0.55, outlined: false };
const MAX_LABELLED_SHIPS = 60;
const MIN_ZOOM_FOR_NAMES = 13;
// Above Leaflet's tiles (200), and below its vector layers (400), which show the selected ships.
const PANE_Z_INDEX = 350;

function colorOf(ship) {
  return TYPE_COLORS[ship.type] ?? TYPE_COLORS.other;
}

function fadesFromS(ship) {
  return ship.courseDeg === null ? FADING.stoppedFromS : FADING.movingFromS;
}

/** The share of its opacity that is left at this age. */
function freshness(ageS, fromS) {
  const faded = Math.min(Math.max((ageS - fromS) / (FADING.untilS - fromS), 0), 1);
  // The first minutes must be plain to see.
  return 1 - (1 - FADING.leastShare) * Math.sqrt(faded);
}

function drawStoppedShip(context, ship, size) {
  context.fillStyle = colorOf(ship);
  context.globalAlpha = OPACITY.stopped * freshness(ship.ageS, fadesFromS(ship));
  context.beginPath();
  context.arc(ship.pixel.x, ship.pixel.y, DOT_RADIUS_PX * size.scale, 0, 2 * Math.PI);
  context.fill();
}

function drawMovingShip(context, ship, size) {
  const { x, y } = ship.pixel;
  const sin = size.scale * Math.sin(toRadians(ship.courseDeg));
  const cos = size.scale * Math.cos(toRadians(ship.courseDeg));
  context.fillStyle = colorOf(ship);
  context.globalAlpha = OPACITY.moving * freshness(ship.ageS, fadesFromS(ship));
  context.beginPath();
  for (const { ahead, starboard } of ARROWHEAD) {
    context.lineTo(x + ahead * sin + starboard * cos, y - ahead * cos + starboard * sin);
  }
  context.closePath();
  if (size.outlined) {
    context.stroke();
  }
  context.fill();
}

/** A ship that fades shows its age at any zoom. A label that would cover another is left out. */
function drawLabels(context, ships, withNames, room) {
  Object.assign(context, { font: LABEL.font, fillStyle: COLORS.ship, textBaseline: "top" });
  for (const ship of ships) {
    const age = ship.ageS > fadesFromS(ship) && formatAge(ship.ageS);
    const text = [withNames && ship.name, age].filter(Boolean).join(", ");
    const corner = ship.pixel.add([LABEL.gapPx, -LABEL.heightPx / 2]);
    const box = L.bounds(corner, corner.add([context.measureText(text).width, LABEL.heightPx]));
    if (text && room.takeOnMap(box)) {
      context.fillText(text, corner.x, corner.y);
    }
  }
}

/** Set the fields that `initialize` lists, then call `draw`. */
export const FleetLayer = L.Layer.extend({
  initialize() {
    this.ships = [];
    this.lostShips = [];
    this.pastLines = [];
    this.forecastLines = [];
    this.alerts = [];
    this.places = [];
    this.chosenPlace = "";
    this.exemptZones = [];
    this.beacons = [];
    this.ownShip = null;
    this.linesAgeS = 0;
  },

  onAdd(map) {
    this.map = map;
    const pane = map.createPane("fleet");
    pane.style.zIndex = PANE_Z_INDEX;
    pane.style.pointerEvents = "none";
    this.canvas = L.DomUtil.create("canvas", "leaflet-zoom-hide", pane);
    map.on("moveend resize", this.draw, this);
  },

  /** The ship nearest to a pixel of the map, if one is near enough to be clicked. */
  shipAt(pixel) {
    const near = [...this.ships, ...this.lostShips].filter((ship) => ship.pixel?.distanceTo(pixel) < CLICK_RADIUS_PX);
    near.sort((a, b) => a.pixel.distanceTo(pixel) - b.pixel.distanceTo(pixel));
    return near[0];
  },

  draw() {
    const size = this.map.getSize();
    L.DomUtil.setPosition(this.canvas, this.map.containerPointToLayerPoint(L.point(0, 0)));
    this.canvas.style.width = `${size.x}px`;
    this.canvas.style.height = `${size.y}px`;
    const context = resetCanvas(this.canvas, size.x, size.y);

    for (const ship of [...this.ships, ...this.lostShips]) {
      ship.pixel = this.toPixel(ship.position);
    }
    this.labelRoom = new LabelRoom(this.map);
    const places = [...this.places, ...this.exemptZones];
    drawPlaces(context, places, this.map, this.chosenPlace);
    context.globalAlpha = freshness(this.linesAgeS, FADING.movingFromS);
    this.drawLines(context, this.pastLines, PAST_LINE);
    this.drawLines(context, this.forecastLines, FORECAST_LINE);
    context.globalAlpha = 1;
    this.drawShips(context);
    this.drawAlerts(context);
    drawPlaceNames(context, places, this.map, this.chosenPlace, this.labelRoom);
    if (this.ownShip) {
      drawOwnShip(context, this.ownShip.pixel);
    }
    // The active ones come first, and are drawn on top.
    for (const beacon of [...this.beacons].reverse()) {
      drawBeacon(context, beacon, this.toPixel(beacon.position));
    }
  },

  toPixel(position) {
    return this.map.latLngToContainerPoint(position);
  },

  drawLines(context, lines, style) {
    context.strokeStyle = style.color;
    context.lineWidth = style.widthPx;
    context.beginPath();
    for (const line of lines) {
      const pixels = line.map((position) => this.toPixel(position));
      traceLine(context, pixels);
    }
    context.stroke();
  },

  drawShips(context) {
    const margin = L.point(EDGE_MARGIN_PX, EDGE_MARGIN_PX);
    const view = L.bounds(margin.multiplyBy(-1), this.map.getSize().add(margin));
    const visible = this.ships.filter((ship) => view.contains(ship.pixel));
    const stopped = visible.filter((ship) => ship.courseDeg === null);
    const moving = visible.filter((ship) => ship.courseDeg !== null);
    const size = visible.length <= MAX_FULL_SIZE_SHIPS ? FULL_SIZE : SMALL_SIZE;
    const lost = this.lostShips.filter((ship) => view.contains(ship.pixel));
    drawLostShips(context, lost, (lost.length <= MAX_FULL_SIZE_LOST_SHIPS ? FULL_SIZE : SMALL_SIZE).scale);

    context.strokeStyle = "white";
    context.lineWidth = 1;
    for (const ship of stopped) {
      drawStoppedShip(context, ship, size);
    }
    for (const ship of moving) {
      drawMovingShip(context, ship, size);
    }
    context.globalAlpha = 1;
    if (moving.length <= MAX_LABELLED_SHIPS) {
      drawLabels(context, moving, this.map.getZoom() >= MIN_ZOOM_FOR_NAMES, this.labelRoom);
    }
  },

  /** A ring around each of an alert's ships, or around its position if they have left the map. */
  drawAlerts(context) {
    const pixelsByMmsi = new Map(this.ships.map((ship) => [ship.mmsi, ship.pixel]));
    context.lineWidth = ALERT_RING.widthPx;
    for (const alert of this.alerts) {
      const shipPixels = alert.mmsis.map((mmsi) => pixelsByMmsi.get(mmsi)).filter(Boolean);
      const centres = shipPixels.length > 0 ? shipPixels : [this.toPixel(alert.position)];
      context.strokeStyle = alert.acknowledged ? ALERT_RING.seenColor : ALERT_RING.newColor;
      context.setLineDash(alert.isUnconfirmed ? ALERT_RING.unconfirmedDashPx : []);
      for (const { x, y } of centres) {
        context.beginPath();
        context.arc(x, y, ALERT_RING.radiusPx, 0, 2 * Math.PI);
        context.stroke();
      }
    }
    context.setLineDash([]);
  },
});
