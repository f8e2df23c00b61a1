// Builds elements. Strings only ever become text nodes, so no name or record is read as markup.

import { MARKS } from "./words.js";

const SVG = "http://www.w3.org/2000/svg";
const DOWNLOAD_MS = 60_000;

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function shape(tag, attributes = {}, ...children) {
  const made = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export const span = (className, text) => element("span", { className }, text);

export const stoneIcon = (player) => span(`stone ${MARKS[player].toLowerCase()}`, MARKS[player]);

export const listItem = (...parts) => element("li", {}, element(...parts));

/** The elements under `root` that have a data-ref, by that name. */
export function refsIn(root) {
  const marked = [...root.querySelectorAll("[data-ref]")];
  return Object.fromEntries(marked.map((each) => [each.dataset.ref, each]));
}

const copyOf = (template) => byId(template).content.cloneNode(true);

/** Fills the panel from a template, and gives its refs. A data-include names another template. */
export function mount(template) {
  const panel = byId("panel");
  panel.className = template;
  panel.replaceChildren(copyOf(template));
  for (const part of panel.querySelectorAll("[data-include]")) {
    part.append(copyOf(part.dataset.include));
  }
  panel.scrollTop = 0;
  return refsIn(panel);
}

/** Shows `text` in `target`, or hides it if there is none. */
export function showText(target, text) {
  target.hidden = !text;
  if (target.textContent !== (text ?? "")) target.textContent = text;
}

/** Replaces the children only if they would look different, which spares focus and clicks. */
export function update(parent, children) {
  const same = (child, index) => child.isEqualNode(parent.children[index]);
  if (children.length !== parent.children.length || !children.every(same)) {
    parent.replaceChildren(...children);
  }
}

export function download(name, blob) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
}
