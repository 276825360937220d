// Numbers, times and classes as people see them.

const HUES = [222, 165, 275, 195, 325, 95, 248, 55, 300, 135]; // red and amber are kept for trouble

export const percent = (share) => (share == null ? "–" : `${Math.round(share * 100)}%`);
export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const clock = (time) => new Date(time * 1000).toLocaleTimeString([], { hourCycle: "h23" });
export const spaced = (name) => name.replaceAll("_", " ");

export function dated(time) {
  const date = new Date(time * 1000);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return `${date.toLocaleDateString([], { year, month: "short", day: "numeric" })}, ${clock(time)}`;
}

export function duration(seconds) {
  const [unit, size] = [["days", 86400], ["h", 3600], ["min", 60]].find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return `${Math.round(seconds / size)} ${unit}`;
}

export const keyOf = ({ boot, seq }) => `${boot} ${seq}`;
export const guess = ({ label, confidence, novel }) => `${label}, ${percent(confidence)}${novel ? ", novel" : ""}`;

export function colour(device, label) {
  if (label === "anomaly") return "hsl(354 75% 66%)";
  let index = device.classes.indexOf(label);
  if (index < 0) index = [...label].reduce((sum, letter) => sum + letter.codePointAt(0), 0);
  return `hsl(${HUES[index % HUES.length]} 58% ${index % 20 < 10 ? 66 : 78}%)`;
}
