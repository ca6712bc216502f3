// Elements are only ever built here, from text nodes, so no name can become markup.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...Child} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  fill(made, ...children);
  return made;
}

/**
 * A child that is left out keeps its place as empty text, so that render finds its siblings where they were.
 * @type {(parent: Element, ...children: Child[]) => void}
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.map((child) => child || ""));
}

/**
 * Gives a panel new content, and hides it if there is none. Elements are edited rather
 * than replaced, so that focus, selected text and a click under way survive.
 * @type {(id: string, children: Child[]) => void}
 */
export function render(id, children) {
  byId(id).hidden = children.length === 0;
  patchChildren(byId(id), element("div", "", ...children));
}

/** @type {(shown: Node, wanted: Node) => void} */
function patchChildren(shown, wanted) {
  const fresh = [...wanted.childNodes];
  while (shown.childNodes.length > fresh.length) shown.lastChild?.remove();
  fresh.forEach((child, i) => {
    const old = shown.childNodes[i];
    if (!old) shown.appendChild(child);
    else if (old.nodeName !== child.nodeName || old instanceof HTMLCanvasElement) old.replaceWith(child);
    else if (old instanceof HTMLElement && child instanceof HTMLElement) patch(old, child);
    else if (old.nodeValue !== child.nodeValue) old.nodeValue = child.nodeValue;
  });
}

/** @type {(shown: HTMLElement, wanted: HTMLElement) => void} */
function patch(shown, wanted) {
  for (const name of new Set([...shown.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (value === null) shown.removeAttribute(name);
    else if (value !== shown.getAttribute(name)) shown.setAttribute(name, value);
  }
  Object.assign(shown, { onclick: wanted.onclick, onkeydown: wanted.onkeydown });
  patchChildren(shown, wanted);
}

/**
 * A double click counts once, since the first click may have turned the button into its opposite.
 * @type {(className: string, action: () => void, ...children: Child[]) => HTMLButtonElement}
 */
export function button(className, action, ...children) {
  const made = element("button", className, ...children);
  made.onclick = (event) => event.detail > 1 || action();
  return made;
}

/** @type {(rows: [string, Child][]) => HTMLElement} */
export function facts(rows) {
  return element("dl", "facts", ...rows.flatMap(([name, value]) => [value && element("dt", "", name), value && element("dd", "", value)]));
}

/**
 * Moves the focus among some elements by the step that a key stands for, and returns the one that gets it.
 * @type {(event: KeyboardEvent, among: HTMLElement[], steps: Record<string, number>) => HTMLElement | undefined}
 */
export function stepFocus(event, among, steps) {
  if (!(event.key in steps) || event.altKey) return undefined;
  event.preventDefault();
  const next = among[among.findIndex((each) => each === event.target) + steps[event.key]];
  next?.focus();
  return next;
}

/** @param {Date} time */
export const clock = (time) => time.toLocaleTimeString("en-GB");

/** @param {Date} time */
export const dated = (time) => `${time.toLocaleDateString("en-CA")} ${clock(time)}`;

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Clears a canvas and gives it one unit per CSS pixel.
 * @type {(canvas: HTMLCanvasElement, width: number, height: number) => CanvasRenderingContext2D}
 */
export function blankCanvas(canvas, width, height) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}
