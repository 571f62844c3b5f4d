// The review page: sends each correction, and then shows the server's new figures.

import { byId, call, fetchWithToken } from "./api.js";
import { seek, showFaces, watchFilm } from "./film.js";
import { freshPage, sendFile } from "./forms.js";
import { Timeline } from "./timeline.js";

const { api, duration } = byId("about").dataset;
const version = () => Number(byId("about").dataset.version);
const editor = byId("editor");
const fields = editor.elements;
let place = null; // Of the entry that is being changed.

const chosenKind = () => editor.querySelector("[name=edit]:checked").value;
const clock = (time) => {
  const tenths = Math.round(time * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
};
const seconds = (text) => text.split(":").reduce((total, part) => total * 60 + Number(part.replace(",", ".")), 0);

const timeline = new Timeline(Number(duration), {
  onTap: goTo,
  onDrag(stretch, time) {
    goTo(time);
    if (chosenKind() === "rating") return;
    [fields.start.value, fields.end.value] = stretch.map(clock);
    timeline.show({ stretch });
  },
  onExercises(time) {
    if (chosenKind() !== "exercise") return;
    const entries = [...document.querySelectorAll("[data-open]")].map(({ dataset }) => JSON.parse(dataset.open));
    const under = entries.find(({ edit, start, end }) => edit === "exercise" && start <= time && time < end);
    if (under) open(under);
    else if (place !== null) clear();
  },
});

function goTo(time) {
  seek(time);
  timeline.show({ time });
  fields.time.value = clock(time);
}

// What is typed into the note outlives a refresh, below whatever was saved elsewhere meanwhile.
function keepTyped(old, fresh) {
  if (old.value === old.defaultValue || old.value.trim() === fresh.value) return;
  fresh.value = fresh.value === old.defaultValue ? old.value : `${fresh.value}\n${old.value}`;
}

async function refresh() {
  const page = await freshPage();
  if (!page || Number(page.getElementById("about").dataset.version) === version()) return;
  const focused = document.activeElement.id;
  for (const old of document.querySelectorAll("[data-fresh]")) {
    const fresh = page.getElementById(old.id);
    if (old.id === "note") keepTyped(old, fresh);
    old.replaceWith(fresh);
  }
  if (focused) byId(focused)?.focus({ preventScroll: true });
  if (place !== null) clear(); // The entries have new places.
  timeline.attach(byId("timeline"));
  showFaces();
}

// One at a time, so that a double tap makes one edit. A refusal is already on the page.
async function change(request) {
  const main = document.querySelector("main");
  if (main.ariaBusy) return false;
  main.ariaBusy = "true";
  try {
    const saved = await request().then(() => true, () => false);
    await refresh();
    return saved;
  } finally {
    main.ariaBusy = null;
  }
}

const send = (method, path, body) => change(() => call(method, api + path, { ...body, version: version() }));
const edit = (body) => send("POST", "/edits", body);

function arrange() {
  const kind = chosenKind();
  for (const label of editor.querySelectorAll("[data-for]")) {
    label.hidden = label.control.disabled = !label.dataset.for.split(" ").includes(kind);
  }
  byId("save").textContent = kind === "rest" ? "Set the rest" : place === null ? "Add" : "Save the change";
  byId("cancel").hidden = place === null;
  const stretch = [fields.start, fields.end].map(({ value }) => (value.trim() ? seconds(value) : NaN));
  timeline.show({ stretch: kind !== "rating" && stretch[0] < stretch[1] ? stretch : null });
}

function clear() {
  place = null;
  for (const name of ["start", "end", "intensity", "rating"]) fields[name].value = "";
  arrange();
}

function open({ place: at, ...values }) {
  place = at;
  for (const [name, value] of Object.entries(values)) {
    fields[name].value = ["start", "end", "time"].includes(name) ? clock(value) : (value ?? "");
  }
  arrange();
}

document.addEventListener("click", ({ target, detail }) => {
  if (target.id === "table") target.value = ""; // So that the same file can be chosen again.
  const button = target.closest("button");
  if (!button) return;
  const { dataset } = button;
  // The second click of a pair would land on whichever entry has moved up.
  if (dataset.edit && detail < 2) edit(JSON.parse(dataset.edit));
  if (dataset.alert) send("PUT", `/alerts/${dataset.alert}`, { response: dataset.response });
  if (dataset.open) {
    open(JSON.parse(dataset.open));
    byId("save").focus({ preventScroll: true });
    editor.scrollIntoView({ block: "center" });
  }
  if (dataset.seek) {
    goTo(Number(dataset.seek));
    byId(byId("video").hidden ? "timeline" : "video").scrollIntoView({ block: "nearest" });
  }
  if (button.id === "undo") send("POST", "/undo");
  if (button.id === "reassess") send("POST", "/reassess");
  if (button.id === "cancel") clear();
});

document.addEventListener("change", async ({ target }) => {
  if (target.id === "side") edit({ edit: "side", side: target.value || null });
  const [file] = ["table", "offset"].includes(target.id) ? byId("table").files : [];
  if (file) {
    const about = { name: file.name, offset_s: byId("offset").value || 0, version: version() };
    await change(() => sendFile("PUT", `${api}/exercises`, about, file));
  }
});

byId("filing").onsubmit = async (event) => {
  event.preventDefault();
  const { started_at: date, patient } = event.target.elements;
  const body = {};
  if (date.value !== date.defaultValue) body.started_at = date.value;
  if (!patient.selectedOptions[0].defaultSelected) body.patient = patient.value;
  if (await send("PATCH", "", body)) location.reload();
};

editor.oninput = ({ target }) => {
  if (target.name === "edit") place = null;
  arrange();
};
editor.onsubmit = async (event) => {
  event.preventDefault();
  if (await edit({ ...Object.fromEntries(new FormData(editor)), place: place ?? undefined })) clear();
};
byId("remark").onsubmit = (event) => {
  event.preventDefault();
  edit({ edit: "note", note: byId("note").value });
};
addEventListener("beforeunload", (event) => byId("note").value.trim() === byId("note").defaultValue || event.preventDefault());
arrange();
timeline.attach(byId("timeline"));
watchFilm((time) => timeline.show({ time }));
// While the therapist reads, so that the first edit is as quick as the next.
setTimeout(() => fetchWithToken(`${api}/prepare`, { method: "POST" }).catch(() => null), 1000);
