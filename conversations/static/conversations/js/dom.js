// Builds elements. Strings always become text, never markup.

const SVG = "http://www.w3.org/2000/svg";

export const byId = (id) => document.getElementById(id);

/** el("p.note", {title: "…", onclick}, "text", child): empty children are left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.filter(Boolean));
  return node;
}

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.classList.add("icon");
  svg.appendChild(document.createElementNS(SVG, "use"));
  setIcon(svg, name);
  return svg;
}

export function setIcon(parent, name) {
  parent.querySelector("use").setAttribute("href", `#icon-${name}`);
}

export function iconButton(name, label, attributes) {
  return el("button.icon-button", { "aria-label": label, title: label, ...attributes }, icon(name));
}

/** Safari ends a composition before its Enter arrives; only the key code still tells. */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

/** A touch keyboard has no Shift+Enter, and covers half the answer while it is open. */
export const isTouch = () => matchMedia("(pointer: coarse)").matches;

/** A click that does not ask for a new tab or window. */
export const isPlainClick = (event) => !(event.ctrlKey || event.metaKey || event.shiftKey);

export function debounced(action, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}
