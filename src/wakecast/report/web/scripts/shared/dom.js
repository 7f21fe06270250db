/** Builds and updates the page's elements. Ship names come from the radio, so they are only ever set as text. */

export function byId(id) {
  return document.getElementById(id);
}

/** An element that holds the given texts and elements. */
export function element(tag, ...content) {
  const made = document.createElement(tag);
  made.append(...content);
  return made;
}

export function button(onClick, ...content) {
  const made = element("button", ...content);
  made.type = "button";
  made.addEventListener("click", onClick);
  return made;
}

/** Text that is set anew loses its selection, and a screen reader says it again. */
export function setText(target, text) {
  if (target.textContent !== text) {
    target.textContent = text;
  }
}

const shownKeys = new WeakMap();

/** Rebuilds the children only when `key` has changed, so that a click is never lost to a redraw. */
export function replaceChildrenIfChanged(parent, key, makeChildren) {
  if (shownKeys.get(parent) !== key) {
    shownKeys.set(parent, key);
    parent.replaceChildren(...makeChildren());
  }
}

/** `facts` are pairs of a heading and a text. */
export function factList(facts) {
  return element("dl", ...facts.flatMap(([name, text]) => [element("dt", name), element("dd", text)]));
}

/** The data that Python wrote into a saved page. */
export function readMapData() {
  return JSON.parse(byId("map-data").textContent);
}
