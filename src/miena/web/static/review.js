// Steps through a data set's faces by key.

import { byId, call, showPicture, tell } from "./api.js";

const { queue, labels, expected } = JSON.parse(byId("data").textContent);
let place = 0;
let refusals = 0;
let busy;

async function show() {
  const face = queue[place];
  const left = queue.filter((each) => !each.reviewed).length;
  await showPicture(byId("face"), `/faces/${face.number}`);
  byId("place").textContent = `${place + 1} of ${queue.length}; ${left || "none"} left to review`;
  byId("label").textContent = `Labelled ${face.label}${face.reviewed ? ` (${face.reviewed})` : ""}`;
  const usual = expected[face.label]?.length ? ` The label calls for: ${expected[face.label].join(", ")}.` : "";
  byId("evidence").textContent = `The model sees: ${face.shows.join(", ") || "no action"}.${usual}`;
  byId("origin").textContent = `${face.person} · ${face.source} at ${face.seconds} s`;
}

async function press(key) {
  const face = queue[place];
  const label = { k: face.label, d: null, ...Object.fromEntries(labels.map((each, n) => [n + 1, each])) }[key];
  if (label !== undefined) {
    const { saved, face: now } = await call("PUT", `/api/faces/${face.number}`, { label, was: { label: face.label, reviewed: face.reviewed } });
    Object.assign(face, now);
    if (!saved) {
      await show();
      tell("Not saved: this face was changed elsewhere, to what is shown now. Choose again, or skip it.");
      refusals += 1;
      return;
    }
  } else if (!["arrowleft", "arrowright"].includes(key)) return;
  place = Math.max(0, Math.min(queue.length - 1, place + (key === "arrowleft" ? -1 : 1)));
  await show();
}

// Keys wait for each other, so that quick typing never labels the wrong face.
// After a refusal, those that were typed ahead are for other faces, and are forgotten.
const queued = (key, before = refusals) => (busy = busy.then(() => before === refusals && press(key)).catch(() => (refusals += 1)));
addEventListener("keydown", (event) => event.ctrlKey || event.metaKey || event.altKey || event.repeat || queued(event.key.toLowerCase()));
for (const button of document.querySelectorAll("[data-key]")) button.onclick = () => queued(button.dataset.key);
busy = show();
