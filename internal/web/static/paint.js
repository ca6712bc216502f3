// Draws the fabric, and on a second canvas what is selected, so pointing redraws little.

import { LinkState, placeKey } from "./api.js";
import { clamp, margin, traceCable } from "./geometry.js";

/** @import {Graph, GraphLink} from "./api.js" */
/** @import {Box} from "./geometry.js" */
/** @import {Layout} from "./layout.js" */

/**
 * @typedef {object} Scene
 * @property {Graph} graph
 * @property {Layout} layout
 * @property {(Box | undefined)[]} boxes
 * @property {number} width
 * @property {Map<string, string>} severities the worst finding at each node and port, by placeKey
 * @property {boolean} byLoad
 */

/** @type {Record<string, string>} */
export const tones = { fine: "#3ddbb0", drained: "#b08cff", warning: "#ffb84d", critical: "#ff5d6c" };
export const heat = ["#2b4a78", "#2f86d6", "#3ddbb0", "#e3e05a", "#ff9d42", "#ff5d6c"];
const [threadColour, hostColour, textColour, pageColour] = ["#5fa8ff", "#23806e", "#dfe7f2", "#0b1018"];
const font = "11px Inter, system-ui, sans-serif";

// Past this many, cables that would cover the same pixels are drawn as one.
const cableBudget = 2500;

/** @param {number} percent */
const heatOf = (percent) => heat[percent < 1 ? 0 : Math.min(heat.length - 1, 1 + Math.floor(percent / 20))];

/**
 * The tone of a cable that is not simply healthy.
 * @type {(scene: Scene, link: GraphLink) => string | undefined}
 */
function trouble({ graph: { nodes }, severities }, [a, aPort, b, bPort, state]) {
  if (state === LinkState.down) return tones.critical;
  if (state === LinkState.drained) return tones.drained;
  if (state === LinkState.flapping) return tones.warning;
  if (!severities.has(nodes[a].guid) && !severities.has(nodes[b].guid)) return undefined;
  return tones[severities.get(placeKey(nodes[a].guid, aPort)) ?? severities.get(placeKey(nodes[b].guid, bPort)) ?? ""];
}

/** @type {(pen: CanvasRenderingContext2D, scene: Scene) => void} */
export function paintFabric(pen, scene) {
  const { graph, boxes, width } = scene;
  const trunks = graph.links.filter(([a, , b]) => {
    const [from, to] = [boxes[a], boxes[b]];
    if (!from || !to || scene.layout.home[a] >= 0 || scene.layout.home[b] >= 0) return false;
    return Math.max(from.x, to.x) > 0 && Math.min(from.x, to.x) < width;
  });
  paintThreads(pen, scene, trunks);
  if (!scene.byLoad) {
    for (const link of trunks.filter((link) => trouble(scene, link)).slice(0, cableBudget)) paintCable(pen, scene, link, 1.5);
  }
  paintNodes(pen, scene);
  paintRowTitles(pen, scene);
}

/** @type {(pen: CanvasRenderingContext2D, scene: Scene, trunks: GraphLink[]) => void} */
function paintThreads(pen, scene, trunks) {
  const live = trunks.filter((link) => link[4] !== LinkState.down);
  let threads = live;
  for (let grain = 4; threads.length > cableBudget && grain < scene.width; grain *= 2) threads = bundle(scene, live, grain);
  const faint = clamp(0.05, 5 / Math.sqrt(threads.length), 0.5);
  if (scene.byLoad) threads = threads.toSorted((a, b) => a[5] - b[5]);
  pen.lineWidth = 1;
  for (const link of threads) {
    pen.strokeStyle = scene.byLoad ? heatOf(link[5]) : threadColour;
    pen.globalAlpha = scene.byLoad ? clamp(faint * 1.5, (link[5] / 100) ** 2, 0.9) : faint;
    pen.stroke(cablePath(scene, link));
  }
  pen.globalAlpha = 1;
}

/**
 * Keeps the busiest of the cables whose ends fall into the same stretches of grain pixels.
 * @type {(scene: Scene, links: GraphLink[], grain: number) => GraphLink[]}
 */
function bundle({ boxes, width }, links, grain) {
  /** @type {Map<number, GraphLink>} */
  const kept = new Map();
  const stretch = (/** @type {number} */ node) => {
    const { x, y } = /** @type {Box} */ (boxes[node]);
    return Math.round(y) * 16384 + Math.round((clamp(-width, x, 2 * width) + width) / grain);
  };
  for (const link of links) {
    const key = stretch(link[0]) * 2 ** 26 + stretch(link[2]);
    if (link[5] > (kept.get(key)?.[5] ?? -1)) kept.set(key, link);
  }
  return [...kept.values()];
}

/** @type {(scene: Scene, link: GraphLink) => Path2D} */
function cablePath({ boxes }, [a, , b]) {
  const path = new Path2D();
  if (boxes[a] && boxes[b]) traceCable(path, boxes[a], boxes[b]);
  return path;
}

/** @type {(pen: CanvasRenderingContext2D, scene: Scene, link: GraphLink, width: number, colour?: string) => void} */
function paintCable(pen, scene, link, width, colour) {
  pen.strokeStyle = colour ?? (scene.byLoad ? heatOf(link[5]) : (trouble(scene, link) ?? threadColour));
  pen.lineWidth = width;
  pen.setLineDash(link[4] === LinkState.down ? [5, 4] : []);
  pen.stroke(cablePath(scene, link));
  pen.setLineDash([]);
}

