// Places nodes: switches in one row per level, and hosts in a block under their switch.

/** @import {Graph} from "./api.js" */

/**
 * @typedef {object} Layout
 * @property {number[][]} rows the switches of each level from left to right, leaves first
 * @property {Float64Array} x each switch's place across the fabric, from 0 to 1
 * @property {Int32Array} home the switch under which a host is drawn, or -1
 * @property {number[][]} hosts each switch's hosts, by port
 */

const byName = new Intl.Collator("en", { numeric: true }).compare;

/** @type {(graph: Graph) => Layout} */
export function layOut({ nodes, links }) {
  const home = new Int32Array(nodes.length).fill(-1);
  const hosts = nodes.map(() => /** @type {number[]} */ ([]));
  const below = nodes.map(() => /** @type {number[]} */ ([]));
  const homePort = new Uint8Array(nodes.length);
  for (const [a, aPort, b, bPort] of links) {
    const [upper, port, lower] = nodes[a].level >= nodes[b].level ? [a, aPort, b] : [b, bPort, a];
    if (nodes[lower].switch) {
      if (nodes[upper].level > nodes[lower].level) below[upper].push(lower);
    } else if (nodes[upper].switch && home[lower] < 0) {
      home[lower] = upper;
      homePort[lower] = port;
      hosts[upper].push(lower);
    }
  }
  for (const block of hosts) block.sort((a, b) => homePort[a] - homePort[b]);

  /** @type {number[][]} */
  const levels = [];
  nodes.forEach((node, i) => {
    // Hosts cabled back to back have no switch to sit under, and join the leaves.
    if (node.switch || (home[i] < 0 && !node.absent)) (levels[Math.max(node.level, 1)] ??= []).push(i);
  });
  const rows = levels.filter(Boolean);
  for (const row of rows) row.sort((a, b) => byName(nodes[a].name, nodes[b].name));

  const pod = findPods(rows, below, nodes.length);
  const x = new Float64Array(nodes.length);
  for (const row of rows) {
    const centre = podCentres(row, pod, below, x);
    row.sort((a, b) => centre(a) - centre(b));
    spread(row, pod, x);
  }
  return { rows, x, home, hosts };
}

/**
 * A pod is what the two lowest levels connect. Switches above them share pod -1.
 * @type {(rows: number[][], below: number[][], size: number) => Int32Array}
 */
function findPods(rows, below, size) {
  const parent = Int32Array.from({ length: size }, (_, i) => i);
  /** @type {(i: number) => number} */
  const root = (i) => (parent[i] === i ? i : (parent[i] = root(parent[i])));
  for (const spine of rows[1] ?? []) {
    for (const leaf of below[spine]) parent[root(leaf)] = root(spine);
  }
  const pod = new Int32Array(size).fill(-1);
  for (const i of rows.slice(0, 2).flat()) pod[i] = root(i);
  return pod;
}

/**
 * Orders the pods of a row: above what they connect, or else as their first names do.
 * @type {(row: number[], pod: Int32Array, below: number[][], x: Float64Array) => (i: number) => number}
 */
function podCentres(row, pod, below, x) {
  /** @type {Map<number, number>} */
  const centres = new Map();
  row.forEach((i, rank) => {
    if (!centres.has(pod[i])) centres.set(pod[i], below[i].length ? x[below[i][0]] : rank);
  });
  return (i) => centres.get(pod[i]) ?? 0;
}

/**
 * Spaces a row evenly, with a gap between pods unless most switches stand alone.
 * @type {(row: number[], pod: Int32Array, x: Float64Array) => void}
 */
function spread(row, pod, x) {
  const pods = new Set(row.map((i) => pod[i])).size;
  const gap = pods * 2 <= row.length ? Math.max(0.6, row.length / pods / 9) : 0;
  const width = row.length + gap * (pods - 1);
  let at = 0.5;
  row.forEach((i, rank) => {
    if (rank > 0 && pod[i] !== pod[row[rank - 1]]) at += gap;
    x[i] = at++ / width;
  });
}
