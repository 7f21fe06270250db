/** The operator's choices, which this browser keeps: the sound, notifications, the theme and the time zone. */

import { formatZone, presentTime, setUtcOffset } from "wakecast/live/clock.js";
import { byId, setText } from "wakecast/shared/dom.js";

const STORAGE_KEY = "wakecast settings";
const PREFERS_DARK = matchMedia("(prefers-color-scheme: dark)");

const form = byId("settings");

/** A browser may be set to refuse storage. The choices then last until the page is closed. */
function withStorage(action) {
  try {
    return action(localStorage);
  } catch {
    return null;
  }
}

function valueField(control) {
  return control.type === "checkbox" ? "checked" : "value";
}

function restore() {
  const saved = withStorage((storage) => JSON.parse(storage.getItem(STORAGE_KEY))) ?? {};
  for (const control of form.elements) {
    control[valueField(control)] = saved[control.name] ?? control[valueField(control)];
  }
}

function save() {
  const choices = Object.fromEntries([...form.elements].map(({ name }) => [name, setting(name)]));
  withStorage((storage) => storage.setItem(STORAGE_KEY, JSON.stringify(choices)));
}

function applyTheme() {
  const deviceTheme = PREFERS_DARK.matches ? "night" : "day";
  document.documentElement.dataset.theme = setting("theme") === "device" ? deviceTheme : setting("theme");
}

export function setting(name) {
  const control = form.elements[name];
  return control[valueField(control)];
}

/** `watchOffsetS` is that of `--local-time`. */
export function applyZone(watchOffsetS) {
  const offsetsS = { watch: watchOffsetS, utc: 0, device: -60 * new Date(presentTime()).getTimezoneOffset() };
  for (const option of form.querySelectorAll("option[data-name]")) {
    setText(option, `${option.dataset.name} (${formatZone(offsetsS[option.value])})`);
  }
  setUtcOffset(offsetsS[setting("zone")] ?? watchOffsetS);
}

export function startSettings(onChange) {
  restore();
  applyTheme();
  PREFERS_DARK.addEventListener("change", applyTheme);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("change", () => {
    save();
    applyTheme();
    onChange();
  });
}
