/** Boxes in the corners of the map. */

import { element } from "wakecast/shared/dom.js";

export function addControl(map, position, content) {
  const control = L.control({ position });
  control.onAdd = () => content;
  control.addTo(map);
}

/** Returns the `details` element, which is folded at first. */
export function addFoldingPanel(map, position, title, content) {
  const panel = element("details", element("summary", title), content);
  panel.className = "panel";
  L.DomEvent.disableClickPropagation(panel);
  L.DomEvent.disableScrollPropagation(panel);
  addControl(map, position, panel);
  return panel;
}
