/** The search box and its results. */

import { button, byId, chooseFirstOnEnter, element, replaceChildrenIfChanged } from "wakecast/shared/dom.js";

const MAX_MATCHES = 8;

function isMatch(ship, wanted) {
  return `${ship.name ?? ""} ${ship.mmsi}`.toLowerCase().includes(wanted);
}

export class ShipSearch {
  #ships = [];
  #onSelect;

  /** `onSelect` gets the MMSI of the chosen ship. */
  constructor(onSelect) {
    this.#onSelect = onSelect;
    byId("search").addEventListener("input", () => this.#showMatches());
    chooseFirstOnEnter(byId("search"), byId("matches"));
  }

  setShips(ships) {
    this.#ships = ships;
    this.#showMatches();
  }

  #showMatches() {
    const wanted = byId("search").value.trim().toLowerCase();
    const matches = wanted ? this.#ships.filter((ship) => isMatch(ship, wanted)).slice(0, MAX_MATCHES) : [];
    const key = JSON.stringify({ wanted, mmsis: matches.map((ship) => ship.mmsi) });
    replaceChildrenIfChanged(byId("matches"), key, () => {
      if (wanted && matches.length === 0) {
        return [element("li", element("p", "No such ship has been heard recently"))];
      }
      return matches.map((ship) => this.#makeItem(ship));
    });
  }

  #makeItem({ name, mmsi, type }) {
    const choose = () => {
      byId("search").value = "";
      this.#onSelect(mmsi);
    };
    return element("li", button(choose, name ?? mmsi, element("small", `${mmsi}, ${type}`)));
  }
}
