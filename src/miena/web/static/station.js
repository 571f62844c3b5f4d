// One live station.

import { adviceOn, clock, isBlind, setAlarm, setText, SETTLE_MS, showAlerts, showIdle, showState } from "./alarm.js";
import { byId, call, tell, token } from "./api.js";
import { every } from "./awake.js";
import { sendCamera, showServerCamera } from "./camera.js";
import { Outbox } from "./outbox.js";

const { station, patient, ownCamera } = byId("live").dataset;
const api = `/api/stations/${station}`;
const OFFLINE = { problem: "offline", cause: "the server does not answer", advice: "Watch the patient yourself. Your marks are kept." };
const STOPPING = { problem: "no_camera", cause: "writing the report", advice: "" };
const SILENCE_MS = 2500;
const TRACE_S = 60;

const device = (localStorage.device ??= crypto.randomUUID());
const outbox = new Outbox(station);
const answered = new Set(outbox.waiting.filter(({ body }) => body.response).map(({ path }) => Number(path.split("/").at(-1))));
let socket;
let status = { alerts: [] };
let startedAt = 0; // The session's start, by this device's clock.
let heardAt = performance.now();
let sending = false;
let refused = false;
let ended = false;
let trace = [];

function connect() {
  socket?.close();
  const own = (socket = new WebSocket(`${location.origin.replace("http", "ws")}${api}/events?sender=${device}&token=${token()}`));
  heardAt = performance.now();
  own.onmessage = ({ data }) => {
    const event = JSON.parse(data);
    heardAt = performance.now();
    if (event.type === "reading") showReading(event);
    if (event.type === "status") showStatus(event);
    if (event.type === "error") tell(event.message);
  };
  own.onclose = ({ code }) => {
    if (code === 4404) leave();
    else if (own === socket && !ended) showReading(OFFLINE);
  };
}

// A lost network may leave the socket open and silent.
function checkConnection() {
  const silent = performance.now() - heardAt > SILENCE_MS && status.phase !== "stopping";
  if (ended || !(silent || socket.readyState === WebSocket.CLOSED)) return;
  showReading(OFFLINE);
  connect();
}

function leave() {
  if (ended) return;
  [ended, onbeforeunload] = [true, null];
  const next = status.session ? `/sessions/${status.session}` : `/patients/${encodeURIComponent(patient)}`;
  outbox.send().then(() => {
    const late = outbox.waiting.filter(({ body }) => !body.response);
    outbox.clear();
    if (!late.length) return location.assign(next);
    setAlarm(false, false);
    for (const { body: { time_s, exercise, intensity, rating } } of late) {
      const words = exercise === undefined ? `Own rating ${rating}` : `${exercise || "Pause"} ${intensity ?? ""}`;
      byId("late").appendChild(document.createElement("li")).textContent = `${clock(time_s)} ${words}`;
    }
    byId("onward").href = next;
    byId("ended").showModal();
  });
}

function showStatus(next) {
  const before = status;
  status = next;
  startedAt = Date.now() - 1000 * status.elapsed_s;
  if (status.phase === "stopped") return leave();
  for (const number of answered) if (!status.alerts.some((alert) => alert.number === number)) answered.delete(number);
  const running = ["running", "stopping"].includes(status.phase);
  if (running && !byId("setup").hidden) {
    // The keys take the place of the button that started the session, which may be tapped twice.
    byId("running").classList.add("settling");
    setTimeout(() => byId("running").classList.remove("settling"), SETTLE_MS);
  }
  byId("setup").hidden = running;
  for (const part of ["running", "alerts", "traces"]) byId(part).hidden = !running;
  byId("stop").textContent = running ? "Stop and show the report" : "Close station";
  byId("stop").disabled = status.phase === "stopping";
  byId("rest").classList.toggle("primary", status.phase !== "ready");
  byId("start").classList.toggle("primary", status.phase === "ready");
  byId("undo").hidden = !status.can_undo;
  byId("rest-again").disabled = status.recording_rest;
  setText(byId("rest-again"), status.recording_rest ? "Recording the rest…" : "Record the rest again");
  if (status.phase === "ready" && before.phase !== "ready") byId("start").focus();
  if (status.session !== before.session) trace = [];
  onbeforeunload = (event) => running && sending && event.preventDefault();
  showSaid();
  showReading(status.phase === "stopping" ? STOPPING : status.reading);
  if (ownCamera === "false" && !status.sender) claimCamera(false);
  if (status.sender === device) useCamera();
}

const waitingAlerts = () => status.alerts.filter(({ number }) => !answered.has(number));

function showReading(reading) {
  const blind = isBlind(reading);
  showState(byId("banner"), reading);
  if (reading === STOPPING) showIdle(byId("banner"), "Stopped");
  setText(byId("advice"), (reading !== OFFLINE && status.trouble) || adviceOn(reading, status.discomfort_s));
  byId("advice").classList.toggle("warning", Boolean(status.trouble));
  setText(byId("framing"), blind ? "Not yet: see the advice above." : reading.unsure ? "Tap the patient's face in the picture." : "Good: the face can be read.");
  byId("rested").value = reading.rested ?? 0;
  byId("camera").hidden = sending || ownCamera === "true" || reading === STOPPING || (status.phase === "running" && reading.problem !== "no_camera");
  byId("camera").classList.toggle("primary", reading.problem === "no_camera");
  showFaces(reading);
  if (status.phase === "running" && reading.type) {
    setText(byId("clock"), `· ${clock(reading.time_s)}`);
    trace = [...trace.filter((old) => old.time_s <= reading.time_s && old.time_s > reading.time_s - TRACE_S), reading];
    draw(byId("pain"), "pain_index", 16);
    draw(byId("fatigue"), "perclos", 0.5);
  }
  setAlarm(waitingAlerts().length > 0, blind && status.phase === "running");
}

