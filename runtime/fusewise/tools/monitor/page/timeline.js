// A device's recent decisions side by side, with a column for each and a wider one for each gap.

import { step } from "./decision.js";
import { byId, make } from "./dom.js";
import { colour, dated, duration, guess, keyOf, percent, spaced } from "./format.js";
import { ribbon } from "./ribbon.js";

const ARROWS = { ArrowLeft: -1, ArrowRight: 1 };
const GAP = Symbol("gap"); // stands for a gap among a lane's values
const GAP_PX = 48, BAR_PX = 6; // about
const SPAN = 8; // the anomaly lane reaches from 1 / SPAN to SPAN, with the threshold of 1 halfway

// Each is { decision, faults } or { gap }, with its `width` and the share of the lane at which it starts.
function columnsOf(device) {
  const pixels = byId("timeline").clientWidth || 600;
  const kept = device.decisions.slice(-Math.max(40, Math.floor(pixels / BAR_PX)));
  const width = (kept.length * GAP_PX) / pixels;
  const columns = kept.flatMap(([decision, faults, gap], index) => {
    const own = { decision, faults, width: 1 };
    return gap && index ? [{ gap, width, seconds: decision.time - kept[index - 1][0].time }, own] : [own];
  });
  if (kept.length && device.lapse) columns.push({ gap: device.lapse, width });
  const total = columns.reduce((sum, column) => sum + column.width, 0);
  let start = 0;
  for (const column of columns) {
    column.start = start / total;
    start += column.width;
  }
  return columns;
}

const lane = (name, content, key = name) => make(".lane", { "data-key": key }, make(".title", name), content);
const named = (selector, text) => make(selector, { title: text }, make("span", text));

function stretches(columns, valueOf, stretch) {
  const values = columns.map((column) => (column.gap ? GAP : valueOf(column)));
  return ribbon(values, (value, last) => (value === GAP ? make("i.gap") : stretch(value, last)), columns.map(({ width }) => width));
}

function confidence(session, columns) {
  const { device, picked } = session;
  const swaps = new Set(device.events.filter(([event]) => event.event_type === "swap").map(([event]) => keyOf(event)));
  const onkeydown = ({ key }) => Object.hasOwn(ARROWS, key) && step(session, ARROWS[key]);
  return make(".bars", { tabindex: 0, role: "group", "aria-label": "Decisions. The arrow keys pick one", onkeydown },
    columns.map(({ decision, gap, seconds, width }) => {
      if (gap) return make(".gap", { style: { flex: width } }, make("span", gap, seconds > 0 && make("small", duration(seconds))));
      return make(`i${decision.novel ? ".novel" : ""}${picked && keyOf(picked) === keyOf(decision) ? ".picked" : ""}`, {
        title: `${dated(decision.time)}: ${guess(decision)}`,
        style: { flex: width, height: percent(decision.confidence), "--colour": colour(device, decision.label) },
      });
    }),
    columns.slice(1).filter(({ decision }) => decision && swaps.has(keyOf(decision))).map(({ start }) =>
      make(".marker", { style: { left: `${100 * start}%` } }, make("span", "swap"))));
}

// A lane for each class, since colours alone cannot tell many apart.
function classes(device, columns) {
  const labels = new Set(columns.filter(({ decision }) => decision).map(({ decision }) => decision.label));
  return [...labels].sort((a, b) => a.localeCompare(b, undefined, { numeric: true })).map((label) =>
    make(".lane.class", { "data-key": `class ${label}` }, make(label.length > 14 ? ".title.long" : ".title", label),
      stretches(columns, ({ decision }) => decision.label === label, (own) =>
        own ? make("i.label", { style: { background: colour(device, label) } }) : make("i"))));
}

function sensor(device, columns, name) {
  const since = device.health.since[name];
  return lane(name, stretches(columns, ({ faults }) => (Object.hasOwn(faults, name) ? faults[name] : "ok"), (condition, last) => {
    const standing = last && condition === device.sensors[name] && since;
    return condition === "ok" ? make("i.healthy") : named("i.faulty", spaced(condition) + (standing ? ` since ${dated(since)}` : ""));
  }), `sensor ${name}`);
}

function anomaly(columns) {
  const height = (score) => Math.min(1, Math.max(0.04, 0.5 + Math.log(Math.max(score, 1e-9)) / Math.log(SPAN) / 2));
  return make(".scores",
    columns.map(({ decision, gap, width }) => {
      const score = decision?.anomaly;
      if (score == null) return make(gap ? "i.gap" : "i.unscored", { style: { flex: width } });
      return make(score > 1 ? "i.over" : "i", { title: score.toFixed(2), style: { flex: width, height: percent(height(score)) } });
    }),
    make(".threshold", make("span", "threshold 1")));
}

export function timeline(session) {
  const { device } = session, columns = columnsOf(device);
  const decisions = columns.map(({ decision }) => decision).filter(Boolean);
  if (!decisions.length) return [make("p.quiet", "No decisions since the monitor started.")];
  const onclick = ({ clientX }) => { // anywhere in a column, since a bar is a small target
    const { left, width } = byId("timeline").querySelector(".bars").getBoundingClientRect();
    const column = columns.findLast(({ start }) => start <= (clientX - left) / width);
    if (!column?.decision) return;
    session.pick(column.decision);
    if (byId("decision").getBoundingClientRect().top > innerHeight - 100) byId("decision").scrollIntoView({ block: "nearest" });
  };
  const scores = decisions.some((decision) => decision.anomaly != null) && lane("Anomaly", anomaly(columns));
  return [
    make(".lanes", { onclick },
      device.watching && scores,
      lane("Confidence", confidence(session, columns)),
      classes(device, columns),
      lane("Architecture", stretches(columns, ({ decision }) => decision.architecture, (name) => named("i.architecture", name))),
      Object.keys(device.sensors).map((name) => sensor(device, columns, name)),
      !device.watching && scores),
    make(".lane", make(".axis", [decisions[0], decisions.at(-1)].map(({ time }) => make("time", dated(time))))),
    !session.picked && make("p.quiet.hint", `Click a decision to see ${session.obstacle("clip") ? "more of it" : "its signal"}.`),
  ];
}
