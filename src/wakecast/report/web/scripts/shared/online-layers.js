/** The tile layers of other servers. They are off at first, so a page asks nothing of them unless its reader wants it. */

import { element } from "wakecast/shared/dom.js";
import { addFoldingPanel } from "wakecast/shared/panel.js";

function link(url, text) {
  return `<a href="${url}" target="_blank" rel="noopener noreferrer">${text}</a>`;
}

const OSM_LINK = link("https://www.openstreetmap.org/copyright", "OpenStreetMap");
const ODBL_LINK = link("https://opendatacommons.org/licenses/odbl/1-0/", "ODbL");
export const OSM_CREDIT = `© ${OSM_LINK} contributors, ${ODBL_LINK}`;

const LAYERS = [
  {
    name: "OpenStreetMap (online)",
    url: "https://tile.openstreetmap.org/{z}/{x}/{y}.png",
    options: { attribution: OSM_CREDIT, zIndex: 2 },
  },
  {
    name: "OpenSeaMap (online)",
    url: "https://tiles.openseamap.org/seamark/{z}/{x}/{y}.png",
    options: { attribution: `© ${link("https://www.openseamap.org", "OpenSeaMap")}, CC BY-SA`, zIndex: 3 },
  },
];
const TILE_OPTIONS = {
  // OpenStreetMap's policy asks for a Referer. The origin alone gives away no path and no token.
  referrerPolicy: "origin",
  // It also asks for no more tiles than are looked at.
  updateWhenIdle: true,
  updateWhenZooming: false,
};

function layerSwitch(map, { name, url, options }) {
  const layer = L.tileLayer(url, { ...TILE_OPTIONS, ...options });
  const problem = element("small");
  problem.role = "status";
  layer.on("tileerror", () => problem.replaceChildren("Its server cannot be reached."));
  layer.on("tileload remove", () => problem.replaceChildren());

  const box = element("input");
  box.type = "checkbox";
  box.addEventListener("change", () => (box.checked ? layer.addTo(map) : layer.remove()));
  return element("div", element("label", box, name), problem);
}

/** A page that is opened as a file, or in a notebook's sandbox, sends no Referer, and so gets no layers. */
export function offerOnlineLayers(map) {
  if (/^https?:/.test(window.origin)) {
    const switches = element("div", ...LAYERS.map((layer) => layerSwitch(map, layer)));
    switches.className = "layers";
    addFoldingPanel(map, "topright", "Layers", switches);
  }
}
