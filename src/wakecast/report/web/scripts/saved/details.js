/** The panel that says in words what was picked. */

import { byId, element, factList } from "wakecast/shared/dom.js";

const prompt = [...byId("details").childNodes];

/** `facts` are pairs of a heading and a text. */
export function showDetails(title, facts) {
  byId("details").replaceChildren(element("h2", title), factList(facts));
  byId("details").scrollTop = 0;
}

export function clearDetails() {
  byId("details").replaceChildren(...prompt);
}
