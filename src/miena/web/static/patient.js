// Sends a patient's recordings, and lists them until each is a session.

import { byId, call, fetchWithToken, tell } from "./api.js";
import { freshPage, sendFile } from "./forms.js";

const form = byId("upload");
const { api, limit } = form.dataset;
const sending = new Set(); // What this page has yet to hand over.
const jobs = new Map(); // By key, as the server last told.
const own = [];
let typed = false;

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const asked = async (path) => {
  const response = await fetchWithToken(path).catch(() => null);
  return response?.ok ? response.json() : null;
};

function row(words, ...more) {
  const item = element("li");
  item.append(element("span", { textContent: words }), ...more);
  return item;
}

function forget(key) {
  jobs.get(key)?.row.remove();
  jobs.delete(key);
}

// A row is kept while its stage lasts, so that its button stays under the finger.
function rowOf(job, before) {
  if (before?.stage === job.stage) return before.row;
  if (job.session) return row(`${job.name} is ready.`, element("a", { href: `/sessions/${job.session}`, textContent: "Review it" }));
  const drop = element("button", { textContent: job.done ? "Dismiss" : "Cancel" });
  drop.onclick = async () => {
    await call("DELETE", `/api/uploads/${encodeURIComponent(job.upload)}`);
    forget(job.upload);
  };
  if (!job.done) return row(`Analysing ${job.name}`, element("progress"), drop);
  return Object.assign(row(job.error, drop), { className: "warning" });
}

async function showSessions() {
  const page = await freshPage();
  if (page) for (const old of document.querySelectorAll("[data-fresh]")) old.replaceWith(page.getElementById(old.id));
}

function show(job) {
  if (["announced", "arriving"].includes(job.stage)) return;
  const before = jobs.get(job.upload);
  const item = rowOf(job, before);
  if (!before) byId("uploads").append(item);
  else if (before.row !== item) before.row.replaceWith(item);
  if (job.session && !before?.session) showSessions();
  if (!job.done) item.querySelector("progress").value = job.progress;
  jobs.set(job.upload, { ...job, row: item });
}

// It goes on while the server is away, since the server takes its uploads up again.
async function follow() {
  const listed = (await asked(`${api}/uploads`)) ?? [];
  listed.forEach(show);
  for (const key of new Set([...jobs.keys(), ...own])) {
    if (jobs.get(key)?.done || listed.some((job) => job.upload === key)) continue;
    const job = await asked(`/api/uploads/${key}`);
    if (job?.session || (job && jobs.has(key))) show(job);
  }
  const only = own.length === 1 && jobs.size === 1 && jobs.get(own[0]);
  if (only?.session && !sending.size && !typed) location = `/sessions/${only.session}`;
  else setTimeout(follow, sending.size || [...jobs.values()].some((job) => !job.done) ? 400 : 2000);
}

// `files` are one recording's, in order.
async function send(files, table, bar) {
  const names = files.map(({ name }) => ["recording", name]);
  const { upload } = await (table ? sendFile("POST", `${api}/exercises`, [...names, ["name", table.name]], table) : sendFile("POST", `${api}/uploads`, names));
  for (const [done, file] of files.entries()) {
    const about = { upload, modified: new Date(file.lastModified).toISOString() };
    await sendFile("POST", `${api}/recordings`, about, file, (share) => (bar.value = (done + share) / files.length));
  }
  return { upload };
}

// Only when the server is away: a file that it refused, or that cannot be read, would fail again.
async function acrossRestart(name, request) {
  while (true) {
    try {
      return await request();
    } catch (error) {
      if (!error.unanswered || (await asked(api))) throw error;
      tell(`There is no connection to miena. Keep this page open, and ${name} is sent when it is back.`);
      while (!(await fetchWithToken(api).catch(() => null))) await new Promise((wake) => setTimeout(wake, 1000));
    }
  }
}

async function upload(files, table) {
  const [file] = files;
  const large = files.find(({ size }) => size > limit)?.name;
  if (large) return show({ name: file.name, upload: file.name, stage: "done", done: true, error: `${large} is over the limit of ${limit / 1e9} GB. Export it at a smaller size.` });
  const bar = element("progress", { value: 0 });
  const item = row(`Uploading ${file.name}. Keep this page open.`, bar);
  byId("uploads").append(item);
  sending.add(item);
  try {
    const job = await acrossRestart(file.name, () => send(files, table, bar));
    for (const [key, old] of jobs) if (old.error && old.name === file.name) forget(key);
    own.push(job.upload);
    show({ ...job, name: file.name, stage: "waiting", progress: 0 });
  } catch {
    typed = true; // The reason is on the page, and must stay there.
  } finally {
    item.remove();
    sending.delete(item);
  }
}

async function recordingsAmong(files, join) {
  if (join || files.length === 1) return [files.toSorted((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }))];
  const names = files.map(({ name }) => ["file", name]);
  const groups = await acrossRestart(files[0].name, () => sendFile("GET", "/api/recordings", names));
  const take = (name) => files.splice(files.findIndex((file) => file.name === name), 1)[0];
  // Those that are left have another file's name.
  return [...groups.map((group) => group.map(take)), ...files.map((file) => [file])];
}

const { recordings, table, join } = form.elements;
recordings.onchange = () => (join.parentElement.hidden = recordings.files.length < 2);
form.onsubmit = async (event) => {
  event.preventDefault();
  const [exercises] = table.files;
  const found = recordingsAmong([...recordings.files], join.checked);
  form.reset();
  recordings.onchange();
  typed = false;
  for (const files of await found.catch(() => [])) upload(files, exercises);
};
addEventListener("input", () => (typed = true));
addEventListener("beforeunload", (event) => sending.size && event.preventDefault());
follow();
