// A clip's signal as lines.

import { make } from "./dom.js";

const WIDTH = 600, HEIGHT = 100; // of a drawing, which is then stretched to its place
const SKETCHED = 8; // channels in a small plot
const short = (value) => String(+value.toPrecision(4));

// A long channel is drawn as the lowest and highest value in each column, so that no spike is lost.
function outline(values) {
  const known = values.filter((value) => value != null);
  if (!known.length) return { path: "", range: "no signal" };
  const low = known.reduce((a, b) => Math.min(a, b)), high = known.reduce((a, b) => Math.max(a, b));
  const y = (value) => (high > low ? (HEIGHT * (high - value)) / (high - low) : HEIGHT / 2).toFixed(1);
  const step = Math.ceil(values.length / WIDTH);
  let path = "", joined = false;
  for (let at = 0; at < values.length; at += step) {
    const column = values.slice(at, at + step).filter((value) => value != null);
    const x = ((WIDTH * at) / Math.max(1, values.length - 1)).toFixed(1);
    if (column.length) path += `${joined ? "L" : "M"}${x} ${y(Math.min(...column))}V${y(Math.max(...column))}`;
    joined = column.length > 0;
  }
  return { path, range: high > low ? `${short(low)} to ${short(high)}` : `flat at ${short(low)}` };
}

const outlineOf = (channel) => (channel.outline ??= outline(channel.values));
const line = (channel) =>
  make("svg.trace", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": true },
    make("path", { d: outlineOf(channel).path }));

export const plot = ({ channels, seconds }) => make(".plot",
  channels.map((channel) => [make(".channel", make("b", channel.name), make("small", outlineOf(channel).range)), line(channel)]),
  make(".axis", make("span", "0 s"), make("span", `${short(seconds)} s`)));

export const sketch = ({ channels }) => make(".sketch", channels.slice(0, SKETCHED).map(line));
