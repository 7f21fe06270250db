/** The rows of a list that changes while it is read. They hold their order while someone points at them. */

// A pointer or a focus that is left there must not hold the order for ever.
const HOLD_MS = 30_000;
const TOUCH_HOLD_MS = 5000;
const KEY_STEPS = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity };

function clamp(index, count) {
  return Math.max(Math.min(index, count - 1), 0);
}

function setTabIndex(row, tabIndex) {
  for (const button of row?.querySelectorAll("button") ?? []) {
    button.tabIndex = tabIndex;
  }
}

/** Tab stops at the buttons of only one row, and the arrow keys go to the other rows. */
export class SteadyRows {
  #body;
  #holdMs;
  #rows = new Map();
  #waitingKeys = new Set();
  #heldUntil = new Map();
  #tabStop = null;

  constructor(body, holdMs = HOLD_MS) {
    this.#body = body;
    this.#holdMs = { mouse: holdMs, keys: holdMs, touch: TOUCH_HOLD_MS };
    for (const name of ["pointermove", "pointerdown"]) {
      body.addEventListener(name, (event) => this.#hold(event.pointerType === "mouse" ? "mouse" : "touch"));
    }
    body.addEventListener("touchmove", () => this.#hold("touch"), { passive: true });
    body.addEventListener("wheel", () => this.#hold("mouse"), { passive: true });
    body.addEventListener("pointerleave", () => this.#heldUntil.delete("mouse"));
    body.addEventListener("keydown", (event) => this.#moveFocus(event));
    body.addEventListener("keyup", () => this.#hold("keys"));
    body.addEventListener("focusin", () => this.#setTabStop(body.children[this.#focusIndex()]));
    body.addEventListener("focusout", (event) => {
      if (!body.contains(event.relatedTarget)) {
        this.#heldUntil.delete("keys");
      }
    });
  }

  get isHeld() {
    return [...this.#heldUntil.values()].some((until) => until > Date.now());
  }

  /** Whether this row came while the order was held, and is not in its place yet. */
  isWaitingAtEnd(key) {
    return this.#waitingKeys.has(key);
  }

  release() {
    this.#heldUntil.clear();
  }

  clear() {
    this.#rows.clear();
    this.#body.replaceChildren();
  }

  /**
   * `items` is a map from keys to what `fillRow(row, item)` shows. The row of `pinnedKey` always keeps its place.
   * While the order is held, new rows go at the end, and those that are gone are only marked.
   */
  show(items, { makeRow, fillRow, pinnedKey = null }) {
    const pinnedIndex = [...this.#rows.keys()].indexOf(pinnedKey);
    for (const [key, item] of items) {
      if (!this.#rows.has(key)) {
        this.#rows.set(key, this.#body.appendChild(makeRow()));
        this.#waitingKeys.add(key);
        setTabIndex(this.#rows.get(key), -1);
      }
      fillRow(this.#rows.get(key), item);
    }
    for (const [key, row] of this.#rows) {
      row.toggleAttribute("data-gone", !items.has(key));
    }
    if (!this.isHeld) {
      const keys = [...items.keys()];
      const isPinned = pinnedIndex >= 0 && items.has(pinnedKey);
      this.#putInOrder(isPinned ? keys.filter((key) => key !== pinnedKey).toSpliced(pinnedIndex, 0, pinnedKey) : keys);
    }
    if (!this.#tabStop?.isConnected) {
      this.#setTabStop(this.#body.firstElementChild);
    }
  }

  #putInOrder(keys) {
    this.#waitingKeys.clear();
    const rows = keys.map((key) => this.#rows.get(key));
    const shown = [...this.#body.children];
    if (rows.length === shown.length && rows.every((row, index) => row === shown[index])) {
      return;
    }
    const focused = document.activeElement;
    const focusIndex = this.#focusIndex();
    this.#rows = new Map(keys.map((key, index) => [key, rows[index]]));
    this.#body.replaceChildren(...rows);
    if (focusIndex >= 0) {
      const heir = focused.isConnected ? focused : this.#firstButtonNear(focusIndex);
      heir?.focus({ preventScroll: true });
    }
  }

  #moveFocus(event) {
    if (event.key in KEY_STEPS) {
      event.preventDefault();
      this.#hold("keys");
      this.#firstButtonNear(this.#focusIndex() + KEY_STEPS[event.key]).focus();
    }
  }

  #setTabStop(row) {
    setTabIndex(this.#tabStop, -1);
    this.#tabStop = row;
    setTabIndex(row, 0);
  }

  #focusIndex() {
    return [...this.#body.children].findIndex((row) => row.contains(document.activeElement));
  }

  #firstButtonNear(index) {
    const rows = this.#body.children;
    return rows[clamp(index, rows.length)]?.querySelector("button");
  }

  #hold(cause) {
    this.#heldUntil.set(cause, Date.now() + this.#holdMs[cause]);
  }
}
