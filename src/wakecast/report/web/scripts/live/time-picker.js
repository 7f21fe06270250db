/** The slider, the step buttons and the field with which a time is chosen. Times are in Unix milliseconds. */

import { formatForField, formatTime, MINUTE_MS, parseField } from "wakecast/live/clock.js";
import { byId } from "wakecast/shared/dom.js";

export function toIsoTime(timeMs) {
  return new Date(timeMs).toISOString();
}

export class TimePicker {
  #slider = byId("time-slider");
  #field = byId("time-field");
  #timeMs = 0;
  #isDragging = false;
  #onPick;

  /** The time that `onPick` gets may lie outside the slider. */
  constructor(onPick) {
    this.#onPick = onPick;
    this.#slider.addEventListener("pointerdown", () => {
      this.#isDragging = true;
    });
    for (const type of ["pointerup", "pointercancel"]) {
      document.addEventListener(type, () => {
        this.#isDragging = false;
      });
    }
    this.#slider.addEventListener("input", () => this.#spell(this.#slider.valueAsNumber));
    this.#slider.addEventListener("change", () => this.#pick(this.#slider.valueAsNumber));
    byId("earlier").addEventListener("click", () => this.#pick(this.#timeMs - MINUTE_MS));
    byId("later").addEventListener("click", () => this.#pick(this.#timeMs + MINUTE_MS));
    byId("time-form").addEventListener("submit", (event) => {
      event.preventDefault();
      if (this.#field.reportValidity()) {
        this.#pick(parseField(this.#field.value));
      }
    });
  }

  /** It leaves alone what the operator is dragging or typing. */
  show(startMs, endMs, timeMs) {
    this.#timeMs = timeMs;
    if (this.#isDragging) {
      return;
    }
    this.#slider.min = Math.floor(startMs / MINUTE_MS) * MINUTE_MS;
    this.#slider.max = Math.ceil(endMs / MINUTE_MS) * MINUTE_MS;
    this.#slider.value = timeMs;
    this.#spell(timeMs);
  }

  focus() {
    this.#slider.focus();
  }

  #pick(timeMs) {
    this.#timeMs = timeMs;
    this.#onPick(timeMs);
  }

  #spell(timeMs) {
    this.#slider.ariaValueText = formatTime(toIsoTime(timeMs));
    if (!byId("time-form").contains(document.activeElement)) {
      this.#field.value = formatForField(toIsoTime(timeMs));
    }
  }
}
