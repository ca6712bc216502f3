// The drawing area: it owns the viewport, and turns pointer input into zooms and selections.

import { blankCanvas, byId } from "./dom.js";
import { clamp, margin, measure, nodeAt } from "./geometry.js";
import { layOut } from "./layout.js";
import { paintFabric, paintMarks } from "./paint.js";

/** @import {Graph, Link} from "./api.js" */
/** @import {Marks, Scene} from "./paint.js" */

export class Stage {
  #fabric = /** @type {HTMLCanvasElement} */ (byId("fabric"));
  #overlay = /** @type {HTMLCanvasElement} */ (byId("overlay"));
  #view = { width: 0, height: 0, zoom: 1, left: 0 };
  /** @type {Scene} */
  #scene;
  /** @type {Marks} */
  #marks = { pointed: -1, selected: -1, path: [] };
  /** @type {Map<string, number>} */
  #indexByGUID = new Map();
  /** @type {Map<number, {x: number, y: number}>} where each finger, or the mouse, is down */
  #pointers = new Map();
  #dragged = false;
  #frame = 0;
  #stale = true;

  /** @param {(guid: string | undefined) => void} onPick */
  constructor(onPick) {
    const graph = { nodes: [], links: [] };
    this.#scene = { graph, layout: layOut(graph), boxes: [], width: 0, severities: new Map(), byLoad: false };
    new ResizeObserver(() => this.#redraw(true)).observe(byId("stage"));
    this.#overlay.addEventListener("wheel", (event) => this.#scroll(event), { passive: false });
    this.#overlay.onpointerdown = (event) => {
      this.#dragged = this.#pointers.size > 0;
      this.#pointers.set(event.pointerId, { x: event.offsetX, y: event.offsetY });
      this.#overlay.setPointerCapture(event.pointerId);
    };
    this.#overlay.onpointermove = (event) => (this.#pointers.has(event.pointerId) ? this.#drag(event) : this.#point(event.offsetX, event.offsetY));
    this.#overlay.onpointerleave = () => this.#point(-99, -99);
    this.#overlay.onpointerup = this.#overlay.onpointercancel = (event) => this.#pointers.delete(event.pointerId);
    this.#overlay.onclick = (event) => this.#dragged || onPick(this.#nodes[nodeAt(this.#scene.boxes, event.offsetX, event.offsetY)]?.guid);
  }

  get #nodes() {
    return this.#scene.graph.nodes;
  }

  /** @type {(graph: Graph, severities: Map<string, string>) => void} */
  show(graph, severities) {
    Object.assign(this.#scene, { graph, severities, layout: layOut(graph) });
    this.#indexByGUID = new Map(graph.nodes.map((node, i) => [node.guid, i]));
    this.#redraw(true);
  }

  /** @param {boolean} byLoad */
  colourBy(byLoad) {
    this.#scene.byLoad = byLoad;
    this.#redraw(true);
  }

  /** @type {(guid: string | undefined, port: number | undefined, hops: Link[]) => void} */
  mark(guid, port, hops) {
    const index = (/** @type {string | undefined} */ guid) => this.#indexByGUID.get(guid ?? "") ?? -1;
    this.#marks.selected = index(guid);
    this.#marks.port = port;
    this.#marks.path = hops.map(({ from, to }) => [index(from.node_guid), from.port ?? 0, index(to.node_guid), to.port ?? 0, 0, 0]);
    this.#redraw(false);
  }

  /**
   * Brings a node into view, close enough to tell it from its neighbours.
   * @param {string} guid
   */
  reveal(guid) {
    const { x, home } = this.#scene.layout;
    const node = this.#indexByGUID.get(guid) ?? -1;
    const at = x[home[node] >= 0 ? home[node] : node];
    if (at === undefined) return;
    const zoom = Math.max(this.#view.zoom, this.#zoomForPitch(12));
    this.#look(zoom, at - 0.5 / zoom);
  }

  fit() {
    this.#look(1, 0);
  }

  /** @param {number} pixels from one switch to the next in the longest row */
  #zoomForPitch(pixels) {
    return Math.max(1, ...this.#scene.layout.rows.map((row) => (row.length * pixels) / this.#view.width));
  }

  get #span() {
    return (this.#view.width - 2 * margin) * this.#view.zoom;
  }

  /** @type {(zoom: number, left: number) => void} */
  #look(zoom, left) {
    Object.assign(this.#view, { zoom, left: clamp(0, left, 1 - 1 / zoom) });
    this.#redraw(true);
  }

  /** @param {WheelEvent} event */
  #scroll(event) {
    event.preventDefault();
    this.#move(Math.exp(-event.deltaY / 400), event.offsetX, event.offsetX - event.deltaX);
  }

  /**
   * Zooms by a factor, and brings what is at one pixel to another.
   * @type {(factor: number, from: number, to: number) => void}
   */
  #move(factor, from, to) {
    const { zoom, left } = this.#view;
    const next = clamp(1, zoom * factor, this.#zoomForPitch(170));
    this.#look(next, left + (from - margin - ((to - margin) * zoom) / next) / this.#span);
  }

  /**
   * One pointer pans, and two pinch.
   * @param {PointerEvent} event
   */
  #drag({ pointerId, offsetX: x, offsetY: y }) {
    const was = this.#pointers.get(pointerId) ?? { x, y };
    if (!this.#dragged && Math.abs(x - was.x) < 4) return;
    const other = [...this.#pointers.values()].find((each) => each !== was);
    const apart = (/** @type {{x: number, y: number}} */ at) => (other ? Math.max(1, Math.hypot(at.x - other.x, at.y - other.y)) : 1);
    this.#move(apart({ x, y }) / apart(was), (was.x + (other ?? was).x) / 2, (x + (other?.x ?? x)) / 2);
    this.#pointers.set(pointerId, { x, y });
    this.#dragged = true;
  }

  /** @type {(x: number, y: number) => void} */
  #point(x, y) {
    const node = nodeAt(this.#scene.boxes, x, y);
    const tip = byId("tip");
    tip.hidden = node < 0;
    tip.textContent = this.#nodes[node]?.name ?? "";
    tip.style.left = `${clamp(0, x + 12, this.#view.width - tip.offsetWidth)}px`;
    tip.style.top = `${Math.max(0, y - 36)}px`;
    this.#overlay.style.cursor = node < 0 ? "grab" : "pointer";
    if (node === this.#marks.pointed) return;
    this.#marks.pointed = node;
    this.#redraw(false);
  }

  #summary() {
    const { layout, boxes } = this.#scene;
    const shape = layout.isGrid ? `as a grid of ${layout.rows.length} rows` : "by level";
    return `The fabric, drawn ${shape}: ${boxes.filter(Boolean).length} nodes, at ${Math.round(this.#view.zoom * 100)}%`;
  }

  /** @param {boolean} everything or only the marks */
  #redraw(everything) {
    this.#stale ||= everything;
    this.#frame ||= requestAnimationFrame(() => {
      const { clientWidth: width, clientHeight: height } = this.#fabric;
      if (this.#stale) {
        Object.assign(this.#view, { width, height });
        Object.assign(this.#scene, { width, boxes: measure(this.#scene.layout, this.#view) });
        paintFabric(blankCanvas(this.#fabric, width, height), this.#scene);
        this.#fabric.ariaLabel = this.#summary();
      }
      paintMarks(blankCanvas(this.#overlay, width, height), this.#scene, this.#marks);
      [this.#frame, this.#stale] = [0, false];
    });
  }
}
