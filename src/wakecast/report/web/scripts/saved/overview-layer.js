/** Draws every ship in brief, on one canvas, which stays quick with fifty thousand of them. */

import { resetCanvas, traceLine } from "wakecast/shared/canvas.js";
import { element } from "wakecast/shared/dom.js";
import { describeShip } from "wakecast/shared/format.js";
import { toWorldPoint, unpackLine } from "wakecast/shared/geometry.js";
import { COLORS, LINE_STYLES } from "wakecast/shared/styles.js";

const LINE_WIDTHS_PX = { past: 0.7, truth: 1.8, forecast: 1.8 };
const DOT_RADII_PX = { moving: 3.5, stopped: 2.5, crowded: 1.5 };
// With more ships in view, their lines would only hide each other.
const MAX_SHIPS_WITH_LINES = 600;
const CLICK_RADIUS_PX = 12;
// Lines may reach into the view from this far outside, as a share of its size.
const VIEW_MARGIN = 0.5;
// Above the tiles (200), and below Leaflet's vector layers (400), which show the selected ship.
const PANE_Z_INDEX = 350;

/** A ship with its shapes in world points. Its lines are unpacked when they are first needed. */
class Brief {
  #basemap;
  #lines = null;

  constructor(ship, basemap) {
    this.ship = ship;
    this.point = toWorldPoint(L.latLng(ship.position));
    this.#basemap = basemap;
  }

  get lines() {
    this.#lines ??= Object.keys(LINE_WIDTHS_PX)
      .filter((kind) => kind in this.ship.lines)
      .map((kind) => ({ kind, points: unpackLine(this.ship.lines[kind], this.#basemap).map(toWorldPoint) }));
    return this.#lines;
  }

  distanceFromLines(point) {
    const distances = this.lines.flatMap(({ points }) =>
      points.slice(1).map((end, index) => L.LineUtil.pointToSegmentDistance(point, points[index], end)),
    );
    return Math.min(...distances);
  }
}

function nearest(briefs, distanceOf, limit) {
  let found = null;
  let least = limit;
  for (const brief of briefs) {
    const distance = distanceOf(brief);
    if (distance < least) {
      found = brief;
      least = distance;
    }
  }
  return found;
}

/** The first ships are drawn on top. A click on a ship's dot or lines calls `onSelect` with that ship. */
export const OverviewLayer = L.Layer.extend({
  initialize(ships, basemap, onSelect) {
    this.briefs = ships.map((ship) => new Brief(ship, basemap));
    this.onSelect = onSelect;
    this.canvas = L.DomUtil.create("canvas", "overview leaflet-zoom-hide");
    this.tooltip = L.tooltip({ direction: "top", offset: [0, -CLICK_RADIUS_PX] });
  },

  onAdd(map) {
    this.map = map;
    const pane = map.getPane("overview") ?? map.createPane("overview");
    pane.style.zIndex = PANE_Z_INDEX;
    pane.append(this.canvas);
    this.draw();
  },

  onRemove() {
    this.canvas.remove();
    this.tooltip.close();
  },

  getEvents() {
    return { moveend: this.draw, mousemove: this.nameShip, mouseout: () => this.tooltip.close(), click: this.pick };
  },

  /** Around every ship and its forecast positions. */
  getBounds() {
    return L.latLngBounds(this.briefs.flatMap(({ ship }) => [ship.position, ...ship.leads]));
  },

  setOpacity(opacity) {
    this.canvas.style.opacity = opacity;
  },

  /** A dot wins over the lines of other ships. */
  shipAt(position) {
    const point = toWorldPoint(position);
    const limit = CLICK_RADIUS_PX / 2 ** this.map.getZoom();
    const byDot = nearest(this.inView, (brief) => brief.point.distanceTo(point), limit);
    return (byDot ?? nearest(this.withLines, (brief) => brief.distanceFromLines(point), limit / 2))?.ship;
  },

  pick({ latlng }) {
    const ship = this.shipAt(latlng);
    if (ship) {
      this.onSelect(ship);
    }
  },

  nameShip({ latlng, originalEvent }) {
    const isDragging = originalEvent.buttons !== 0;
    const ship = isDragging ? null : this.shipAt(latlng);
    this.map.getContainer().style.cursor = ship ? "pointer" : "";
    if (ship) {
      this.tooltip.setLatLng(latlng).setContent(element("span", `${ship.label}: ${describeShip(ship)}`));
      this.tooltip.openOn(this.map);
    } else {
      this.tooltip.close();
    }
  },

  draw() {
    const { map, canvas } = this;
    this.tooltip.close();
    const size = map.getSize();
    const scale = 2 ** map.getZoom();
    const view = map.getPixelBounds();
    const toPixel = ({ x, y }) => ({ x: x * scale - view.min.x, y: y * scale - view.min.y });
    const around = L.bounds(view.min.divideBy(scale), view.max.divideBy(scale)).pad(VIEW_MARGIN);
    this.inView = this.briefs.filter((brief) => around.contains(brief.point));
    const sailing = this.inView.filter(({ ship }) => ship.sails);
    const isCrowded = sailing.length > MAX_SHIPS_WITH_LINES;
    this.withLines = isCrowded ? [] : sailing;

    L.DomUtil.setPosition(canvas, map.containerPointToLayerPoint([0, 0]));
    Object.assign(canvas.style, { width: `${size.x}px`, height: `${size.y}px` });
    const context = resetCanvas(canvas, size.x, size.y);
    for (const { kind, points } of this.withLines.toReversed().flatMap((brief) => brief.lines)) {
      context.strokeStyle = LINE_STYLES[kind].color;
      context.lineWidth = LINE_WIDTHS_PX[kind];
      context.beginPath();
      traceLine(context, points.map(toPixel));
      context.stroke();
    }
    for (const { ship, point } of this.inView.toReversed()) {
      const { x, y } = toPixel(point);
      context.fillStyle = ship.moving ? COLORS.ship : COLORS.stoppedShip;
      if (isCrowded) {
        // A square is much quicker than a circle, and looks the same at this size.
        const radius = DOT_RADII_PX.crowded;
        context.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
      } else {
        context.beginPath();
        context.arc(x, y, ship.moving ? DOT_RADII_PX.moving : DOT_RADII_PX.stopped, 0, 2 * Math.PI);
        context.fill();
      }
    }
  },
});
