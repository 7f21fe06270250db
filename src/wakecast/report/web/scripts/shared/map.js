/** Creates the page's Leaflet map, with its controls. */

import { toBounds } from "wakecast/shared/geometry.js";

const CLICK_TOLERANCE_PX = 4;

/** They are switched off at first, so that a page asks nothing of other servers unless its reader wants it. */
function onlineLayers() {
  return {
    "OpenStreetMap (online)": L.tileLayer("https://tile.openstreetmap.org/{z}/{x}/{y}.png", {
      attribution: "© OpenStreetMap contributors",
      zIndex: 2,
    }),
    "OpenSeaMap (online)": L.tileLayer("https://tiles.openseamap.org/seamark/{z}/{x}/{y}.png", {
      attribution: "© OpenSeaMap",
      zIndex: 3,
    }),
  };
}

export function createMap(basemap) {
  const map = L.map("map", { renderer: L.canvas({ tolerance: CLICK_TOLERANCE_PX }), minZoom: 1, maxZoom: 18 });
  map.fitBounds(toBounds(basemap.area), { animate: false });
  map.attributionControl.setPrefix("Leaflet");
  L.control.layers({}, onlineLayers(), { collapsed: false }).addTo(map);
  L.control.scale({ imperial: false, position: "bottomright" }).addTo(map);
  return map;
}

/** Moves the map at once, so that it shows the bounds. */
export function zoomTo(map, bounds, { maxZoom, paddingPx = 0 }) {
  map.fitBounds(bounds, { maxZoom, padding: L.point(paddingPx, paddingPx), animate: false });
}
