/** The list of ships or events beside the map, with its search box. */

import { button, byId, element } from "wakecast/shared/dom.js";
import { addSearchKeys, describeUnlisted, findMatches } from "wakecast/shared/search.js";

const MAX_LISTED = 300;

export class SearchList {
  #items;
  #handlers;
  #selected = null;
  #buttons = new Map();

  /** Each handler takes an item: `namesOf` gives the texts that a search looks in, and `describe` its button's content. */
  constructor(items, { namesOf, describe, onSelect }) {
    this.#items = items;
    this.#handlers = { namesOf, describe, onSelect };
    byId("search").addEventListener("input", () => this.#showMatches());
    addSearchKeys(byId("search"), byId("ships"));
    this.#showMatches();
  }

  /** Marks the selected item, or none for `null`. An item that the list leaves out is put at its end. */
  highlight(selected) {
    this.#selected = selected;
    if (selected !== null && !this.#buttons.has(selected)) {
      this.#buttons.set(selected, this.#makeButton(selected));
      byId("ships").append(element("li", this.#buttons.get(selected)));
    }
    this.#markSelected();
    if (selected !== null) {
      this.#scrollTo(this.#buttons.get(selected));
    }
  }

  /** Only the list scrolls: `scrollIntoView` would take a phone's page away from the map. */
  #scrollTo({ offsetTop, offsetHeight }) {
    const list = byId("ships");
    list.scrollTop = Math.min(offsetTop, Math.max(list.scrollTop, offsetTop + offsetHeight - list.clientHeight));
  }

  /** The list is one stop for the Tab key. */
  #markSelected() {
    const tabStop = this.#buttons.get(this.#selected) ?? this.#buttons.values().next().value;
    for (const [item, itemButton] of this.#buttons) {
      itemButton.ariaCurrent = String(item === this.#selected);
      itemButton.tabIndex = itemButton === tabStop ? 0 : -1;
    }
  }

  #showMatches() {
    const query = byId("search").value.trim();
    const matches = findMatches(this.#items, query, this.#handlers.namesOf);

    this.#buttons = new Map(matches.slice(0, MAX_LISTED).map((item) => [item, this.#makeButton(item)]));
    const rows = Array.from(this.#buttons.values(), (itemButton) => element("li", itemButton));
    byId("ships").replaceChildren(...rows);
    byId("ships").scrollTop = 0;
    this.#markSelected();

    const isFruitless = query !== "" && matches.length === 0;
    byId("more").textContent = isFruitless ? `Nothing matches “${query}”.` : describeUnlisted(matches.length, MAX_LISTED);
  }

  #makeButton(item) {
    const { describe, onSelect } = this.#handlers;
    const choose = () => {
      onSelect(item);
      // On a phone, the map may have scrolled out of sight.
      byId("map").scrollIntoView({ block: "nearest" });
    };
    return button(choose, ...describe(item));
  }
}
