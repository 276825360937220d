// Asks the monitor for the fleet, again and again, and draws it.

import { decision } from "./decision.js";
import { card, events, health, now } from "./device.js";
import { byId, make, show } from "./dom.js";
import { doubtful } from "./doubtful.js";
import { lessons } from "./lessons.js";
import { fetchView, inAddress, keepInAddress } from "./server.js";
import { Session } from "./session.js";
import { timeline } from "./timeline.js";

const POLL_MS = 700;
const WORDS = { repeats: "duplicates", holes: "missing" }; // what people read for these JSON keys

let view = null, session = null;

function drawDevice(device) {
  if (session?.name !== device.name) {
    session?.end();
    session = new Session(device.name, draw);
    for (const id of ["decision", "doubtful", "lessons"]) show(byId(id), []); // with what was typed there
  }
  session.follow(device, view.teaching);
  for (const [id, part] of Object.entries({ now, events, health })) show(byId(id), part(device));
  for (const [id, part] of Object.entries({ timeline, decision, doubtful, lessons })) show(byId(id), part(session));
}

// What to say in place of a device.
function nothing() {
  const chosen = inAddress("device"), search = inAddress("search").trim();
  const hint = (...parts) => make("p.quiet", parts);
  if (chosen) return [make("h2", `No device is called “${chosen}”`), hint("It will show here if it reaches this broker.")];
  if (search) return [make("h2", `No device matches “${search}”`), hint("Try a part of its name.")];
  if (view.trouble) return [make("h2", "Waiting for the broker")];
  return [make("h2", "Waiting for a device"), hint("Each one appears here as soon as ", make("code", "fusewise run"), " reaches this broker.")];
}

function draw() {
  const { totals, found, cards, detail } = view;
  show(byId("totals"), Object.entries(totals).map(([what, count]) =>
    make(`span.total.${what}${count ? "" : ".none"}`, make("b", count), ` ${WORDS[what] ?? what}`)));
  show(byId("cards"), cards.map((device) => card(device, device.name === detail?.name)));
  byId("more").textContent = found > cards.length ? `${found - cards.length} more: search by name` : "";
  byId("empty").hidden = Boolean(detail);
  byId("detail").hidden = !detail;
  if (detail) drawDevice(detail);
  else show(byId("empty"), nothing());
}

let latest = 0;
async function refresh() {
  const mine = ++latest;
  if (byId("search").value !== inAddress("search")) byId("search").value = inAddress("search");
  const fresh = await fetchView(inAddress("device"), inAddress("search"));
  if (mine !== latest) return;
  const trouble = fresh ? fresh.trouble : "The monitor has stopped.";
  show(byId("link"), [new Text(!fresh ? "Monitor stopped" : trouble ? "No broker" : "Live")]);
  show(byId("alert"), trouble ? [make("b", "This page is not live. "), new Text(trouble)] : []);
  document.body.classList.toggle("stale", Boolean(trouble));
  if (!fresh) return;
  view = fresh;
  // The device on show stays so when the list reorders, or a lesson could go to another.
  if (view.detail && !inAddress("device")) keepInAddress({ device: view.detail.name });
  draw();
}

addEventListener("hashchange", refresh);
byId("search").addEventListener("input", () => {
  keepInAddress({ device: "", search: byId("search").value });
  refresh();
});
for (;;) {
  await refresh().catch(reportError);
  await new Promise((resume) => setTimeout(resume, POLL_MS));
}
