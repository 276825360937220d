// The form that gives a label, and what the device says to it.

import { button, make } from "./dom.js";
import { plural } from "./format.js";

const NEW = "new"; // the options of existing classes start with "=", so none can be taken for it

// `subject(fields)` says what the label is for, as part of the request. Null stands for nothing yet.
export function labelForm(session, where, prompt, subject) {
  const obstacle = session.obstacle("teach");
  const option = (value, text) => make("option", { value, "data-key": value }, text);
  const onsubmit = (event) => {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(event.target));
    const label = fields.choice === NEW ? fields.fresh : fields.choice.slice(1);
    if (subject) session.change(where, { label, ...subject(fields) });
  };
  if (obstacle) return make("p.note", obstacle);
  return make("form.labelling", { onsubmit },
    prompt,
    make("select", { name: "choice", required: true, "aria-label": "Class" },
      session.device.watching ? option("=normal", "normal") : [
        option("", "Choose a class"),
        session.device.classes.filter((name) => name !== "unknown").map((name) => option(`=${name}`, name)),
        option("=unknown", "Background (unknown)"),
        option(NEW, "A new class…"),
      ]),
    make("input.fresh", { name: "fresh", maxlength: 200, placeholder: "Its name", "aria-label": "Name of the new class" }),
    make("button.primary", { "aria-disabled": !subject || session.changing }, "Teach"));
}

// A lesson's number is used again once it is forgotten, so its time must match too.
const stands = (session, lesson) =>
  session.lessons?.data?.lessons.some(({ number, time }) => number === lesson.number && time === lesson.time);

function reported(session, { change, lessons, classes, warnings }) {
  const counts = (said) => Object.entries(said).map(([name, count]) => `${count} ${name}`).join(", ");
  const undo = (lesson) => button("Undo", () => session.change(session.outcome.where, { forget: lesson.number }), session.changing);
  return [
    lessons.map((lesson) => make(".note.done",
      make(".row", make("b", `Lesson ${lesson.number} ${change}.`), change === "learnt" && stands(session, lesson) && undo(lesson)),
      classes.map(({ label, windows, before, after, new: fresh }) => make("p",
        `${label}${fresh ? " (a new class)" : ""}, from ${plural(windows, "window")}. Before: ${counts(before)}. Now: ${counts(after)}.`)))),
    warnings.map((warning) => make("p.warning", warning)),
  ];
}

export function outcome(session, where) {
  const own = session.outcome?.where === where ? session.outcome : null;
  return make(".outcome", { role: "status", "data-key": "outcome" },
    own && (own.data ? reported(session, own.data) : own.error ? make("p.error", own.error) : make("p.note", "Waiting for the device…")));
}

// What stands in for an answer that has no data.
export function lacking(session, answer, action) {
  const obstacle = session.obstacle(action);
  if (obstacle) return make("p.note", obstacle);
  if (!answer) return make("p.quiet", "Asking the device…");
  return make(".error.row", make("span", answer.error), button("Try again", () => session.retry()));
}

export const readOnly = ({ teaching }) => make("p.quiet", teaching === "off"
  ? ["This page is read-only. To see the signal behind a decision and to correct it, start the monitor with ", make("code", "--web --teach"), "."]
  : "This page is read-only, because it lacks the key. Open the whole address that the monitor printed when it started.");
