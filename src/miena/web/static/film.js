// Plays a session's video from the therapist's own disk. Nothing of it is sent.

import { byId, tell } from "./api.js";

const SAME_LENGTH_S = 1.5;
const FACE_PX = 192;
const { files, duration } = byId("about").dataset;
const timeScale = Number(byId("about").dataset.timeScale); // Session seconds for each second of the file.
// A recording can be several files, such as an action camera's chapters.
const parts = JSON.parse(files).map(([name, start], n, all) => ({ name, start, end: all[n + 1]?.[1] ?? Number(duration), url: null }));
const faces = new Map(); // By the place that they were cut from.
let playing = null;
let cutting = Promise.resolve();

const once = (video, name) => new Promise((done) => video.addEventListener(name, done, { once: true }));
const partAt = (time) => parts.findLast(({ start }) => start <= time) ?? parts[0];

export function watchFilm(onTime) {
  const video = byId("video");
  byId("film").onchange = ({ target }) => {
    const chosen = [...target.files];
    if (!chosen.length) return;
    faces.clear();
    for (const part of parts) {
      const file = parts.length === 1 ? chosen[0] : chosen.find(({ name }) => name === part.name);
      URL.revokeObjectURL(part.url);
      part.url = file && URL.createObjectURL(file);
    }
    const missing = parts.filter(({ url }) => !url).map(({ name }) => name);
    tell(missing.length ? `Choose all of this session's files together. These are missing: ${missing.join(", ")}.` : "");
    if (missing.length) video.hidden = true;
    else video.src = (playing = parts[0]).url;
  };
  video.onerror = () => {
    video.hidden = true;
    tell("This browser cannot play that file. The timeline works without it.");
  };
  video.onloadedmetadata = () => {
    video.hidden = false;
    if (Number.isFinite(video.duration) && Math.abs(video.duration - (playing.end - playing.start) / timeScale) > SAME_LENGTH_S) {
      tell("That video is not as long as this session, so it may be another recording. Check the file.");
    } else showFaces();
  };
  const report = () => onTime(playing.start + video.currentTime * timeScale);
  const follow = () => {
    report();
    if (!video.paused) requestAnimationFrame(follow);
  };
  video.onplay = follow;
  video.onseeking = report;
  video.onended = () => playing === parts.at(-1) || seek(playing.end, true);
}

export function seek(time, play = !byId("video").paused) {
  const video = byId("video");
  if (video.hidden) return;
  if (partAt(time) !== playing) {
    video.src = (playing = partAt(time)).url;
    if (play) video.play().catch(() => {}); // Another seek may come first.
  }
  video.currentTime = (time - playing.start) / timeScale;
}

// The record keeps nobody's face but the patient's, so the others are cut from the video.
export function showFaces() {
  if (byId("video").hidden) return;
  cutting = cutting.then(async () => {
    for (const card of document.querySelectorAll("[data-place]")) {
      const { place } = card.dataset;
      if (!faces.has(place)) faces.set(place, await faceAt(JSON.parse(place)));
      card.firstElementChild.replaceWith(faces.get(place));
    }
  });
}

async function faceAt({ person, time_s, box: [x, y, width, height] }) {
  const { url, start } = partAt(time_s);
  const video = Object.assign(document.createElement("video"), { src: url, muted: true, preload: "auto" });
  await once(video, "loadeddata");
  video.currentTime = (time_s - start) / timeScale + 0.001;
  await once(video, "seeked");
  const canvas = Object.assign(document.createElement("canvas"), { width: FACE_PX, height: FACE_PX, role: "img", ariaLabel: `Person ${person}` });
  const side = 1.5 * Math.max(width, height);
  canvas.getContext("2d").drawImage(video, x + (width - side) / 2, y + (height - side) / 2, side, side, 0, 0, FACE_PX, FACE_PX);
  return canvas;
}