// The patient's face is framed, and any other can be tapped.
function showFaces({ box, size, others = [], unsure, person }) {
  const place = (element, at) => {
    for (const [n, edge] of ["left", "top", "width", "height"].entries()) element.style[edge] = `${(100 * at[n]) / size[n % 2]}%`;
  };
  if (size) byId("frame").style.setProperty("--shape", size[0] / size[1]);
  byId("box").hidden = !box;
  if (box) place(byId("box"), box);
  byId("box").dataset.person = person;
  byId("box").disabled = !unsure;
  // A lone face that is not known as the patient's either is theirs too, or replaces the wrong one.
  const hasLoneFace = box ? unsure && !others.length : others.length === 1;
  byId("adopt").hidden = !hasLoneFace;
  byId("replace").hidden = !hasLoneFace || status.phase !== "running";
  byId("choose").hidden = hasLoneFace || !others.length || (status.can_undo && !unsure);
  setText(byId("choose"), unsure || !box ? "Tap the patient's face." : "The solid frame marks the patient. If it is wrong, tap the right face.");
  const shown = new Map([...byId("others").children].map((button) => [Number(button.dataset.person), button]));
  for (const other of others) {
    const button = shown.get(other.person) ?? byId("others").appendChild(document.createElement("button"));
    shown.delete(other.person);
    button.dataset.person = other.person;
    button.ariaLabel = `Face ${other.person} is the patient`;
    place(button, other.box);
  }
  for (const gone of shown.values()) gone.remove();
}

function draw(path, key, top) {
  const now = trace.at(-1).time_s;
  const steps = trace.map((reading, n) => {
    if (reading[key] == null) return "";
    const pen = trace[n - 1]?.[key] == null || reading.time_s - trace[n - 1].time_s > 1 ? "M" : "L";
    return `${pen}${Math.round(600 * (1 + (reading.time_s - now) / TRACE_S))} ${Math.round(77 - 74 * Math.min(1, reading[key] / top))}`;
  });
  path.setAttribute("d", steps.join(""));
}

// What the server knows, and then what is still on its way there.
function marked() {
  const { exercise, intensity, rating } = status;
  const later = outbox.waiting.map(({ body }) => ("exercise" in body ? { intensity: null, ...body } : body));
  return Object.assign({ exercise, intensity, rating }, ...later);
}

function showSaid() {
  const now = marked();
  const exercises = byId("exercises");
  if (now.exercise && ![...exercises.children].some((button) => button.dataset.exercise === now.exercise)) {
    const button = exercises.appendChild(document.createElement("button"));
    button.textContent = button.dataset.exercise = now.exercise;
  }
  for (const key of ["exercise", "intensity", "rating"]) {
    for (const button of document.querySelectorAll(`[data-${key}]`)) {
      button.setAttribute("aria-pressed", button.dataset[key] === String(now[key] ?? ""));
    }
  }
  showAlerts(byId("alerts"), waitingAlerts(), (number, response) => {
    answered.add(number);
    say("PUT", `${api}/alerts/${number}`, { response });
  });
}

function say(method, path, body) {
  outbox.add(method, path, body);
  showSaid();
}

const mark = (what) => say("POST", `${api}/marks`, { ...what, time_s: Math.max(0, Math.round(Date.now() - startedAt) / 1000) });
const act = (step, body) => call("POST", `${api}/${step}`, body).catch(() => {}); // The failure is on the page.
const claimCamera = (takeOver) => act("camera", { sender: device, take_over: takeOver });

// Of two tabs on one device, one sends, and the other waits for it to close.
function useCamera() {
  if (sending || refused) return;
  navigator.locks.request(station, async () => {
    const wanted = () => status.sender === device && !ended && !refused;
    const canSend = () => socket.readyState === WebSocket.OPEN && socket.bufferedAmount === 0;
    showSource(true);
    await sendCamera(byId("own"), wanted, canSend, (frame, capturedS) => {
      socket.send(JSON.stringify({ captured_s: capturedS }));
      socket.send(frame);
    });
    refused ||= wanted();
    showSource(false);
  });
}

function showSource(own) {
  sending = own;
  byId("own").hidden = !own;
  byId("relayed").hidden = byId("watching").hidden = own;
}

byId("running").addEventListener("click", ({ target }) => {
  const { dataset } = target;
  if ("rating" in dataset) mark({ rating: Number(dataset.rating) });
  if (target.ariaPressed === "true") return;
  if ("exercise" in dataset) mark({ exercise: dataset.exercise });
  if ("intensity" in dataset) mark({ exercise: marked().exercise || "Exercise", intensity: dataset.intensity });
});
byId("new-exercise").addEventListener("submit", (event) => {
  event.preventDefault();
  mark({ exercise: event.target.elements.exercise.value.trim() });
  event.target.reset();
});
for (const step of ["rest", "start", "adopt", "undo"]) byId(step).onclick = () => act(step);
byId("rest-again").onclick = () => act("rest");
byId("replace").onclick = () => act("adopt", { replace: true });
byId("others").onclick = byId("box").onclick = ({ target }) => act("adopt", { person: Number(target.dataset.person) });
byId("stop").onclick = async () => ((await outbox.send()) ? act("stop") : tell("Your last marks have not reached miena yet. Stop when it is back."));
byId("camera").onclick = () => {
  refused = false;
  claimCamera(true);
};
every(500, checkConnection);
every(1000, () => outbox.send());
showServerCamera(byId("relayed"), `${api}/picture`);
connect();
