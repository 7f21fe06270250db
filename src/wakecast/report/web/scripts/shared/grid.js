/** Lines of latitude and longitude, and the position under the pointer. */

import { element } from "wakecast/shared/dom.js";
import { formatLatitude, formatLongitude, formatPosition } from "wakecast/shared/format.js";
import { addControl } from "wakecast/shared/panel.js";

const STEPS_DEG = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30];
const MIN_SPACING_PX = 130;
const LABEL_INSET_PX = 3;
const MAX_LAT = 85;
// Above the tiles (200), and below the ships.
const PANE_Z_INDEX = 250;

function multiplesBetween(low, high, step) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
}

function at(className, left, top, { width = "", height = "", text = "" }) {
  const made = element("div", text);
  made.className = className;
  Object.assign(made.style, { left: `${left}px`, top: `${top}px`, width, height });
  return made;
}

function drawGrid(map) {
  const view = map.getBounds();
  const size = map.getSize();
  const corner = map.containerPointToLayerPoint([0, 0]);
  const leastStepDeg = ((view.getEast() - view.getWest()) * MIN_SPACING_PX) / size.x;
  const stepDeg = STEPS_DEG.find((step) => step >= leastStepDeg) ?? STEPS_DEG.at(-1);
  const decimals = Math.max(0, -Math.floor(Math.log10(stepDeg)));

  const meridians = multiplesBetween(view.getWest(), view.getEast(), stepDeg).flatMap((lon) => {
    const { x } = map.latLngToLayerPoint([0, lon]);
    return [
      at("grid-line", x, corner.y, { height: `${size.y}px` }),
      at("grid-label", x + LABEL_INSET_PX, corner.y + LABEL_INSET_PX, { text: formatLongitude(lon, decimals) }),
    ];
  });
  const south = Math.max(view.getSouth(), -MAX_LAT);
  const parallels = multiplesBetween(south, Math.min(view.getNorth(), MAX_LAT), stepDeg).flatMap((lat) => {
    const { y } = map.latLngToLayerPoint([lat, 0]);
    return [
      at("grid-line", corner.x, y, { width: `${size.x}px` }),
      at("grid-label", corner.x + LABEL_INSET_PX, y + 1, { text: formatLatitude(lat, decimals) }),
    ];
  });
  return [...meridians, ...parallels];
}

export function addGrid(map) {
  const pane = map.createPane("grid");
  pane.classList.add("leaflet-zoom-hide");
  pane.style.zIndex = PANE_Z_INDEX;
  pane.ariaHidden = "true";
  const draw = () => pane.replaceChildren(...drawGrid(map));
  map.on("moveend", draw);
  draw();
}

/** With no pointer on the map, as with a keyboard or a finger, it gives the middle of the map. */
export function addPointerPosition(map) {
  const readout = element("div");
  readout.className = "position";
  addControl(map, "bottomright", readout);

  let pointer = null;
  function show() {
    const position = pointer ? map.containerPointToLatLng(pointer) : map.getCenter();
    readout.textContent = `${pointer ? "" : "Middle: "}${formatPosition(position)}`;
  }
  map.on("mousemove mouseout", (event) => {
    pointer = event.type === "mousemove" ? event.containerPoint : null;
    show();
  });
  map.on("moveend", show);
  show();
}
