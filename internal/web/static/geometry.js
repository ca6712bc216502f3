// Turns a layout into pixels. Only the horizontal axis zooms, so every level stays in view.

/** @import {Layout} from "./layout.js" */

/**
 * @typedef {{x: number, y: number, width: number, height: number}} Box centred on x and y
 * @typedef {{width: number, height: number, zoom: number, left: number}} Viewport left is in fabric widths
 */

export const margin = 18;
/** About how wide a character of a name is. */
export const letterWidth = 6;
/** The height of a switch whose name runs across it, and the least width of one whose name runs up it. */
export const [lineHeight, narrowest] = [16, 10];
const largestCell = 13;

/** @type {(low: number, value: number, high: number) => number} */
export const clamp = (low, value, high) => Math.max(low, Math.min(value, high));

/**
 * Gives every drawn node its box.
 * @type {(layout: Layout, view: Viewport) => (Box | undefined)[]}
 */
export function measure({ rows, isGrid, longestName, x, hosts }, view) {
  /** @type {(Box | undefined)[]} */
  const boxes = new Array(x.length);
  const span = (view.width - 2 * margin) * view.zoom;
  const mostHosts = (/** @type {number[]} */ row) => Math.max(1, ...row.map((i) => hosts[i].length));
  const share = view.height / (rows.length + 0.5);
  // A grid's last row may be short, and is spaced like the others.
  const sizes = rows.map((row) => switchSize(isGrid ? rows[rows.length - 1] : row, x, span, longestName, share * (isGrid ? 0.55 : 0.5)));
  const hostBand = Math.min(isGrid ? share * 0.2 : view.height * 0.24, mostHosts(rows[0] ?? []) * largestCell);
  const top = 36 + (sizes.at(-1)?.height ?? 0) / 2;
  const bottom = view.height - hostBand - 22 - (sizes.at(0)?.height ?? 0) / 2;
  rows.forEach((row, level) => {
    const y = rows.length > 1 ? bottom - (level * (bottom - top)) / (rows.length - 1) : bottom;
    const { room, width, height } = sizes[level];
    const grid = hostGrid(mostHosts(row), room, level === 0 || isGrid ? hostBand : 26);
    for (const i of row) {
      const box = { x: margin + (x[i] - view.left) * span, y, width, height };
      boxes[i] = box;
      const columns = Math.min(grid.columns, hosts[i].length);
      hosts[i].forEach((host, slot) => {
        boxes[host] = {
          x: box.x + ((slot % columns) - (columns - 1) / 2) * grid.across,
          y: y + height / 2 + (isGrid ? 2 : 8) + (Math.floor(slot / columns) + 0.5) * grid.down,
          width: Math.max(1, grid.across * (columns > 1 ? 0.78 : 1)),
          height: Math.max(1, grid.down * 0.76),
        };
      });
    }
  });
  return boxes;
}

/**
 * A narrow switch stands upright where that shows more of its name. Its hosts have all of its room.
 * @type {(row: number[], x: Float64Array, span: number, letters: number, tallest: number) => {room: number, width: number, height: number}}
 */
function switchSize(row, x, span, letters, tallest) {
  const pitch = row.length > 1 ? span * Math.min(...row.slice(1).map((i, rank) => x[i] - x[row[rank]])) : span;
  const width = clamp(1, pitch * 0.78, 112);
  const upright = Math.min(letters * letterWidth + 8, tallest, 112);
  const stands = width >= narrowest && width < 10 * letterWidth && upright > Math.max(width + letterWidth, lineHeight);
  return { room: width, width: stands ? Math.min(width, 22) : width, height: stands ? upright : Math.min(lineHeight, tallest) };
}

/** @type {(count: number, width: number, height: number) => {columns: number, across: number, down: number}} */
function hostGrid(count, width, height) {
  const columns = clamp(1, Math.floor(width / 11), count);
  return {
    columns,
    across: Math.min(width / columns, largestCell),
    down: Math.min(height / Math.ceil(count / columns), largestCell),
  };
}

/**
 * The node at a point, or the nearest within a few pixels; otherwise -1.
 * @type {(boxes: (Box | undefined)[], x: number, y: number) => number}
 */
export function nodeAt(boxes, x, y) {
  let [found, nearest] = [-1, 6];
  boxes.forEach((box, i) => {
    if (!box) return;
    const distance = Math.max(Math.abs(x - box.x) - box.width / 2, Math.abs(y - box.y) - box.height / 2);
    if (distance < nearest) [found, nearest] = [i, distance];
  });
  return found;
}

/**
 * Adds a cable of a grid to a path. It bows with its length, to pass the switches between its ends.
 * @type {(path: Path2D, a: Box, b: Box) => void}
 */
export function traceGridCable(path, a, b) {
  const [from, to] = a.x + a.y <= b.x + b.y ? [a, b] : [b, a];
  const [across, down] = [to.x - from.x, to.y - from.y];
  const bow = Math.min(0.2, 80 / Math.hypot(across, down));
  path.moveTo(from.x, from.y);
  path.quadraticCurveTo((a.x + b.x) / 2 + down * bow * 1.5, (a.y + b.y) / 2 - across * bow * 0.75, to.x, to.y);
}

/**
 * Adds a cable to a path: a curve between levels, or an arch within one.
 * @type {(path: Path2D, a: Box, b: Box) => void}
 */
export function traceCable(path, a, b) {
  const [upper, lower] = a.y <= b.y ? [a, b] : [b, a];
  const end = lower.y - lower.height / 2;
  if (upper.y === lower.y) {
    const peak = end - Math.min(end * 1.2, 24 + Math.abs(a.x - b.x) * 0.55);
    path.moveTo(upper.x, end);
    path.bezierCurveTo(upper.x, peak, lower.x, peak, lower.x, end);
    return;
  }
  const start = upper.y + upper.height / 2;
  const bend = (end - start) * 0.42;
  path.moveTo(upper.x, start);
  path.bezierCurveTo(upper.x, start + bend, lower.x, end - bend, lower.x, end);
}
