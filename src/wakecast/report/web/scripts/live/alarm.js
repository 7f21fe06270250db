/** Calls the operator when an alert opens or the watch is in trouble: by sound, notification and screen reader. */

import { headingOf, isDistress } from "wakecast/live/alert-text.js";
import { setting } from "wakecast/live/settings.js";
import { byId, setText } from "wakecast/shared/dom.js";

const TONES_HZ = { alert: [880, 660], distress: [1320, 990, 1320, 990, 1320, 990], trouble: [330, 330] };
const TONE = { lengthS: 0.18, everyS: 0.22, volume: 0.3 };
const MAX_NOTIFICATIONS_AT_ONCE = 3;

function notificationProblem() {
  if (!window.isSecureContext) {
    return "Notifications need HTTPS.";
  }
  if (!window.Notification) {
    return "This browser has no notifications.";
  }
  return Notification.permission === "granted" ? "" : "The browser does not allow notifications from this page.";
}

export class Alarm {
  #onOpen;
  #audio = null;
  #playsUntilS = 0;
  #openIds = null;
  #isInTrouble = null;
  #hasFailedToNotify = false;

  /** `onOpen` gets the id of the alert whose notification was clicked. */
  constructor(onOpen) {
    this.#onOpen = onOpen;
    const { sound, notify } = byId("settings").elements;
    sound.addEventListener("change", () => this.#play(TONES_HZ.alert));
    notify.addEventListener("change", async () => {
      if (notify.checked) {
        await window.Notification?.requestPermission();
      }
      this.#showProblems();
    });
    // A browser lets a page play sound only after a click or a key.
    for (const name of ["click", "keydown"]) {
      document.addEventListener(name, () => this.#startAudio());
    }
  }

  /** The alerts that were open when the page was loaded are no news, and nor is one whose acknowledgement is undone. */
  noticeAlerts(alerts) {
    const open = alerts.filter((alert) => !alert.closed);
    const news = open.filter((alert) => this.#openIds?.has(alert.id) === false && !alert.acknowledged);
    this.#openIds = new Set(open.map((alert) => alert.id));
    if (news.length > 0) {
      this.#play(news.some(isDistress) ? TONES_HZ.distress : TONES_HZ.alert);
      byId("announcement").textContent = `New alert. ${news.map(headingOf).join(". ")}`;
    }
    for (const alert of news.slice(0, MAX_NOTIFICATIONS_AT_ONCE)) {
      this.#notify(headingOf(alert), alert.reason, () => this.#onOpen(alert.id));
    }
    this.#showProblems();
  }

  /** Someone who relies on the sound must learn that no alert can come. `warning` is empty while all is well. */
  noticeTrouble(warning) {
    if (warning && this.#isInTrouble === false) {
      this.#play(TONES_HZ.trouble);
      this.#notify("The watch has a problem", warning, () => {});
    }
    this.#isInTrouble = warning !== "";
  }

  #startAudio() {
    if (setting("sound")) {
      this.#audio ??= new AudioContext();
      this.#audio.resume().then(() => this.#showProblems());
    }
  }

  #play(tonesHz) {
    const audio = this.#audio;
    if (!setting("sound") || !audio || (audio.currentTime < this.#playsUntilS && tonesHz !== TONES_HZ.distress)) {
      return;
    }
    const volume = new GainNode(audio, { gain: TONE.volume });
    volume.connect(audio.destination);
    for (const [index, frequency] of tonesHz.entries()) {
      const startS = audio.currentTime + index * TONE.everyS;
      const tone = new OscillatorNode(audio, { frequency, type: "triangle" });
      tone.connect(volume);
      tone.start(startS);
      tone.stop(startS + TONE.lengthS);
      this.#playsUntilS = startS + TONE.everyS;
    }
  }

  #notify(title, body, onClick) {
    if (!setting("notify") || notificationProblem()) {
      return;
    }
    try {
      // With a tag, two open pages give one notification.
      new Notification(title, { body, tag: title, renotify: true }).addEventListener("click", () => {
        window.focus();
        onClick();
      });
    } catch {
      // Phones allow notifications only from a service worker.
      this.#hasFailedToNotify = true;
    }
  }

  #showProblems() {
    const problems = [];
    if (setting("sound") && !this.#audio) {
      problems.push("Click anywhere to let the browser play sound.");
    }
    if (setting("notify")) {
      problems.push(this.#hasFailedToNotify ? "This browser shows no notifications." : notificationProblem());
    }
    setText(byId("alarm-note"), problems.join(" ").trim());
  }
}
