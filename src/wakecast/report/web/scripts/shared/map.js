/** Creates the page's Leaflet map, with its controls, and moves its view. */

import { element } from "wakecast/shared/dom.js";
import { toBounds } from "wakecast/shared/geometry.js";
import { addGrid, addPointerPosition } from "wakecast/shared/grid.js";
import { keepLabelsApart } from "wakecast/shared/labels.js";
import { roomForLegend } from "wakecast/shared/legend.js";
import { offerOnlineLayers } from "wakecast/shared/online-layers.js";

const CLICK_TOLERANCE_PX = 4;
// Of the map's width or height, on each side.
const MAX_PADDING_SHARE = 0.2;
// Its bar can be less than half as long, and must still hold "1000 km".
const SCALE_WIDTH_PX = 140;
const HINT_MS = 1500;

/** What `zoomTo` last showed on each map, until something else moves the view. */
const fittedViews = new WeakMap();

/** Where the page can scroll, the wheel scrolls it, and zooms only with Ctrl. A pinch counts as Ctrl. */
function leaveWheelToPage(map) {
  const container = map.getContainer();
  const hint = element("div", "Hold Ctrl or ⌘ to zoom with the wheel");
  hint.className = "wheel-hint";
  hint.ariaHidden = "true";
  container.append(hint);

  function onWheel(event) {
    const canScroll = window !== window.top || document.documentElement.scrollHeight > window.innerHeight;
    if (canScroll && !event.ctrlKey && !event.metaKey) {
      event.stopImmediatePropagation();
      hint.animate({ visibility: ["visible", "visible"] }, HINT_MS);
    }
  }
  container.addEventListener("wheel", onWheel, { capture: true, passive: true });
}

/** The map keeps what it shows when a phone is turned, the legend is opened or the page is printed. */
function keepViewFitted(map) {
  function refit() {
    const view = fittedViews.get(map);
    map.invalidateSize({ animate: false });
    if (view) {
      map.fire("beforerefit");
      zoomTo(map, view.bounds, view.options);
      map.fire("refit");
    }
  }
  // A browser lays the paper out after this event, and runs no script then. So the map takes that size now.
  function setPrinting(event) {
    document.documentElement.classList.toggle("printing", event.type === "beforeprint");
    refit();
  }

  map.on("movestart", () => fittedViews.delete(map));
  map.on("legendtoggle", refit);
  window.addEventListener("resize", refit);
  window.addEventListener("beforeprint", setPrinting);
  window.addEventListener("afterprint", setPrinting);
}

export function createMap(basemap) {
  const map = L.map("map", {
    renderer: L.canvas({ tolerance: CLICK_TOLERANCE_PX }),
    minZoom: 0,
    maxZoom: 18,
    fadeAnimation: false,
    trackResize: false,
  });
  map.fitBounds(toBounds(basemap.area), { animate: false });
  map.attributionControl.setPrefix(false);
  offerOnlineLayers(map);
  addPointerPosition(map);
  L.control.scale({ imperial: false, maxWidth: SCALE_WIDTH_PX, position: "bottomright" }).addTo(map);
  addGrid(map);
  keepLabelsApart(map);
  leaveWheelToPage(map);
  keepViewFitted(map);
  return map;
}

/** Moves the map at once, so that it shows the bounds, clear of the legend. */
export function zoomTo(map, bounds, options) {
  const { maxZoom, paddingPx = 0 } = options;
  const size = map.getSize();
  const padding = Math.min(paddingPx, MAX_PADDING_SHARE * Math.min(size.x, size.y));
  const { leftPx, bottomPx } = roomForLegend(map);
  map.fitBounds(bounds, {
    maxZoom,
    paddingTopLeft: [padding + leftPx, padding],
    paddingBottomRight: [padding, Math.max(padding, bottomPx)],
    animate: false,
  });
  fittedViews.set(map, { bounds, options });
}
