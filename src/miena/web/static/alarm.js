// What the station and the ward share: the state's banner, the waiting alert, and the sound.

import { byId } from "./api.js";
import { every } from "./awake.js";

const audio = new AudioContext();
const RESPONSES = { acknowledged: "Acknowledge", confirmed: "Confirm", rejected: "Reject" };
const BLIND_GRACE_MS = 2000; // A hand across the face shows at once, but does not sound.
export const SETTLE_MS = 900; // Longer than a double tap, and than a finger that is already on its way.
const LAGGING = "Pictures come too slowly to catch pain. Bring the camera's page to the front, and check the network.";
const title = document.title;
const settling = new WeakMap();
let alerting = false;
let blindSince = null;

export const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
export const isBlind = (reading) => !reading.state || reading.lagging;

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function showState(banner, reading) {
  const lost = { no_camera: "No camera", offline: "No connection" }[reading.problem] ?? (reading.lagging ? "Too few pictures" : "Cannot see the patient");
  let [state, text] = [reading.state, reading.state];
  if (reading.state === "painful") text = "Pain";
  else if (isBlind(reading)) [state, text] = ["blind", lost];
  else if (reading.unsure) [state, text] = ["unsure", "Who is the patient?"];
  else if (reading.pain_level === "discomfort") [state, text] = ["discomfort", "Discomfort: ask"];
  banner.dataset.state = state;
  setText(banner, text);
}

export function showIdle(banner, words) {
  banner.dataset.state = "idle";
  setText(banner, words);
}

export function adviceOn(reading, discomfortS = null) {
  if (reading.lagging) return LAGGING;
  if (reading.unsure) return "It is not certain which face is the patient's. Tap it. Until then, pain on any face alerts.";
  if (reading.problem) return `${reading.cause[0].toUpperCase()}${reading.cause.slice(1)}. ${reading.advice}`;
  return discomfortS === null ? "" : `Discomfort showed at ${clock(discomfortS)}. Ask the patient, and tap their pain rating.`;
}

// Buttons that have just appeared, moved or changed their meaning take no tap for a moment.
export function settle(place) {
  const enable = (enabled) => place.querySelectorAll("button").forEach((button) => (button.disabled = !enabled));
  enable(false);
  clearTimeout(settling.get(place));
  settling.set(place, setTimeout(enable, SETTLE_MS, true));
}

// One alert at a time, the most urgent, so that its buttons are always in the same place.
export function showAlerts(slot, [alert, ...others], answer) {
  if (!alert) return slot.replaceChildren();
  if (slot.firstChild?.dataset.number !== String(alert.number)) {
    const row = document.createElement("div");
    row.dataset.number = alert.number;
    const words = row.appendChild(document.createElement("p"));
    words.appendChild(document.createElement("b")).textContent = `${clock(alert.time_s)} ${alert.message}`;
    words.appendChild(document.createElement("span"));
    for (const [response, label] of Object.entries(RESPONSES)) {
      const button = row.appendChild(document.createElement("button"));
      button.textContent = label;
      button.onclick = () => {
        settle(slot);
        answer(alert.number, response);
      };
    }
    slot.replaceChildren(row);
    settle(slot);
  }
  setText(slot.querySelector("span"), others.length ? ` ${others.length} more waiting.` : "");
}

export function setAlarm(hasAlerts, blind) {
  const fresh = hasAlerts && !alerting;
  alerting = hasAlerts;
  blindSince = blind ? (blindSince ?? performance.now()) : null;
  const shown = `${hasAlerts ? "ALERT · " : blind ? "NOT WATCHING · " : ""}${title}`;
  if (document.title !== shown) document.title = shown;
  if (fresh) ring();
}

function ring() {
  const blind = blindSince !== null && performance.now() - blindSince > BLIND_GRACE_MS;
  byId("sound").hidden = audio.state === "running"; // Browsers stay silent until the first touch.
  if (audio.state !== "running" || !(alerting || blind)) return;
  for (const [beat, pitch] of (alerting ? [880, 660, 880] : [440, 330]).entries()) {
    const tone = new OscillatorNode(audio, { type: "triangle", frequency: pitch });
    tone.connect(audio.destination);
    tone.start(audio.currentTime + 0.2 * beat);
    tone.stop(audio.currentTime + 0.2 * beat + 0.16);
  }
}

every(2000, ring);
for (const touch of ["click", "keydown"]) {
  addEventListener(touch, () => audio.resume().then(() => (byId("sound").hidden = true)));
}
