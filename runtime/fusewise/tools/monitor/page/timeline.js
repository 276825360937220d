// A device's recent decisions, side by side.

import { step } from "./decision.js";
import { byId, make } from "./dom.js";
import { clock, colour, guess, keyOf, percent, spaced } from "./format.js";
import { ribbon } from "./ribbon.js";

const ARROWS = { ArrowLeft: -1, ArrowRight: 1 };

export function timeline(session) {
  const { device, picked } = session;
  const kept = device.decisions.slice(-Math.max(40, Math.floor(byId("timeline").clientWidth / 5)));
  if (!kept.length) return [make("p.quiet.wide", "No decisions since the monitor started.")];
  const decisions = kept.map(([decision]) => decision);
  const lane = (name, content) => [make(".lane", name), content];
  const named = (selector, text, style = {}) => make(selector, { style }, make("span", text));
  const onkeydown = ({ key }) => key in ARROWS && step(session, ARROWS[key]);
  const bars = make(".bars", { tabindex: 0, role: "group", "aria-label": "Decisions. The arrow keys pick one", onkeydown },
    decisions.map((each) => make(`i${each.novel ? ".novel" : ""}${picked && keyOf(picked) === keyOf(each) ? ".picked" : ""}`, {
      title: `#${each.seq} at ${clock(each.time)}: ${guess(each)}`,
      style: { height: percent(each.confidence), "--colour": colour(device, each.label) },
      onclick: () => session.pick(each),
    })));
  for (const [event] of device.events) {
    const index = decisions.findIndex(({ boot, seq }) => boot === event.boot && seq === event.seq);
    if (event.event_type === "swap" && index > 0) {
      bars.append(named(".marker", "swap", { left: `${(100 * index) / decisions.length}%` }));
    }
  }
  const ticks = [0, 0.5, 1].map((share) => decisions[Math.round(share * (decisions.length - 1))].time);
  const first = decisions[0].architecture;
  return [
    ...lane("Confidence", bars),
    ...lane("Decision", ribbon(decisions.map(({ label }) => label), (label) =>
      named("i.label", label, { background: colour(device, label) }))),
    ...lane("Architecture", ribbon(decisions.map(({ architecture }) => architecture), (name) =>
      named(name === first ? "i.architecture" : "i.architecture.other", name))),
    ...Object.keys(device.sensors).flatMap((sensor) => lane(sensor,
      ribbon(kept.map(([, faults]) => (Object.hasOwn(faults, sensor) ? faults[sensor] : "ok")), (condition) =>
        condition === "ok" ? make("i.healthy") : named("i.faulty", spaced(condition))))),
    make(".axis", ticks.map((time) => make("span", clock(time)))),
    make(".legend", [...new Set(decisions.map(({ label }) => label))].sort().map((label) =>
      make("span", { style: { "--colour": colour(device, label) } }, label))),
  ];
}
