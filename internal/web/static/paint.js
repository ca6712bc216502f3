// Draws the fabric, and on a second canvas what is selected, so pointing redraws little.

import { LinkState, placeKey } from "./api.js";
import { clamp, letterWidth, lineHeight, margin, narrowest, traceCable, traceGridCable } from "./geometry.js";

/** @import {Graph, GraphLink, GraphNode} from "./api.js" */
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

// More healthy cables than this between two levels would be a solid block, and slow to draw.
const cableBudget = 1500;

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
    return (from.x > 0 && from.x < width) || (to.x > 0 && to.x < width);
  });
  paintThreads(pen, scene, trunks);
  if (!scene.byLoad) {
    for (const link of trunks.filter((link) => trouble(scene, link)).slice(0, cableBudget)) paintCable(pen, scene, link, 1.5);
  }
  paintNodes(pen, scene);
  if (!scene.layout.isGrid) paintRowTitles(pen, scene);
}

/** @type {(pen: CanvasRenderingContext2D, scene: Scene, trunks: GraphLink[]) => void} */
function paintThreads(pen, scene, trunks) {
  const { nodes } = scene.graph;
  /** @type {GraphLink[][]} */
  const bands = [];
  for (const link of trunks) {
    if (link[4] !== LinkState.down) (bands[Math.min(nodes[link[0]].level, nodes[link[2]].level)] ??= []).push(link);
  }
  // An order that looks random and never changes, so that the cables kept are spread evenly.
  const shuffled = (/** @type {GraphLink} */ [a, aPort]) => Math.imul(a * 257 + aPort, 0x9e3779b1) >>> 8;
  const weight = (/** @type {GraphLink} */ link) => (scene.byLoad ? link[5] * 2 ** 24 : 0) + shuffled(link);
  pen.lineWidth = 1;
  for (const band of bands.filter(Boolean)) {
    const threads = band.sort((a, b) => weight(a) - weight(b)).slice(-cableBudget);
    const faint = Math.min(0.5, (scene.layout.isGrid ? 10 : 4.5) / Math.sqrt(threads.length));
    for (const link of threads) {
      pen.strokeStyle = scene.byLoad ? heatOf(link[5]) : threadColour;
      pen.globalAlpha = scene.byLoad ? clamp(faint * 1.5, (link[5] / 100) ** 2, 0.9) : faint;
      pen.stroke(cablePath(scene, link));
    }
  }
  pen.globalAlpha = 1;
}

/** @type {(scene: Scene, link: GraphLink) => Path2D} */
function cablePath({ boxes, layout: { isGrid, home } }, [a, , b]) {
  const path = new Path2D();
  const trace = isGrid && home[a] < 0 && home[b] < 0 ? traceGridCable : traceCable;
  if (boxes[a] && boxes[b]) trace(path, boxes[a], boxes[b]);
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
  return nodes.map((node) => {
    if (node.absent) return tones.critical;
    if (node.drained) return tones.drained;
    return tones[scene.severities.get(node.guid) ?? ""] ?? (node.switch ? tones.fine : hostColour);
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
      pen.fillStyle = colours[i] === heat[0] ? textColour : pageColour;
      paintName(pen, scene.graph.nodes[i], box);
    });
  }
}

/** @type {(pen: CanvasRenderingContext2D, node: GraphNode, box: Box) => void} */
function paintName(pen, { name, short }, { x, y, width, height }) {
  const upright = height > lineHeight;
  const [along, across] = upright ? [height, width] : [width, height];
  const [whole, letters] = [short ?? name, Math.floor(along / letterWidth)];
  if (across < narrowest || letters < Math.min(whole.length, 5)) return;
  pen.save();
  pen.translate(x, y);
  pen.rotate(upright ? -Math.PI / 2 : 0);
  // Names that share a row tend to differ at the end.
  pen.fillText(whole.length > letters ? `…${whole.slice(1 - letters)}` : whole, 0, 0.5, along - 4);
  pen.restore();
}

/** @type {(pen: CanvasRenderingContext2D, scene: Scene) => void} */
function paintRowTitles(pen, { layout: { rows }, boxes }) {
  Object.assign(pen, { font, textAlign: "left", textBaseline: "middle" });
  rows.forEach((row, level) => {
    const role = rows.length === 1 ? "Switches" : (["Leaf", "Spine", "Core"][level] ?? `Level ${level + 1}`);
    const title = `${role} · ${row.length.toLocaleString("en")}`;
    const first = boxes[row[0]];
    const y = first ? first.y - first.height / 2 - 13 : 0;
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
  const { home, isGrid } = scene.layout;
  /** @type {number[]} */
  const neighbours = [];
  for (const node of new Set([pointed, selected])) {
    for (const link of scene.graph.links) {
      const [a, aPort, b, bPort] = link;
      if (a !== node && b !== node) continue;
      const chosen = node === selected && port === (a === node ? aPort : bPort);
      // A host's block already shows where it is cabled.
      if (!chosen && (home[a] === node || home[b] === node)) continue;
      // A grid's cables cross too many others to be followed by eye.
      if (isGrid) neighbours.push(a, b);
      pen.globalAlpha = chosen || isGrid ? 1 : 0.55;
      paintCable(pen, scene, link, chosen ? 2.5 : isGrid ? 1.8 : 1);
    }
  }
  // A job has too many cables for each to glow.
  const few = path.length <= 32;
  Object.assign(pen, { globalAlpha: few ? 1 : Math.min(0.8, 12 / Math.sqrt(path.length)), shadowColor: threadColour, shadowBlur: few ? 10 : 0 });
  for (const link of path) paintCable(pen, scene, link, few ? 2.2 : 1, "#ffffff");
  Object.assign(pen, { globalAlpha: 1, strokeStyle: "#ffffff", lineWidth: 1.5, shadowBlur: 0 });
  for (const node of new Set([pointed, selected, ...neighbours, ...path.flatMap(([a, , b]) => [a, b])])) {
    const box = scene.boxes[node];
    if (!box) continue;
    pen.clearRect(box.x - box.width / 2, box.y - box.height / 2, box.width, box.height);
    pen.beginPath();
    pen.roundRect(box.x - box.width / 2 - 2, box.y - box.height / 2 - 2, box.width + 4, box.height + 4, 4);
    pen.stroke();
  }
}
