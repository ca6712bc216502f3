// The panel for the selected node and port.

import { placeKey } from "./api.js";
import { blankCanvas, button, element, facts } from "./dom.js";
import { placeLink } from "./panels.js";

/** @import {Counters, Load, NodeDetail, Port} from "./api.js" */
/** @import {Child} from "./dom.js" */

/**
 * @typedef {object} Actions
 * @property {(guid?: string, port?: number) => void} select
 * @property {(end: "from" | "to", guid: string) => void} choosePathEnd
 * @property {(place: string, drained: boolean) => void} drain
 * @property {(guid: string, port: number, plugged: boolean) => void} [plug] on the simulator only
 */

const [sentColour, receivedColour] = ["#5fa8ff", "#3ddbb0"];
const trafficCounters = /(Data|Pkts|Wait)$/;

/** @type {(detail: NodeDetail, chosen: number | undefined, severities: Map<string, string>, actions: Actions) => Child[]} */
export function nodePanel({ node, ports, counters }, chosen, severities, actions) {
  const isSwitch = node.type === "switch";
  const port = ports.find((port) => port.port === chosen) ?? (isSwitch ? undefined : ports[0]);
  const portButton = (/** @type {Port} */ each) => {
    const made = button(portTone(each, severities), () => actions.select(node.guid, each.port), String(each.port));
    made.ariaPressed = String(each === port);
    made.title = each.peer?.node ?? each.state;
    return made;
  };
  return [
    element("div", "title", element("h3", "", node.name), button("link", () => actions.select(), "Close")),
    element("p", "muted", [node.absent ? `${node.type}, unreachable` : node.type, node.guid, node.lid && `LID ${node.lid}`].filter(Boolean).join(" · ")),
    element(
      "div",
      "row",
      button("path-from", () => actions.choosePathEnd("from", node.guid), "Path from here"),
      button("path-to", () => actions.choosePathEnd("to", node.guid), "Path to here"),
      isSwitch && button("", () => actions.drain(node.guid, !node.drained), node.drained ? "Undrain" : "Drain"),
    ),
    ports.length > 1 && element("div", "ports", ...ports.map(portButton)),
    ...(port ? portPanel(port, counters.find((each) => each.port === port.port), isSwitch, actions) : []),
  ];
}

/** @type {(port: Port, severities: Map<string, string>) => string} */
function portTone(port, severities) {
  if (port.drained) return "drained";
  if (port.last_peer) return "critical";
  return severities.get(placeKey(port.node_guid, port.port)) ?? (port.peer ? "fine" : "");
}

/** @type {(port: Port, counters: Counters | undefined, isSwitch: boolean, actions: Actions) => Child[]} */
function portPanel(port, counters, isSwitch, { select, drain, plug }) {
  const place = placeKey(port.node_guid, port.port);
  const peer = port.peer ?? port.last_peer;
  const state = [port.state, port.drained && "drained", port.flapping && "flapping"].filter(Boolean).join(", ");
  const errors = Object.entries(counters?.totals ?? {}).filter(([name, total]) => total > 0 && !trafficCounters.test(name));
  return [
    element("h2", "", `Port ${port.port} · ${state}`),
    facts([
      [port.peer ? "Cabled to" : "Was cabled to", peer && placeLink(peer, select)],
      ["Link", port.peer && `${port.width} ${port.speed} · ${port.gbps} Gb/s · MTU ${port.mtu}`],
      ["Sent", counters && traffic(counters.xmit_bytes_per_second, counters.totals.PortXmitData * 4, sentColour)],
      ["Received", counters && traffic(counters.rcv_bytes_per_second, counters.totals.PortRcvData * 4, receivedColour)],
      ["Waiting to send", counters && counters.stalled >= 0.01 && `${Math.round(counters.stalled * 100)}% of the time`],
      ...errors.map(([name, total]) => /** @type {[string, Child]} */ ([name, total.toLocaleString("en")])),
    ]),
    counters?.history && counters.history.length > 1 && chart(counters.history),
    element(
      "div",
      "row",
      isSwitch && peer && button("", () => drain(place, !port.drained), port.drained ? "Undrain link" : "Drain link"),
      plug && peer && button("plug", () => plug(port.node_guid, port.port, !port.peer), port.peer ? "Pull cable" : "Plug cable in"),
    ),
  ];
}

/** @type {(value: number, unit: string) => string} */
function scaled(value, unit) {
  const power = Math.min(6, Math.floor(Math.log10(Math.max(value, 1)) / 3));
  return `${Number((value / 1000 ** power).toPrecision(3))} ${["", "k", "M", "G", "T", "P", "E"][power]}${unit}`;
}

/** @type {(bytesPerSecond: number, bytes: number, colour: string) => HTMLElement} */
function traffic(bytesPerSecond, bytes, colour) {
  const rate = element("span", "", scaled(bytesPerSecond * 8, "b/s"));
  rate.style.color = colour;
  return element("span", "", rate, ` · ${scaled(bytes, "B")} in all`);
}

/** @param {Load[]} history */
function chart(history) {
  const [width, height] = [354, 64];
  const canvas = element("canvas", "chart");
  const pen = blankCanvas(canvas, width, height);
  const times = history.map((load) => Date.parse(load.time));
  const span = times[times.length - 1] - times[0];
  for (const [way, colour] of /** @type {const} */ ([["rcv", receivedColour], ["xmit", sentColour]])) {
    pen.beginPath();
    history.forEach((load, i) => pen.lineTo(((times[i] - times[0]) / span) * width, height - 3 - load[way] * (height - 22)));
    Object.assign(pen, { strokeStyle: colour, fillStyle: `${colour}22`, lineWidth: 1.5 });
    pen.stroke();
    pen.lineTo(width, height);
    pen.lineTo(0, height);
    pen.fill();
  }
  Object.assign(pen, { fillStyle: "#8b9bb2", font: "10px Inter, system-ui, sans-serif" });
  pen.fillText(`Share of the link, last ${span < 120e3 ? `${Math.round(span / 1e3)} s` : `${Math.round(span / 60e3)} min`}`, 8, 14);
  return canvas;
}
