// The decision that was picked, and the signal behind it.

import { button, make } from "./dom.js";
import { dated, guess, keyOf, spaced } from "./format.js";
import { labelForm, lacking, outcome, readOnly } from "./labelling.js";
import { plot } from "./plot.js";

// Picks the decision so many places after the picked one or, with none picked, the latest.
export function step(session, places) {
  const decisions = session.device.decisions.map(([each]) => each);
  const at = decisions.findIndex((each) => session.picked && keyOf(each) === keyOf(session.picked));
  const next = at < 0 ? decisions.at(session.picked ? 0 : -1) : decisions[at + places];
  if (next) session.pick(next);
}

function download(name, csv) {
  const href = URL.createObjectURL(new Blob([csv], { type: "text/csv" }));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function signal(session) {
  const { boot, seq } = session.picked, answer = session.signals.get(keyOf(session.picked));
  const repeated = session.obstacle("teach") && !answer?.data && session.obstacle("teach") === session.obstacle("clip");
  return [
    answer?.data ? plot(answer.data) : lacking(session, answer, "clip"),
    make(".actions", { "data-key": "actions" },
      !repeated && labelForm(session, "decision", make("span", "This was"), () => ({ boot, seq })),
      answer?.data && button("Download CSV", () => download(`${session.name}-${boot}-${seq}.csv`, answer.data.csv))),
    outcome(session, "decision"),
  ];
}

export function decision(session) {
  const { picked } = session;
  if (!picked) return [];
  const faults = session.device.decisions.find(([each]) => keyOf(each) === keyOf(picked))?.[1] ?? {};
  const sensors = Object.entries(faults).map(([name, how]) => `${name}: ${spaced(how)}`).join(", ") || "a sensor was not ok";
  return [
    make(".heading",
      make("h3", `Decision ${picked.seq}`),
      button("Earlier", () => step(session, -1)),
      button("Later", () => step(session, 1)),
      button("Close", () => session.pick(null))),
    make("p.verdict", make("b", guess(picked)), picked.anomaly != null && ` (anomaly score ${picked.anomaly.toFixed(2)})`),
    make("p.quiet", `${dated(picked.time)}, by ${picked.architecture}${picked.degraded ? ` (${sensors})` : ""}`),
    session.teaching === "on" ? signal(session) : readOnly(session),
  ];
}
