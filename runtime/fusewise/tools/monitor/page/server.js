// Talking to the monitor, and what the page keeps in its address.

export const inAddress = (name) => new URLSearchParams(location.hash.slice(1)).get(name) ?? "";

export function addressWith(changes) {
  const fields = { ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))), ...changes };
  return `#${new URLSearchParams(Object.entries(fields).filter(([, value]) => value))}`;
}

export const keepInAddress = (changes) => history.replaceState(null, "", addressWith(changes));

// The key to teaching leaves the address at once, so that a copied link does not carry it.
let key = "";
function authorization() {
  const given = inAddress("key");
  if (given) keepInAddress({ key: "" });
  if (/^[\w-]+$/.test(given)) key = given;
  try {
    if (given) localStorage.setItem("key", key);
    key = localStorage.getItem("key") ?? key;
  } catch {} // without storage, the key lasts until the page is loaded again
  return { Authorization: `Bearer ${key}` };
}

// Null if the monitor does not answer.
export function fetchView(device, search) {
  const options = { headers: authorization(), signal: AbortSignal.timeout(5000) };
  return fetch(`fleet.json?${new URLSearchParams({ device, search })}`, options)
    .then((response) => response.json())
    .catch(() => null);
}

// Gives { data } or { error }.
export function ask(device, what, body, signal) {
  const headers = { ...authorization(), "Content-Type": "application/json" };
  return fetch(`${what}?${new URLSearchParams({ device })}`, { method: "POST", headers, body: JSON.stringify(body), signal })
    .then((response) => (response.ok ? response.json() : { error: `${response.statusText}.` }))
    .catch(() => ({ error: "The monitor stopped before it answered." }));
}
