/** The list of ships or events beside the map, with its search box. */

import { button, byId, chooseFirstOnEnter, element } from "wakecast/shared/dom.js";
import { formatNumber } from "wakecast/shared/format.js";

const MAX_LISTED = 300;

export class SearchList {
  #items;
  #handlers;
  #selected = null;
  #buttons = new Map();

  /** Each handler takes an item: `searchText` gives what a search looks in, and `describe` its button's content. */
  constructor(items, { searchText, describe, onSelect }) {
    this.#items = items;
    this.#handlers = { searchText, describe, onSelect };
    byId("search").addEventListener("input", () => this.#showMatches());
    chooseFirstOnEnter(byId("search"), byId("ships"));
    this.#showMatches();
  }

  /** Marks the selected item, or none for `null`. An item that the list leaves out is put at its top. */
  highlight(selected) {
    this.#selected = selected;
    if (selected !== null && !this.#buttons.has(selected)) {
      this.#buttons.set(selected, this.#makeButton(selected));
      byId("ships").prepend(element("li", this.#buttons.get(selected)));
    }
    this.#markSelected();
  }

  scrollTo(item) {
    this.#buttons.get(item).scrollIntoView({ block: "nearest" });
  }

  #markSelected() {
    for (const [item, itemButton] of this.#buttons) {
      itemButton.ariaCurrent = String(item === this.#selected);
    }
  }

  #showMatches() {
    const wanted = byId("search").value.trim().toLowerCase();
    const matches = this.#items.filter((item) => this.#handlers.searchText(item).toLowerCase().includes(wanted));

    this.#buttons = new Map(matches.slice(0, MAX_LISTED).map((item) => [item, this.#makeButton(item)]));
    const rows = Array.from(this.#buttons.values(), (itemButton) => element("li", itemButton));
    byId("ships").replaceChildren(...rows);
    this.#markSelected();

    const hiddenCount = matches.length - MAX_LISTED;
    byId("more").textContent = hiddenCount > 0 ? `${formatNumber(hiddenCount)} more: search to find them.` : "";
  }

  #makeButton(item) {
    const { describe, onSelect } = this.#handlers;
    return button(() => onSelect(item), ...describe(item));
  }
}
