// A row of stretches, each as wide as its run of equal values.

import { make } from "./dom.js";

// `stretch(value, isLast)` makes the element of a run. `widths` has one for each value.
export function ribbon(values, stretch, widths = []) {
  const runs = [];
  values.forEach((value, index) => {
    if (!runs.length || runs.at(-1).value !== value) runs.push({ value, width: 0 });
    runs.at(-1).width += widths[index] ?? 1;
  });
  return make(".ribbon", runs.map((run) => {
    const node = stretch(run.value, run === runs.at(-1));
    node.style.flex = run.width;
    return node;
  }));
}
