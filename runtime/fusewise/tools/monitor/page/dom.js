// Building and updating elements. Whatever a device says becomes a text node or an attribute, never markup.

export const byId = (id) => document.getElementById(id);

const SVG = ["svg", "path"];
const HANDLERS = ["onclick", "onchange", "onsubmit", "onkeydown"];
const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

// make("a.card", { href, onclick, style: { flex: 2 } }, child, ...). The attributes may be left out.
export function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = SVG.includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag || "div");
  if (classes.length) node.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") for (const pair of Object.entries(value)) node.style.setProperty(...pair);
    else if (HANDLERS.includes(name) || name === "checked") node[name] = value;
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

// Makes `parent` hold the like of `nodes`. The elements that it has are changed in place, so that focus, typed
// text and a click in progress survive. One with a `data-key` stays the same element wherever it moves.
export function show(parent, nodes) {
  const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;
  const spare = new Map([...parent.childNodes].map((node) => [identity(node), []]));
  for (const node of parent.childNodes) spare.get(identity(node)).push(node);
  const wanted = present([nodes]).map((node) => {
    const old = spare.get(identity(node))?.shift();
    return old ? update(old, node) : node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  wanted.forEach((node, index) => {
    // Moving an element takes its focus away, so those before it move instead.
    if (node.contains(document.activeElement)) {
      while (parent.childNodes[index] !== node) parent.childNodes[index].remove();
    } else if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index] ?? null);
  });
}

function update(old, node) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (old.data !== node.data) old.data = node.data;
    return old;
  }
  for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of node.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = value; // the page's policy forbids the attribute
    else old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = node[name];
  if (old.type === "checkbox") old.checked = node.checked;
  show(old, [...node.childNodes]);
  return old;
}

// A button that is `off` keeps the keyboard's focus, as a disabled one would not.
export const button = (text, onclick, off = false) =>
  make("button", { type: "button", "data-key": text, "aria-disabled": off, onclick: off ? null : onclick }, text);
