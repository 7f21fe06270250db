/** The rows of a table that changes while it is read. They hold their order while someone points at them. */

// A pointer or a focus that is left there must not hold the order for ever.
const HOLD_MS = { mouse: 30_000, keys: 30_000, touch: 5000 };
const KEY_STEPS = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity };

function clamp(index, count) {
  return Math.max(Math.min(index, count - 1), 0);
}

/** Each row has one button. Tab stops at only one of them, and the arrow keys go to the others. */
export class SteadyRows {
  #body;
  #rows = new Map();
  #heldUntil = { mouse: 0, keys: 0, touch: 0 };
  #tabStop = null;

  constructor(body) {
    this.#body = body;
    for (const name of ["pointermove", "pointerdown"]) {
      body.addEventListener(name, (event) => this.#hold(event.pointerType === "mouse" ? "mouse" : "touch"));
    }
    body.addEventListener("touchmove", () => this.#hold("touch"), { passive: true });
    body.addEventListener("wheel", () => this.#hold("mouse"), { passive: true });
    body.addEventListener("pointerleave", () => this.#release("mouse"));
    body.addEventListener("keydown", (event) => this.#moveFocus(event));
    body.addEventListener("keyup", () => this.#hold("keys"));
    body.addEventListener("focusin", (event) => this.#setTabStop(event.target));
    body.addEventListener("focusout", (event) => {
      if (!body.contains(event.relatedTarget)) {
        this.#release("keys");
      }
    });
  }

  get isHeld() {
    return Object.values(this.#heldUntil).some((until) => until > Date.now());
  }

  clear() {
    this.#rows.clear();
    this.#body.replaceChildren();
  }

  /**
   * `items` is a map from keys to what `fillRow(row, item)` shows.
   * While the order is held, new rows go at the end, and those that are gone are only marked.
   */
  show(items, { makeRow, fillRow }) {
    for (const [key, item] of items) {
      if (!this.#rows.has(key)) {
        this.#rows.set(key, this.#body.appendChild(makeRow()));
      }
      fillRow(this.#rows.get(key), item);
    }
    for (const [key, row] of this.#rows) {
      row.toggleAttribute("data-gone", !items.has(key));
    }
    if (!this.isHeld) {
      this.#putInOrder([...items.keys()]);
    }
    if (!this.#tabStop?.isConnected) {
      this.#setTabStop(this.#buttons()[0]);
    }
  }

  #putInOrder(keys) {
    const rows = keys.map((key) => this.#rows.get(key));
    const shown = [...this.#body.children];
    if (rows.length === shown.length && rows.every((row, index) => row === shown[index])) {
      return;
    }
    const focused = document.activeElement;
    const focusIndex = this.#buttons().indexOf(focused);
    this.#rows = new Map(keys.map((key, index) => [key, rows[index]]));
    this.#body.replaceChildren(...rows);
    if (focusIndex >= 0) {
      const heir = focused.isConnected ? focused : this.#buttons()[clamp(focusIndex, rows.length)];
      heir?.focus({ preventScroll: true });
    }
  }

  #moveFocus(event) {
    if (event.key in KEY_STEPS) {
      event.preventDefault();
      this.#hold("keys");
      const buttons = this.#buttons();
      buttons[clamp(buttons.indexOf(event.target) + KEY_STEPS[event.key], buttons.length)].focus();
    }
  }

  #setTabStop(target) {
    this.#tabStop?.setAttribute("tabindex", -1);
    this.#tabStop = target;
    this.#tabStop?.setAttribute("tabindex", 0);
  }

  #buttons() {
    return [...this.#body.querySelectorAll("button")];
  }

  #hold(cause) {
    this.#heldUntil[cause] = Date.now() + HOLD_MS[cause];
  }

  #release(cause) {
    this.#heldUntil[cause] = 0;
  }
}
