/** Tiles of coastline, painted over with the water that ships have used: the coastline lacks many docks and bends. */

import { resetCanvas, traceLine } from "wakecast/shared/canvas.js";
import { toBounds, toRadians, toWorldPoint, unpackLine } from "wakecast/shared/geometry.js";
import { OSM_CREDIT } from "wakecast/shared/online-layers.js";
import { COLORS } from "wakecast/shared/styles.js";

const TILE_PX = 256;
// A line of no length would leave no dot.
const MIN_LENGTH_PX = 0.01;
const MAX_SPECK_PX = 2;

/** Whether the box around a leg overlaps the bounds. It runs for every leg of every tile, so it allocates nothing. */
function mayCross({ start, end }, bounds) {
  return (
    Math.max(start.x, end.x) >= bounds.min.x &&
    Math.min(start.x, end.x) <= bounds.max.x &&
    Math.max(start.y, end.y) >= bounds.min.y &&
    Math.min(start.y, end.y) <= bounds.max.y
  );
}

function drawLeg(context, start, end, widthPx) {
  // From afar most legs are specks, and a square is many times quicker than a line with round ends.
  if (widthPx <= MAX_SPECK_PX && start.distanceTo(end) <= widthPx) {
    context.fillRect((start.x + end.x - widthPx) / 2, (start.y + end.y - widthPx) / 2, widthPx, widthPx);
    return;
  }
  context.beginPath();
  context.moveTo(start.x, start.y);
  context.lineTo(end.x + MIN_LENGTH_PX, end.y);
  context.stroke();
}

export const CoastLayer = L.GridLayer.extend({
  initialize(basemap, waterStyle) {
    L.GridLayer.prototype.initialize.call(this, { attribution: basemap.outlineIsLand ? null : OSM_CREDIT });
    this.basemap = basemap;
    this.waterStyle = waterStyle;

    const area = toBounds(basemap.area);
    this.area = L.bounds(toWorldPoint(area.getNorthWest()), toWorldPoint(area.getSouthEast()));
    const outline = unpackLine(basemap.outline, basemap).map(toWorldPoint);
    let end = 0;
    this.rings = basemap.ringSizes.map((size) => {
      end += size;
      const points = outline.slice(end - size, end);
      return { points, bounds: L.bounds(points) };
    });

    const legEnds = unpackLine(basemap.water, basemap).map(toWorldPoint);
    this.legs = [];
    for (let index = 0; index < legEnds.length; index += 2) {
      this.legs.push({ start: legEnds[index], end: legEnds[index + 1] });
    }
  },

  /** Leaflet would repeat the tiles beyond 180°, or leave them out. This map goes on there. */
  _wrapCoords(coords) {
    return coords;
  },

  createTile({ x, y, z: zoom }) {
    const scale = 2 ** zoom;
    const corner = L.point(x * TILE_PX, y * TILE_PX);
    const waterWidthPx = this.waterWidthPx(corner, zoom);
    const tile = {
      toPixel: (point) => L.point(point.x * scale - corner.x, point.y * scale - corner.y),
      // With a margin, since a wide line just outside the tile reaches into it.
      bounds: L.bounds(
        corner.subtract([waterWidthPx, waterWidthPx]).divideBy(scale),
        corner.add([TILE_PX + waterWidthPx, TILE_PX + waterWidthPx]).divideBy(scale),
      ),
    };

    const canvas = document.createElement("canvas");
    const context = resetCanvas(canvas, TILE_PX, TILE_PX);
    this.drawCoast(context, tile);
    this.drawUsedWater(context, tile, waterWidthPx);
    return canvas;
  },

  waterWidthPx(corner, zoom) {
    const { lat } = L.CRS.EPSG3857.pointToLatLng(corner, zoom);
    const parallelLengthM = 2 * Math.PI * this.basemap.earthRadiusM * Math.cos(toRadians(lat));
    const metresPerPixel = parallelLengthM / (TILE_PX * 2 ** zoom);
    return Math.max(this.waterStyle.widthM / metresPerPixel, this.waterStyle.minWidthPx);
  },

  drawCoast(context, tile) {
    const { outlineIsLand } = this.basemap;
    const topLeft = tile.toPixel(this.area.min);
    const size = tile.toPixel(this.area.max).subtract(topLeft);
    context.fillStyle = outlineIsLand ? COLORS.sea : COLORS.land;
    context.fillRect(topLeft.x, topLeft.y, size.x, size.y);

    context.beginPath();
    for (const ring of this.rings) {
      if (ring.bounds.intersects(tile.bounds)) {
        traceLine(context, L.PolyUtil.clipPolygon(ring.points, tile.bounds).map(tile.toPixel));
      }
    }
    context.fillStyle = outlineIsLand ? COLORS.land : COLORS.sea;
    // Polygons may overlap, and their holes run the other way round.
    context.fill("nonzero");
  },

  drawUsedWater(context, tile, widthPx) {
    context.strokeStyle = this.waterStyle.color;
    context.fillStyle = this.waterStyle.color;
    context.lineWidth = widthPx;
    context.lineCap = "round";
    for (const leg of this.legs) {
      if (mayCross(leg, tile.bounds)) {
        drawLeg(context, tile.toPixel(leg.start), tile.toPixel(leg.end), widthPx);
      }
    }
  },
});
