// Keeps the page at work while nobody touches it: its timers when it is hidden, and its screen.

const timer = new Worker("/static/timer.js");
const sleepers = new Map();
let count = 0;

timer.onmessage = ({ data: id }) => {
  sleepers.get(id)();
  sleepers.delete(id);
};

export function sleep(ms) {
  timer.postMessage({ id: ++count, ms });
  return new Promise((wake) => sleepers.set(count, wake));
}

export async function every(ms, work) {
  for (;;) {
    await sleep(ms);
    await (async () => work())().catch(reportError);
  }
}

// The browser lets go of the lock whenever the page is hidden, and may refuse it until a touch.
let lock = null;
async function keepScreenOn() {
  if (!document.hidden && (!lock || lock.released)) lock = await navigator.wakeLock?.request().catch(() => null);
}

for (const chance of ["visibilitychange", "click"]) document.addEventListener(chance, keepScreenOn);
keepScreenOn();