/** @type {(scene: Scene) => string[]} */
function nodeColours(scene) {
  const { nodes, links } = scene.graph;
  if (scene.byLoad) {
    const busiest = new Uint8Array(nodes.length);
    for (const [a, , b, , , load] of links) [busiest[a], busiest[b]] = [Math.max(busiest[a], load), Math.max(busiest[b], load)];
    return Array.from(busiest, heatOf);
  }
  const inService = new Uint8Array(nodes.length);
  for (const [a, , b, , state] of links) {
    if (state !== LinkState.drained && nodes[a].switch === nodes[b].switch) inService[a] = inService[b] = 1;
    else if (state === LinkState.drained) [inService[a], inService[b]] = [inService[a] || 2, inService[b] || 2];
  }
  return nodes.map((node, i) => {
    if (node.absent) return tones.critical;
    const found = tones[scene.severities.get(node.guid) ?? ""];
    return found ?? (inService[i] === 2 ? tones.drained : node.switch ? tones.fine : hostColour);
  });
}

/** @type {(pen: CanvasRenderingContext2D, scene: Scene) => void} */
function paintNodes(pen, scene) {
  const colours = nodeColours(scene);
  const alarming = (/** @type {string} */ colour) => !scene.byLoad && colour !== tones.fine && colour !== hostColour;
  Object.assign(pen, { font, textAlign: "center", textBaseline: "middle" });
  // What is wrong is drawn last and never thinner than a few pixels, to show among thousands.
  for (const alarms of [false, true]) {
    scene.boxes.forEach((box, i) => {
      if (!box || box.x < -box.width || box.x > scene.width + box.width || alarming(colours[i]) !== alarms) return;
      const width = alarms ? Math.max(box.width, 4) : box.width;
      pen.fillStyle = colours[i];
      if (width < 6) return pen.fillRect(box.x - width / 2, box.y - box.height / 2, width, box.height);
      pen.beginPath();
      pen.roundRect(box.x - width / 2, box.y - box.height / 2, width, box.height, scene.graph.nodes[i].switch ? 3 : 2);
      pen.fill();
      if (width < 44) return;
      pen.fillStyle = colours[i] === heat[0] ? textColour : pageColour;
      pen.fillText(shorten(scene.graph.nodes[i].name, Math.floor(width / 6)), box.x, box.y + 0.5, width - 6);
    });
  }
}

/**
 * Names that share a row tend to differ at the end.
 * @type {(name: string, length: number) => string}
 */
const shorten = (name, length) => (name.length > length ? `…${name.slice(1 - length)}` : name);

/** @type {(pen: CanvasRenderingContext2D, scene: Scene) => void} */
function paintRowTitles(pen, { layout: { rows }, boxes }) {
  Object.assign(pen, { font, textAlign: "left", textBaseline: "middle" });
  rows.forEach((row, level) => {
    const role = rows.length === 1 ? "Switches" : (["Leaf", "Spine", "Core"][level] ?? `Level ${level + 1}`);
    const title = `${role} · ${row.length.toLocaleString("en")}`;
    const y = (boxes[row[0]]?.y ?? 0) - 21;
    pen.fillStyle = `${pageColour}d0`;
    pen.fillRect(margin - 4, y - 8, pen.measureText(title).width + 8, 16);
    pen.fillStyle = "#8b9bb2";
    pen.fillText(title, margin, y);
  });
}

/**
 * @typedef {object} Marks
 * @property {number} pointed the node under the pointer, or -1
 * @property {number} selected a node, or -1
 * @property {number} [port] of the selected node
 * @property {GraphLink[]} path
 */

/** @type {(pen: CanvasRenderingContext2D, scene: Scene, marks: Marks) => void} */
export function paintMarks(pen, scene, { pointed, selected, port, path }) {
  const { home } = scene.layout;
  for (const node of new Set([pointed, selected])) {
    for (const link of scene.graph.links) {
      const [a, aPort, b, bPort] = link;
      if (a !== node && b !== node) continue;
      const chosen = node === selected && port === (a === node ? aPort : bPort);
      // A host's block already shows where it is cabled.
      if (!chosen && (home[a] === node || home[b] === node)) continue;
      pen.globalAlpha = chosen ? 1 : 0.55;
      paintCable(pen, scene, link, chosen ? 2.5 : 1);
    }
  }
  Object.assign(pen, { globalAlpha: 1, shadowColor: threadColour, shadowBlur: 10 });
  for (const link of path) paintCable(pen, scene, link, 2.2, "#ffffff");
  Object.assign(pen, { strokeStyle: "#ffffff", lineWidth: 1.5, shadowBlur: 0 });
  for (const node of new Set([pointed, selected, ...path.flatMap(([a, , b]) => [a, b])])) {
    const box = scene.boxes[node];
    if (!box) continue;
    pen.beginPath();
    pen.roundRect(box.x - box.width / 2 - 2, box.y - box.height / 2 - 2, box.width + 4, box.height + 4, 4);
    pen.stroke();
  }
}
