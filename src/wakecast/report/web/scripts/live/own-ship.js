/** Keeps own ship in the middle of the map, until the operator looks elsewhere. */

import { byId } from "wakecast/shared/dom.js";

const FIRST_ZOOM = 13;
// Each move of the map asks for a new scene, so a ship that is in the middle must not move it.
const SLACK_PX = 2;

export class OwnShipFollower {
  #map;
  #button = byId("follow");
  #position = null;
  #hasZoomed = false;

  constructor(map) {
    this.#map = map;
    this.#button.addEventListener("click", () => this.#setFollowing(!this.#isFollowing));
    map.on("dragstart", () => this.stop());
    map.on("keydown", ({ originalEvent }) => {
      if (originalEvent.key.startsWith("Arrow")) {
        this.stop();
      }
    });
  }

  /** `position` is `null` while there is no own ship on the map. */
  update(position) {
    this.#position = position;
    this.#button.hidden = position === null;
    this.#centre();
  }

  stop() {
    if (this.#position) {
      this.#setFollowing(false);
    }
  }

  get #isFollowing() {
    return this.#button.ariaPressed === "true";
  }

  #setFollowing(isFollowing) {
    this.#button.ariaPressed = String(isFollowing);
    this.#centre();
  }

  #centre() {
    if (!this.#position || !this.#isFollowing) {
      return;
    }
    const middle = this.#map.getSize().divideBy(2);
    if (!this.#hasZoomed) {
      this.#hasZoomed = true;
      this.#map.setView(this.#position, FIRST_ZOOM, { animate: false });
    } else if (this.#map.latLngToContainerPoint(this.#position).distanceTo(middle) > SLACK_PX) {
      this.#map.panTo(this.#position, { animate: false });
    }
  }
}
