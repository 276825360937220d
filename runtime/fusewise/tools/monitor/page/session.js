// What the user has picked on one device, and what has been fetched from it. Each answer is { data } or { error }.

import { keyOf } from "./format.js";
import { ask } from "./server.js";

const RELIST_MS = 3000; // the least time between two listings of the doubtful clips

export class Session {
  picked = null; // the decision whose signal is shown
  ticked = new Map(); // the doubtful decisions that are selected, by key
  signals = new Map(); // by key
  doubtful = null;
  lessons = null;
  outcome = null; // of the last change, with `where` on the page it was asked for
  #busy = new Set(); // one request of a kind at a time, since a browser has few connections
  #asked = {}; // for each list, how things stood when it was last asked for
  #listedAt = -Infinity;
  #ending = new AbortController();

  constructor(name, redraw) {
    Object.assign(this, { name, redraw });
  }

  end() {
    this.#ending.abort();
  }

  // Why a "clip" or "teach" request cannot be sent now, if it cannot.
  obstacle(action) {
    return this.teaching === "on" ? this.device.obstacles[action] : "This page is read-only.";
  }

  get changing() {
    return this.#busy.has("change");
  }

  // A selected clip stays on the page even when the device's list moves on.
  get clips() {
    const listed = (this.doubtful?.data ?? []).map((decision) => [keyOf(decision), decision]);
    return [...new Map([...listed, ...this.ticked]).values()].sort((a, b) => a.seq - b.seq);
  }

  pick(decision) {
    this.picked = decision;
    if (this.outcome?.where === "decision") this.outcome = null;
    this.redraw();
  }

  tick(decisions, on) {
    for (const each of decisions) on ? this.ticked.set(keyOf(each), each) : this.ticked.delete(keyOf(each));
    this.redraw();
  }

  retry() {
    for (const [key, answer] of this.signals) if (answer.error) this.signals.delete(key);
    this.#asked = {};
    this.redraw();
  }

  change(where, body) {
    if (this.changing) return;
    this.outcome = { where };
    this.#request("change", "teach", body, (answer) => {
      this.outcome = { where, ...answer };
      if (answer.data && where === "doubtful" && body.seq) {
        this.doubtful = { data: this.clips.filter(({ seq }) => !body.seq.includes(seq)) };
        this.ticked.clear();
      }
      this.#asked = {};
    });
    this.redraw();
  }

  // Takes the latest news of the device, and asks for whatever the page lacks.
  follow(device, teaching) {
    if (this.device && this.device.boot !== device.boot) { // a restart forgets the signal
      this.ticked.clear();
      this.doubtful = null;
    }
    Object.assign(this, { device, teaching });
    if (document.hidden) return;
    const taught = device.events.findLast(([event]) => event.event_type === "taught")?.[0].time;
    const stand = `${device.boot} ${taught}`;
    if (this.obstacle("teach")) delete this.#asked.lessons;
    else this.#list("lessons", "teach", { list: true }, stand);
    if (this.obstacle("clip")) return void delete this.#asked.doubtful;
    if (!this.#asked.doubtful || performance.now() - this.#listedAt > RELIST_MS) {
      this.#listedAt = performance.now();
      this.#list("doubtful", "doubtful", {}, `${stand} ${device.decisions.at(-1)?.[0].seq}`);
    }
    this.#fetchSignal();
  }

  #list(kind, what, body, stand) {
    if (this.#busy.has(kind) || this.#asked[kind] === stand) return;
    this.#asked[kind] = stand;
    this.#request(kind, what, body, (answer) => (this[kind] = answer));
  }

  #fetchSignal() {
    const wanted = [this.picked, ...this.clips].filter(Boolean);
    const keys = wanted.map(keyOf);
    for (const key of this.signals.keys()) if (!keys.includes(key)) this.signals.delete(key);
    const next = wanted.find((decision) => !this.signals.has(keyOf(decision)));
    if (!next || this.#busy.has("signal")) return;
    this.#request("signal", "signal", { boot: next.boot, seq: next.seq }, (answer) => this.signals.set(keyOf(next), answer));
  }

  async #request(kind, what, body, take) {
    this.#busy.add(kind);
    take(await ask(this.name, what, body, this.#ending.signal));
    this.#busy.delete(kind);
    this.redraw();
  }
}
