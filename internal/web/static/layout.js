// Places nodes: switches in one row per level, or in a grid where the fabric has no
// levels, and hosts in a block under their switch.

/** @import {Graph} from "./api.js" */

/**
 * @typedef {object} Layout
 * @property {number[][]} rows the switches of each level from left to right, leaves first
 * @property {boolean} isGrid the rows are those of a grid, and not levels
 * @property {number} longestName of a switch, in characters
 * @property {Float64Array} x each switch's place across the fabric, from 0 to 1
 * @property {Int32Array} home the switch under which a host is drawn, or -1
 * @property {number[][]} hosts each switch's hosts, by port
 */

/** @typedef {[number, number]} Pair */

const byName = new Intl.Collator("en", { numeric: true }).compare;

/** @type {(graph: Graph) => Layout} */
export function layOut({ nodes, links }) {
  const home = new Int32Array(nodes.length).fill(-1);
  const hosts = nodes.map(() => /** @type {number[]} */ ([]));
  const below = nodes.map(() => /** @type {number[]} */ ([]));
  /** @type {Pair[]} */
  const trunks = [];
  const homePort = new Uint8Array(nodes.length);
  for (const [a, aPort, b, bPort] of links) {
    const [upper, port, lower] = nodes[a].level >= nodes[b].level ? [a, aPort, b] : [b, bPort, a];
    if (nodes[lower].switch) {
      trunks.push([upper, lower]);
      if (nodes[upper].level > nodes[lower].level) below[upper].push(lower);
    } else if (nodes[upper].switch && home[lower] < 0 && !nodes[lower].aggregator) {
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
    if (node.switch || (home[i] < 0 && !node.absent && !node.aggregator)) (levels[Math.max(node.level, 1)] ??= []).push(i);
  });
  const inNameOrder = (/** @type {number[]} */ row) => row.toSorted((a, b) => byName(nodes[a].name, nodes[b].name) || byName(nodes[a].guid, nodes[b].guid));
  const x = new Float64Array(nodes.length);
  const longestName = Math.max(1, ...levels.flat().map((i) => (nodes[i].short ?? nodes[i].name).length));

  const betweenLeaves = trunks.filter(([upper]) => nodes[upper].level <= 1).length;
  const isGrid = levels.flat().length > 3 && 2 * betweenLeaves > trunks.length;
  const rows = isGrid ? gridOf(inNameOrder(levels.flat()), trunks) : levels.filter(Boolean).map(inNameOrder);
  const pod = isGrid ? undefined : findPods(rows, below, nodes.length);
  for (const row of rows) {
    if (pod) {
      const centre = podCentres(row, pod, below, x);
      row.sort((a, b) => centre(a) - centre(b));
      spread(row, pod, x);
    } else {
      row.forEach((i, column) => (x[i] = (column + 0.5) / rows[rows.length - 1].length));
    }
  }
  return { rows, isGrid, longestName, x, home, hosts };
}

/**
 * Breaks switches into rows, the lowest first, of the length at which the fewest cables run askew.
 * Names and GUIDs tend to count along a torus, so that length is one of its dimensions, or a plane.
 * @type {(switches: number[], trunks: Pair[]) => number[][]}
 */
function gridOf(switches, trunks) {
  const rank = new Map(switches.map((i, at) => [i, at]));
  const pairs = trunks.map((ends) => ends.map((i) => rank.get(i) ?? 0));
  const askew = (/** @type {number} */ length) => pairs.filter(([a, b]) => (a - b) % length !== 0 && Math.floor(a / length) !== Math.floor(b / length)).length;
  const square = Math.ceil(Math.sqrt(switches.length));
  const lengths = Array.from({ length: Math.min(2 * square, Math.ceil(switches.length / 2) - square + 1) }, (_, more) => square + more);
  const costs = lengths.map(askew);
  const length = lengths[costs.indexOf(Math.min(...costs))] ?? square;
  return Array.from({ length: Math.ceil(switches.length / length) }, (_, row) => switches.slice(row * length, (row + 1) * length)).reverse();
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
