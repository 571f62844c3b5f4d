// Marks and answers wait here, in order, until the server has them. They outlast a reload.

import { fetchWithToken, reasonIn, tell } from "./api.js";

const PATIENCE_MS = 3000;

export class Outbox {
  #key;
  #turn = Promise.resolve();

  constructor(station) {
    this.#key = `outbox-${station}`;
  }

  get waiting() {
    return JSON.parse(localStorage.getItem(this.#key) ?? "[]");
  }

  add(method, path, body) {
    this.#keep([...this.waiting, { id: crypto.randomUUID(), method, path, body }]);
    return this.send();
  }

  // Gives whether nothing is left. The server counts a repeated mark once, so a retry is safe.
  send() {
    return (this.#turn = this.#turn.then(async () => {
      for (const { id, method, path, body } of this.waiting) {
        const options = { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
        const response = await fetchWithToken(path, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => null);
        if (!response || response.status === 401 || response.status >= 500) return false;
        if (response.status === 404 && !body.response) return false; // The station has stopped, and the page lists what it missed.
        if (!response.ok) tell(reasonIn(await response.text().catch(() => "")));
        this.#keep(this.waiting.filter((each) => each.id !== id));
      }
      return true;
    }));
  }

  clear() {
    this.#keep([]);
  }

  #keep(waiting) {
    if (waiting.length) localStorage.setItem(this.#key, JSON.stringify(waiting));
    else localStorage.removeItem(this.#key);
  }
}
