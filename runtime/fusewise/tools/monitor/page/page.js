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

function draw() {
  const { totals, found, cards, detail } = view;
  show(byId("totals"), Object.entries(totals).map(([what, count]) =>
    make(`span.total.${what}${count ? "" : ".none"}`, make("b", count), ` ${WORDS[what] ?? what}`)));
  show(byId("cards"), cards.map((device) => card(device, device.name === detail?.name)));
  byId("more").textContent = found > cards.length ? `${found - cards.length} more: search by name` : "";
  if (!found && byId("search").value) byId("more").textContent = "No device has that name.";
  byId("empty").hidden = Boolean(detail);
  byId("detail").hidden = !detail;
  if (detail) drawDevice(detail);
}

let latest = 0;
async function refresh() {
  const mine = ++latest;
  const fresh = await fetchView(inAddress("device"), byId("search").value);
  if (mine !== latest) return;
  byId("link").textContent = !fresh ? "Monitor stopped" : fresh.connected ? "Live" : "Broker lost";
  document.body.classList.toggle("stale", !fresh?.connected);
  if (!fresh) return;
  view = fresh;
  // The device on show stays so when the list reorders, or a lesson could go to another.
  if (view.detail && !inAddress("device")) keepInAddress({ device: view.detail.name });
  draw();
}

addEventListener("hashchange", refresh);
byId("search").addEventListener("input", () => {
  keepInAddress({ device: "" });
  refresh();
});
for (;;) {
  await refresh().catch(reportError);
  await new Promise((resume) => setTimeout(resume, POLL_MS));
}
