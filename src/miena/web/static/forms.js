// Sends forms as JSON, filters tables, copies and prints, and sends and downloads files.

import { authorization, byId, call, download, fetchWithToken, reasonIn, tell } from "./api.js";

function valueOf(field) {
  if (field.type === "checkbox") return field.checked;
  return field.tagName === "SELECT" ? field.value || null : field.value;
}

const valuesOf = (form) => Object.fromEntries([...form.querySelectorAll("[name]")].map((field) => [field.name, valueOf(field)]));

// An edit holds only what was changed here, with what it was, so that it cannot undo a newer one.
function editOf(values, shown, stored) {
  const changed = Object.keys(values).filter((name) => values[name] !== shown[name]);
  const pick = (from) => Object.fromEntries(changed.map((name) => [name, from[name]]));
  return { ...pick(values), was: pick(stored) };
}

for (const form of document.querySelectorAll("form[data-send]")) {
  const shown = valuesOf(form);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const { send, then, ask, was } = form.dataset;
    if (ask && !confirm(ask)) return;
    const body = was ? editOf(valuesOf(form), shown, JSON.parse(was)) : valuesOf(form);
    form.inert = true; // Reassessing a patient's sessions takes a moment.
    const answer = await call(...send.split(" "), body).catch(() => null);
    form.inert = false;
    if (!answer) return;
    if (then) location = then.replace(/{(\w+)}/, (_, key) => encodeURIComponent(answer[key]));
    else location.reload();
  });
}

// These letters have no accent to take off.
const PLAIN = { ø: "o", ł: "l", đ: "d", ð: "d", ħ: "h", ı: "i", ß: "ss", æ: "ae", œ: "oe", þ: "th", "’": "'" };
const folded = (text) => text.normalize("NFKD").toLowerCase().replace(/\p{M}/gu, "").replace(/./gu, (letter) => PLAIN[letter] ?? letter);

for (const input of document.querySelectorAll("[data-filter]")) {
  input.addEventListener("input", () => {
    const words = folded(input.value).split(/\s+/);
    for (const row of document.querySelectorAll(input.dataset.filter)) {
      row.hidden = !words.every((word) => folded(row.dataset.words).includes(word));
    }
  });
}

document.addEventListener("click", async ({ target }) => {
  if ("print" in target.dataset) print();
  if (!target.dataset.copy) return;
  await navigator.clipboard.writeText(byId(target.dataset.copy).textContent);
  target.textContent = "Copied";
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[download]");
  if (!link) return;
  event.preventDefault();
  download(link.href, link.download);
});

// This page as the server would give it now.
export async function freshPage() {
  const response = await fetchWithToken(location.pathname).catch(() => null);
  return response?.ok ? new DOMParser().parseFromString(await response.text(), "text/html") : null;
}

// Like `call`, with a file as the body.
export function sendFile(method, path, query, file, onProgress = () => {}) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest(); // Unlike fetch, it reports how much has been sent.
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onloadend = () => {
      if (request.status >= 200 && request.status < 300) return resolve(JSON.parse(request.response));
      tell(reasonIn(request.response));
      reject(Object.assign(new Error(request.response), { unanswered: !request.status }));
    };
    tell("");
    request.open(method, `${path}?${new URLSearchParams(query)}`);
    request.setRequestHeader("Authorization", authorization());
    request.send(file);
  });
}
