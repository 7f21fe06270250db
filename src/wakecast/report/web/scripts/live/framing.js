/** "Show all ships". Until the operator moves the map, it also follows traffic that has left the view. */

import { byId } from "wakecast/shared/dom.js";
import { zoomTo } from "wakecast/shared/map.js";

const ZOOM = { maxZoom: 13, paddingPx: 30 };

export class Framing {
  #map;
  #positions = [];
  #follows = true;

  /** `onShowAll` is called before the map moves for a click. */
  constructor(map, onShowAll) {
    this.#map = map;
    map.on("movestart", () => {
      this.#follows = false;
    });
    // When the map only fits the same view to a new size, the operator has not moved it.
    map.on("beforerefit", () => {
      const follows = this.#follows;
      map.once("refit", () => {
        this.#follows = follows;
      });
    });
    for (const id of ["show-all", "none-in-view"]) {
      byId(id).addEventListener("click", () => {
        onShowAll();
        this.#showAll();
      });
    }
    byId("show-all").hidden = false;
  }

  /** Each has a `position`. Lost ships stay for hours, and must not hide that the traffic has moved on. */
  update(heard, lost) {
    this.#positions = [...heard, ...lost].map(({ position }) => position);
    const traffic = heard.length > 0 ? heard : lost;
    const view = this.#map.getBounds();
    const areAllOutside = traffic.length > 0 && !traffic.some(({ position }) => view.contains(position));
    if (areAllOutside && this.#follows) {
      this.#showAll();
    } else {
      byId("none-in-view").hidden = !areAllOutside;
    }
  }

  #showAll() {
    if (this.#positions.length > 0) {
      zoomTo(this.#map, L.latLngBounds(this.#positions), ZOOM);
    }
    this.#follows = true;
    byId("none-in-view").hidden = true;
  }
}
