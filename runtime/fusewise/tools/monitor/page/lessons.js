// Teaching what has just happened, and the lessons that the device has.

import { button, make } from "./dom.js";
import { dated } from "./format.js";
import { labelForm, lacking, outcome, readOnly } from "./labelling.js";

function lesson(session, { number, time, seconds, problem }) {
  const what = Object.entries(seconds).map(([label, length]) => `${label}, ${length} s`).join("; ");
  const forget = () => {
    if (confirm(`Forget lesson ${number} (${what})? It cannot be brought back.`)) session.change("lessons", { forget: number });
  };
  return make("li.row", { "data-key": `${number} ${time}` },
    make("", make("b", `${number}. ${what}`), make("p.quiet", time && dated(time), problem && ` Not in use, since ${problem}.`)),
    button("Forget", forget, session.changing));
}

function list(session) {
  const listed = session.lessons?.data?.lessons;
  if (!listed) return lacking(session, session.lessons, "teach");
  if (!listed.length) return make("p.quiet", "Nothing has been taught.");
  return make("ol.lessons", listed.map((each) => lesson(session, each)).reverse());
}

export function lessons(session) {
  if (session.teaching !== "on") return [make("h3", "Lessons"), readOnly(session)];
  const length = make("label", "The last ",
    make("input", { name: "seconds", type: "number", placeholder: "usual", min: 0.1, max: 3600, step: "any" }), " seconds were");
  return [
    make("h3", "Lessons"),
    labelForm(session, "lessons", length, ({ seconds }) => ({ boot: session.device.boot, seconds: +seconds || undefined })),
    outcome(session, "lessons"),
    !session.obstacle("teach") && list(session),
  ];
}
