// A device in words: its card, its present state, its events and its health.

import { make } from "./dom.js";
import { colour, dated, percent, spaced } from "./format.js";
import { ribbon } from "./ribbon.js";
import { addressWith } from "./server.js";

const pill = (status) => make(`span.pill.${status}`, status);
const stateOf = (device) => device.state?.state ?? "–";
const score = (device) => device.score?.toFixed(2) ?? "–";
const chips = (device) => make(device.absence ? ".chips.old" : ".chips",
  device.drifting && make("span.chip.drifting", "drifting"),
  Object.entries(device.sensors).map(([name, condition]) =>
    condition === "ok" ? make("span.chip", name) : make("span.chip.bad", `${name} · ${spaced(condition)}`)),
  device.mountings.map((text) => make("span.chip.mounting", text)));

export function card(device, selected) {
  const href = addressWith({ device: device.name });
  return make(`a.card${selected ? ".selected" : ""}`, { href, "data-key": device.name, "aria-current": selected },
    make(".row", make("b.name", device.name), pill(device.status)),
    make(".row", make(device.absence ? "span.state.old" : "span.state", stateOf(device)),
      make("span.quiet", device.watching ? score(device) : percent(device.confidence))),
    ribbon(device.labels, (label) => make("i", { style: { background: colour(device, label) } })),
    make(".quiet", device.absence && device.heard ? `Last heard ${dated(device.heard)}` : device.architecture),
    chips(device));
}

export function now(device) {
  const reason = device.absence ? "The last state that it gave" : device.reason;
  const size = stateOf(device).length > 24 ? ".long" : "";
  const alarm = device.status === "alarm";
  const [share, figure, measure] = device.watching
    ? [Math.min(1, device.score ?? 0), score(device), "anomaly score"]
    : [device.confidence ?? 0, percent(device.confidence), "confidence"];
  return [
    make(".headline",
      make(".title", make("h2.name", device.name), pill(device.status)),
      make(`.answer${size}${device.absence ? ".old" : alarm ? ".alarm" : ""}`, stateOf(device)),
      make(".quiet", reason)),
    make(".using",
      make("h3", device.health?.pinned ? "Architecture (pinned)" : "Architecture"),
      make("b", device.architecture || "–"),
      chips(device)),
    make(alarm ? ".gauge.alarm" : ".gauge", { style: { "--share": share } }, make("b", figure), make("small", measure)),
    device.problems.length > 0 && make("ul.problems", device.problems.map(([what, relation, time]) =>
      make(device.absence || alarm ? "li.error" : "li.warning", make("b", what), time ? `, ${relation} ${dated(time)}` : ""))),
  ];
}

export function events(device) {
  if (!device.events.length) return [make("li.quiet", "Nothing has happened since the monitor started.")];
  return device.events.toReversed().map(([event, what, why]) =>
    make(`li.event.${event.event_type}`, make("time", dated(event.time)), make("", make("b", what), make("p", why))));
}

export function health(device) {
  const report = device.health;
  const rates = Object.values(report?.rate_hz ?? {}).map((rate) => (rate == null ? "–" : +rate.toFixed(1)));
  const facts = {
    "Rate": rates.length ? `${rates.join(", ")} Hz` : null,
    "Latency": report?.latency_ms == null ? null : `${report.latency_ms.toFixed(1)} ms`,
    "Drift score": report?.drift ? report.drift.toFixed(2) : null, // a device that measures none gives 0
    "Bad lines": report?.bad_lines,
    "Backlog": report?.backlog,
    "Dropped": report?.dropped,
    "Missing": device.holes,
    "Duplicates": device.repeats,
    "Bundle": device.bundle?.slice(0, 8),
  };
  return [
    make("dl", Object.entries(facts).map(([name, value]) => make("", make("dt", name), make("dd", value ?? "–")))),
    device.drifting && make("p.warning", "The signal has drifted from what was trained on, so decisions are less reliable."),
    ...device.mountings.map((text) => make("p.note", make("b", "Remounted: "), `${text}. The signal is corrected for it.`)),
    ...(report?.warnings ?? []).map((warning) => make("p.warning", warning)),
    report?.last_error && make("p.note", make("b", "Last error: "), report.last_error),
  ];
}
