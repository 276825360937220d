// The windows that the device found novel or was unsure of, to be labelled one or many at a time.

import { button, byId, make } from "./dom.js";
import { dated, guess, keyOf, plural } from "./format.js";
import { labelForm, lacking, outcome } from "./labelling.js";
import { sketch } from "./plot.js";

function clip(session, decision) {
  const key = keyOf(decision), answer = session.signals.get(key);
  const onchange = (event) => session.tick([decision], event.target.checked);
  const enlarge = () => {
    session.pick(decision);
    byId("decision").focus();
  };
  return make(".clip", { "data-key": key },
    make("label",
      answer?.data ? sketch(answer.data) : make(".sketch.quiet", answer?.error ?? "…"),
      make(".guess", make("input", { type: "checkbox", checked: session.ticked.has(key), onchange }), make("b", guess(decision)))),
    make(".row", make("time.quiet", dated(decision.time)), button("Open", enlarge)));
}

function list(session) {
  const { clips } = session, ticked = [...session.ticked.values()];
  if (!clips.length) return make("p.quiet", "None. Windows that are novel, or that the device is unsure of, gather here.");
  const subject = ticked.length ? () => ({ boot: ticked[0].boot, seq: ticked.map(({ seq }) => seq) }) : null;
  const prompt = subject ? `${plural(ticked.length, "clip")} selected:` : "Select clips, then";
  return [
    make(".clips", { "data-key": "clips" }, clips.map((decision) => clip(session, decision))),
    make(".actions", { "data-key": "actions" },
      labelForm(session, "doubtful", make("span", prompt), subject)),
  ];
}

export function doubtful(session) {
  if (session.teaching !== "on" || session.device.watching) return []; // a machine is taught by the minute
  const listed = session.doubtful?.data && !session.obstacle("clip");
  return [
    make(".heading", make("h3", "Doubtful clips"), listed && session.clips.length > 0 && [
      button("Select all", () => session.tick(session.clips, true)),
      button("Select none", () => session.tick(session.clips, false)),
    ]),
    listed ? list(session) : lacking(session, session.doubtful, "clip"),
    outcome(session, "doubtful"),
  ];
}
