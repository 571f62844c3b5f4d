// All stations, the most urgent first.

import "./forms.js";
import { adviceOn, isBlind, setAlarm, setText, settle, showAlerts, showIdle, showState } from "./alarm.js";
import { byId, call, fetchWithToken } from "./api.js";
import { every } from "./awake.js";

const cards = new Map();
const spots = new WeakMap();

function show(stations) {
  for (const [key, card] of cards) {
    if (!stations.some((status) => status.station === key)) cards.delete(key), card.remove();
  }
  for (const [place, status] of stations.entries()) {
    if (!cards.has(status.station)) cards.set(status.station, byId("station").content.firstChild.cloneNode(true));
    const card = cards.get(status.station);
    const [who, banner, details, alerts] = card.children;
    who.href = `/stations/${status.station}`;
    setText(who, `${status.patient.name || status.patient.id} · ${status.name}`);
    if (status.phase === "running") showState(banner, status.reading);
    else showIdle(banner, status.phase === "stopping" ? "Stopped" : "Not started");
    const doing = status.exercise && [status.exercise, status.intensity].filter(Boolean).join(" · ");
    const idle = status.phase === "stopping" ? "Writing the report." : status.phase !== "running" && "It raises no alerts yet. Open it to start the session.";
    setText(details, status.trouble || idle || adviceOn(status.reading, status.discomfort_s) || doing || "");
    showAlerts(alerts, status.alerts, (number, response) => call("PUT", `/api/stations/${status.station}/alerts/${number}`, { response }).catch(() => {}));
    const there = byId("stations").children[place];
    if (there !== card) byId("stations").insertBefore(card, there ?? null);
  }
  byId("empty").hidden = stations.length > 0;
  setAlarm(stations.some((status) => status.alerts.length), stations.some((status) => status.phase === "running" && isBlind(status.reading)));
}

// The order must change with urgency, so a tap that was meant for one patient may land on another.
function settleThoseThatMoved() {
  for (const card of cards.values()) {
    const spot = `${card.offsetLeft} ${card.offsetTop}`;
    if (spots.get(card) !== spot) settle(card.lastChild);
    spots.set(card, spot);
  }
}

async function refresh() {
  const stations = await fetchWithToken("/api/stations", { signal: AbortSignal.timeout(2000) })
    .then((response) => (response.ok ? response.json() : null))
    .catch(() => null);
  byId("offline").hidden = Boolean(stations);
  if (stations) show(stations);
  else {
    for (const { children: [, banner, details] } of cards.values()) {
      showState(banner, { problem: "offline" });
      setText(details, "");
    }
    setAlarm(Boolean(document.querySelector(".alerts > div")), cards.size > 0);
  }
  settleThoseThatMoved();
}

every(300, refresh);
