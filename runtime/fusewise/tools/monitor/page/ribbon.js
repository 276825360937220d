// A row of stretches, each as wide as its run of equal values.

import { make } from "./dom.js";

export function ribbon(values, stretch) {
  const runs = [];
  for (const value of values) {
    if (runs.at(-1)?.value === value) runs.at(-1).length++;
    else runs.push({ value, length: 1 });
  }
  return make(".ribbon", runs.map(({ value, length }) => {
    const node = stretch(value);
    node.style.flex = length;
    node.title = value;
    return node;
  }));
}
