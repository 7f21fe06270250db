/** The search box and its results. */

import { button, byId, element, replaceChildrenIfChanged } from "wakecast/shared/dom.js";
import { addSearchKeys, describeUnlisted, findMatches } from "wakecast/shared/search.js";

const MAX_MATCHES = 8;

function namesOf({ name, mmsi }) {
  return name ? [name, mmsi, `${name} ${mmsi}`] : [mmsi];
}

export class ShipSearch {
  #ships = [];
  #onSelect;
  #note = element("p");

  /** `onSelect` gets the MMSI of the chosen ship. */
  constructor(onSelect) {
    this.#onSelect = onSelect;
    Object.assign(this.#note, { id: "search-note", className: "note", role: "status" });
    byId("matches").after(this.#note);
    byId("search").addEventListener("input", () => this.#showMatches());
    addSearchKeys(byId("search"), byId("matches"));
  }

  setShips(ships) {
    this.#ships = ships;
    // New results must not replace the one that the keyboard is on.
    if (!byId("matches").contains(document.activeElement)) {
      this.#showMatches();
    }
  }

  #showMatches() {
    const query = byId("search").value.trim();
    const matches = query ? findMatches(this.#ships, query, namesOf) : [];
    const listed = matches.slice(0, MAX_MATCHES);
    const key = JSON.stringify(listed.map(namesOf));
    replaceChildrenIfChanged(byId("matches"), key, () => listed.map((ship) => this.#makeItem(ship)));

    const isFruitless = query !== "" && matches.length === 0;
    const note = isFruitless ? "No such ship has been heard recently." : describeUnlisted(matches.length, MAX_MATCHES);
    replaceChildrenIfChanged(this.#note, note, () => (note ? [note] : []));
  }

  #makeItem({ name, mmsi, type }) {
    const choose = () => {
      byId("search").value = "";
      byId("search").focus({ preventScroll: true });
      this.#showMatches();
      this.#onSelect(mmsi);
    };
    return element("li", button(choose, name ?? mmsi, element("small", `${mmsi}, ${type}`)));
  }
}
