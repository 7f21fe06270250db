/** The list of ships beside the map, with its search box. */

import { button, byId, chooseFirstOnEnter, element } from "wakecast/shared/dom.js";
import { describeShip, formatNumber } from "wakecast/shared/format.js";

const MAX_LISTED = 300;

export class ShipList {
  #ships;
  #onSelect;
  #selected = null;
  #buttons = new Map();

  constructor(ships, onSelect) {
    this.#ships = ships;
    this.#onSelect = onSelect;
    byId("search").addEventListener("input", () => this.#showMatches());
    chooseFirstOnEnter(byId("search"), byId("ships"));
    this.#showMatches();
  }

  /** Marks the selected ship, or none for `null`. */
  highlight(selected) {
    this.#selected = selected;
    for (const [ship, shipButton] of this.#buttons) {
      shipButton.ariaCurrent = String(ship === selected);
    }
  }

  #showMatches() {
    const wanted = byId("search").value.trim().toLowerCase();
    const matches = this.#ships.filter((ship) => ship.label.toLowerCase().includes(wanted));

    this.#buttons = new Map(matches.slice(0, MAX_LISTED).map((ship) => [ship, this.#makeButton(ship)]));
    const items = Array.from(this.#buttons.values(), (shipButton) => element("li", shipButton));
    byId("ships").replaceChildren(...items);
    this.highlight(this.#selected);

    const hiddenCount = matches.length - MAX_LISTED;
    byId("more").textContent = hiddenCount > 0 ? `${formatNumber(hiddenCount)} more: search to find them.` : "";
  }

  #makeButton(ship) {
    const select = () => this.#onSelect(ship);
    return button(select, ship.label, element("small", describeShip(ship)), element("small", ship.issued));
  }
}
