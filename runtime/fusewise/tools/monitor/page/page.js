// Whatever a device says reaches the page as a text node, never as markup.

const HUES = [222, 165, 275, 195, 325, 95, 248, 55, 300, 135]; // red and amber are kept for trouble
const WORDS = { repeats: "duplicates", holes: "missing" }; // what people read for these JSON keys
const byId = (id) => document.getElementById(id);
const percent = (share) => (share == null ? "–" : `${Math.round(share * 100)}%`);
const clock = (time) => new Date(time * 1000).toLocaleTimeString([], { hourCycle: "h23" });
const spaced = (name) => name.replaceAll("_", " ");
const chosen = () => new URLSearchParams(location.hash.slice(1)).get("device") ?? "";

function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes);
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

function styled(node, properties) {
  for (const [name, value] of Object.entries(properties)) node.style.setProperty(name, value);
  return node;
}

// Only what has changed is replaced, so that focus, selection and a click in progress survive.
function show(parent, nodes) {
  nodes = nodes.filter(Boolean);
  nodes.forEach((node, index) => {
    const old = parent.children[index];
    if (!old) parent.append(node);
    else if (old.isEqualNode(node)) return;
    else if (old.tagName === "A" && old.href === node.href) {
      old.className = node.className;
      show(old, [...node.children]);
    } else old.replaceWith(node);
  });
  while (parent.children.length > nodes.length) parent.lastChild.remove();
}

function colour(device, label) {
  let index = device.classes.indexOf(label);
  if (index < 0) index = [...label].reduce((sum, letter) => sum + letter.codePointAt(0), 0);
  return `hsl(${HUES[index % HUES.length]} 58% ${index % 20 < 10 ? 66 : 78}%)`;
}

// A row of stretches, each as wide as its run of equal values.
function ribbon(values, stretch) {
  const runs = [];
  for (const value of values) {
    if (runs.at(-1)?.value === value) runs.at(-1).length++;
    else runs.push({ value, length: 1 });
  }
  return make(".ribbon", runs.map(({ value, length }) => {
    const node = styled(stretch(value), { flex: length });
    node.title = value;
    return node;
  }));
}

const pill = (status) => make(`span.pill.${status}`, status);
const stateOf = (device) => device.state?.state ?? "–";
const chips = (device) => make(".chips",
  device.drifting && make("span.chip.drifting", "drifting"),
  Object.entries(device.sensors).map(([name, condition]) =>
    condition === "ok" ? make("span.chip", name) : make("span.chip.bad", `${name} · ${spaced(condition)}`)),
  device.mountings.map((text) => make("span.chip.mounting", text)));

function card(device, selected) {
  const node = make(`a.card.is-${device.status}${selected ? ".selected" : ""}`,
    make(".row", make("b.name", device.name), pill(device.status)),
    make(".row", make("span.state", stateOf(device)), make("span.quiet", percent(device.confidence))),
    ribbon(device.labels, (label) => styled(make("i"), { background: colour(device, label) })),
    make(".quiet.name", device.architecture),
    chips(device));
  node.href = `#${new URLSearchParams({ device: device.name })}`;
  return node;
}

function now(device) {
  const reason = device.status === "offline" ? "last heard before it went offline" : device.state?.reason;
  return [
    make(".headline",
      make(".title", make("h2.name", device.name), pill(device.status)),
      make(".answer", stateOf(device)),
      reason && make(".quiet", spaced(reason))),
    make(".using",
      make("h3", device.health?.pinned ? "Architecture (pinned)" : "Architecture"),
      make("b", device.architecture || "–"),
      chips(device)),
    styled(make(".gauge", make("b", percent(device.confidence)), make("small", "confidence")),
      { "--share": device.confidence ?? 0 }),
  ];
}

function timeline(device) {
  const kept = device.decisions.slice(-Math.max(40, Math.floor(byId("timeline").clientWidth / 5)));
  if (!kept.length) return [make("p.quiet.wide", "No decisions since the monitor started.")];
  const decisions = kept.map(([decision]) => decision);
  const lane = (name, content) => [make(".lane", name), content];
  const named = (selector, text) => make(selector, make("span", text));
  const bars = make(".bars", decisions.map(({ seq, time, label, confidence, novel }) => {
    const bar = make(novel ? "i.novel" : "i");
    bar.title = `#${seq} at ${clock(time)}: ${label}, ${percent(confidence)}${novel ? ", novel" : ""}`;
    return styled(bar, { height: percent(confidence), "--colour": colour(device, label) });
  }));
  for (const [event] of device.events) {
    const index = decisions.findIndex(({ boot, seq }) => boot === event.boot && seq === event.seq);
    if (event.event_type === "swap" && index > 0) {
      bars.append(styled(named(".marker", "swap"), { left: `${(100 * index) / decisions.length}%` }));
    }
  }
  const ticks = [0, 0.5, 1].map((share) => decisions[Math.round(share * (decisions.length - 1))].time);
  const first = decisions[0].architecture;
  return [
    ...lane("Confidence", bars),
    ...lane("Decision", ribbon(decisions.map(({ label }) => label), (label) =>
      styled(named("i.label", label), { background: colour(device, label) }))),
    ...lane("Architecture", ribbon(decisions.map(({ architecture }) => architecture), (name) =>
      named(name === first ? "i.architecture" : "i.architecture.other", name))),
    ...Object.keys(device.sensors).flatMap((sensor) => lane(sensor,
      ribbon(kept.map(([, faults]) => (Object.hasOwn(faults, sensor) ? faults[sensor] : "ok")), (condition) =>
        condition === "ok" ? make("i.healthy") : named("i.faulty", spaced(condition))))),
    make(".axis", ticks.map((time) => make("span", clock(time)))),
    make(".legend", [...new Set(decisions.map(({ label }) => label))].sort().map((label) =>
      styled(make("span", label), { "--colour": colour(device, label) }))),
  ];
}

function events(device) {
  if (!device.events.length) return [make("li.quiet", "Nothing has happened since the monitor started.")];
  return device.events.toReversed().map(([event, what, why]) =>
    make(`li.event.${event.event_type}`, make("time", clock(event.time)), make("", make("b", what), make("p", why))));
}

function health(device) {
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

function render({ totals, found, cards, detail }) {
  show(byId("totals"), Object.entries(totals).map(([what, count]) =>
    make(`span.total.${what}${count ? "" : ".none"}`, make("b", count), ` ${WORDS[what] ?? what}`)));
  show(byId("cards"), cards.map((device) => card(device, device.name === detail.name)));
  byId("more").textContent = found > cards.length ? `${found - cards.length} more: search by name` : "";
  if (!found && byId("search").value) byId("more").textContent = "No device has that name.";
  byId("empty").hidden = Boolean(detail);
  byId("detail").hidden = !detail;
  if (!detail) return;
  for (const part of [now, timeline, events, health]) show(byId(part.name), part(detail));
}

let latest = 0;
async function refresh() {
  const mine = ++latest;
  const query = new URLSearchParams({ device: chosen(), search: byId("search").value });
  const view = await fetch(`fleet.json?${query}`, { signal: AbortSignal.timeout(5000) })
    .then((response) => response.json())
    .catch(() => null);
  if (mine !== latest) return;
  byId("link").textContent = !view ? "Monitor stopped" : view.connected ? "Live" : "Broker lost";
  document.body.classList.toggle("stale", !view?.connected);
  if (view) render(view);
}

addEventListener("hashchange", refresh);
byId("search").addEventListener("input", refresh);
for (;;) {
  await refresh().catch(reportError);
  await new Promise((resume) => setTimeout(resume, 700));
}
