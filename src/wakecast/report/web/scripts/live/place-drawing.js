/** Draws the user's places and their names on the fleet's canvas. */

import { traceLine } from "wakecast/shared/canvas.js";

const STYLES = { place: { color: "#8a1c7c", dashPx: [] }, exempt: { color: "#55616d", dashPx: [6, 4] } };
// As the last two digits of a colour.
const AREA_OPACITY = { usual: "12", chosen: "30" };
const WIDTH_PX = { area: 1.5, line: 3, extraIfChosen: 1.5 };
const NAME = { font: "600 12px system-ui", heightPx: 14, gapPx: 4, maxCharacters: 30, haloPx: 3 };
// A smaller place is drawn as a dot, which can be seen.
const MIN_SIZE_PX = 6;

function linesOf({ type, coordinates }) {
  const depth = { LineString: 0, MultiLineString: 1, Polygon: 1, MultiPolygon: 2 }[type];
  return [coordinates].flat(depth);
}

/** A GeoJSON feature of `api/places` or `api/exempt`. `toPosition(lat, lon)` gives a position on the map. */
export function readPlace({ properties, geometry }, toPosition) {
  const lines = linesOf(geometry).map((line) => line.map(([lon, lat]) => toPosition(lat, lon)));
  return {
    name: properties.exempt ? `Exempt: ${properties.name}` : properties.name,
    style: properties.exempt ? STYLES.exempt : STYLES.place,
    isArea: properties.kind !== "line",
    lines,
    bounds: L.latLngBounds(lines.flat()),
  };
}

function pixelBox({ bounds }, map) {
  const corners = [bounds.getNorthWest(), bounds.getSouthEast()];
  return L.bounds(corners.map((corner) => map.latLngToContainerPoint(corner)));
}

function drawShape(context, place, map, isChosen) {
  const box = pixelBox(place, map);
  context.beginPath();
  if (Math.max(box.getSize().x, box.getSize().y) < MIN_SIZE_PX) {
    context.arc(box.getCenter().x, box.getCenter().y, MIN_SIZE_PX / 2, 0, 2 * Math.PI);
  } else {
    for (const line of place.lines) {
      const pixels = line.map((position) => map.latLngToContainerPoint(position));
      traceLine(context, pixels);
    }
  }
  if (place.isArea) {
    context.fillStyle = place.style.color + (isChosen ? AREA_OPACITY.chosen : AREA_OPACITY.usual);
    context.fill("evenodd");
  }
  context.strokeStyle = place.style.color;
  context.setLineDash(place.style.dashPx);
  context.lineWidth = (place.isArea ? WIDTH_PX.area : WIDTH_PX.line) + (isChosen ? WIDTH_PX.extraIfChosen : 0);
  context.stroke();
  context.setLineDash([]);
}

function shortened(name) {
  const characters = [...name];
  return characters.length > NAME.maxCharacters ? `${characters.slice(0, NAME.maxCharacters).join("")}…` : name;
}

/** Above the place or else below it, and always within the view. */
function nameBoxes(box, widthPx, viewSize) {
  const left = Math.max(Math.min(box.getCenter().x - widthPx / 2, viewSize.x - widthPx - NAME.gapPx), NAME.gapPx);
  const tops = [box.min.y - NAME.gapPx - NAME.heightPx, box.max.y + NAME.gapPx];
  return tops.map((wanted) => {
    const top = Math.max(Math.min(wanted, viewSize.y - NAME.heightPx), NAME.gapPx);
    return L.bounds([left, top], [left + widthPx, top + NAME.heightPx]);
  });
}

function inView(places, map) {
  const view = map.getBounds();
  return places.filter((place) => view.intersects(place.bounds));
}

export function drawPlaces(context, places, map, chosenName) {
  for (const place of inView(places, map)) {
    drawShape(context, place, map, place.name === chosenName);
  }
}

/** A name that would cover another is left out. The chosen place's comes first. */
export function drawPlaceNames(context, places, map, chosenName, room) {
  context.save();
  Object.assign(context, { font: NAME.font, textBaseline: "top", lineJoin: "round", lineWidth: NAME.haloPx });
  context.strokeStyle = "white";
  const ranked = inView(places, map).sort((a, b) => (b.name === chosenName) - (a.name === chosenName));
  for (const place of ranked) {
    const text = shortened(place.name);
    const boxes = nameBoxes(pixelBox(place, map), context.measureText(text).width, map.getSize());
    const free = boxes.find((box) => room.takeOnMap(box));
    if (free) {
      context.fillStyle = place.style.color;
      context.strokeText(text, free.min.x, free.min.y);
      context.fillText(text, free.min.x, free.min.y);
    }
  }
  context.restore();
}
