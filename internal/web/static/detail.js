// The panel for the selected node and port.

import { placeKey } from "./api.js";
import { blankCanvas, button, element, facts, stepFocus } from "./dom.js";
import { cableFacts, deviceLine } from "./hardware.js";
import { drainOutcome, findingCard, kindOf, placeLink } from "./panels.js";

/** @import {Counters, Drain, Finding, Load, NodeDetail, Place, Port} from "./api.js" */
/** @import {Child} from "./dom.js" */
/** @import {Select} from "./panels.js" */

/**
 * @typedef {object} Actions
 * @property {Select} select
 * @property {(end: "from" | "to", guid: string) => void} choosePathEnd
 * @property {(place: Place, drained: boolean) => void} drain
 * @property {(place: Place, plugged: boolean) => void} plug
 */

/**
 * @typedef {object} Surroundings
 * @property {Port} [port] the one that is shown
 * @property {Counters} [far] of the port that it is cabled to
 * @property {Finding[]} findings of the whole fabric
 * @property {Drain[]} drains likewise
 * @property {Map<string, string>} severities
 * @property {boolean} simulated
 *
 * @typedef {NodeDetail & Surroundings} Subject
 */

// The classes "sent" and "received" have these colours too.
const [sentColour, receivedColour] = ["#5fa8ff", "#3ddbb0"];
const trafficCounters = /(Data|Pkts|Wait)$/;
const portsInRow = 12;
const findingsShown = 5;

/** @type {(detail: NodeDetail, chosen: number | undefined) => Port | undefined} */
export function shownPort({ node, ports }, chosen) {
  return ports.find((port) => port.port === chosen) ?? (node.type === "switch" ? undefined : (ports.find((port) => port.peer) ?? ports[0]));
}

/** @type {(subject: Subject, actions: Actions) => Child[]} */
export function nodePanel(subject, actions) {
  const { node, ports, port } = subject;
  const whole = { node: node.name, node_guid: node.guid };
  return [
    element("div", "title", element("h3", "", node.name), button("link", () => actions.select(), "Close")),
    element("p", "muted", [kindOf(node), node.position, node.guid, node.lid && `LID ${node.lid}`].filter(Boolean).join(" · ")),
    deviceLine(subject.device),
    element(
      "div",
      "row",
      button("path-from", () => actions.choosePathEnd("from", node.guid), "Path from here"),
      button("path-to", () => actions.choosePathEnd("to", node.guid), "Path to here"),
      node.type === "switch" && button("drain change", () => actions.drain(whole, !node.drained), node.drained ? "Undrain" : "Drain"),
    ),
    drainNote(subject.drains, whole),
    ports.length > 1 && portGrid(subject, actions.select),
    port && element("div", "stack", ...portPanel(port, subject, actions)),
    ownFindings(subject, actions.select),
  ];
}

/** @type {(drains: Drain[], place: Place) => Child} */
function drainNote(drains, { node_guid, port }) {
  const drain = drains.find((each) => each.node_guid === node_guid && each.port === port);
  return drain && element("p", `toned ${drain.routes || drain.warning ? "warning" : "drained"}`, `Drained. ${drainOutcome(drain)}`);
}

/**
 * The grid is one stop for Tab, and the arrows select within it.
 * @type {(subject: Subject, select: Select) => HTMLElement}
 */
function portGrid({ node, ports, port, severities }, select) {
  const buttons = ports.map((each) =>
    Object.assign(button(portTone(each, severities), () => select(node.guid, each.port), String(each.port)), {
      ariaPressed: String(each === port),
      tabIndex: each === (port ?? ports[0]) ? 0 : -1,
      title: each.peer?.node ?? each.state,
    }),
  );
  const grid = element("div", "ports", ...buttons);
  grid.onkeydown = (event) => {
    const shown = /** @type {HTMLElement} */ (event.currentTarget).querySelectorAll("button");
    stepFocus(event, [...shown], { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -portsInRow, ArrowDown: portsInRow })?.click();
  };
  return grid;
}

/** @type {(subject: Subject, select: Select) => Child} */
function ownFindings({ node, port, findings }, select) {
  const isHere = (/** @type {Place | undefined} */ end) => end?.node_guid === node.guid && (!port || !end.port || end.port === port.port);
  const own = findings.filter(({ place, peer }) => isHere(place) || isHere(peer));
  const more = own.length > findingsShown && element("p", "muted", `${own.length - findingsShown} more: select a marked port.`);
  return own.length > 0 && element("div", "stack", ...own.slice(0, findingsShown).map((finding) => findingCard(finding, select)), more);
}

/** @type {(port: Port, severities: Map<string, string>) => string} */
function portTone(port, severities) {
  if (port.drained) return "drained";
  if (port.last_peer) return "critical";
  return severities.get(placeKey(port.node_guid, port.port)) ?? (port.peer ? "fine" : "");
}

/** @type {(guest: import("./api.js").Guest) => HTMLElement} */
function guestLine({ guid, lid, state, pkeys, refused }) {
  const words = refused ? [guid, refused] : [guid, state ?? "alias", lid && `LID ${lid}`, pkeys?.join(" ")];
  return element("div", refused ? "toned warning" : "", words.filter(Boolean).join(" · "));
}

/** @type {(port: Port, subject: Subject, actions: Actions) => Child[]} */
function portPanel(port, subject, { select, drain, plug }) {
  const counters = subject.counters.find((each) => each.port === port.port);
  const peer = port.peer ?? port.last_peer;
  const state = [port.state, port.drained && "drained", port.flapping && "flapping"].filter(Boolean).join(", ");
  const link = port.peer && `${port.width} ${port.speed} · ${port.gbps} Gb/s · MTU ${port.mtu}`;
  return [
    element("h2", "", `Port ${port.port} · ${state}`),
    facts([
      [port.peer ? "Cabled to" : "Was cabled to", peer && placeLink(peer, select)],
      ["Link", link && element("span", port.best ? "toned warning" : "", link, port.best && element("div", "", `Degraded: both ends allow ${port.best}`))],
      ["Virtual functions", port.guests && element("div", "", ...port.guests.map(guestLine))],
      ["Sent", counters && traffic(counters.xmit_bytes_per_second, counters.totals.PortXmitData * 4, "sent")],
      ["Received", counters && traffic(counters.rcv_bytes_per_second, counters.totals.PortRcvData * 4, "received")],
      ["Waiting to send", counters && counters.stalled >= 0.01 && `${Math.round(counters.stalled * 100)}% of the time`],
      ["Errors here", counters && errors(counters)],
      ["Errors at the far end", subject.far && errors(subject.far)],
      ...cableFacts(port.cable, port),
    ]),
    drainNote(subject.drains, port) || (peer?.port ? drainNote(subject.drains, peer) : undefined),
    counters?.history && counters.history.length > 1 && chart(counters.history),
    element(
      "div",
      "row",
      subject.node.type === "switch" && peer && button("drain-link change", () => drain(port, !port.drained), port.drained ? "Undrain link" : "Drain link"),
      subject.simulated && peer && button("plug change", () => plug(port, !port.peer), port.peer ? "Pull cable" : "Plug cable in"),
    ),
  ];
}

/** @param {Counters} counters */
function errors({ totals }) {
  const counted = Object.entries(totals).filter(([name, total]) => total > 0 && !trafficCounters.test(name));
  if (counted.length === 0) return "none";
  return element("span", "", ...counted.map(([name, total]) => element("div", "", `${name} ${total.toLocaleString("en")}`)));
}

/** @type {(value: number, unit: string) => string} */
function scaled(value, unit) {
  const power = Math.min(6, Math.floor(Math.log10(Math.max(value, 1)) / 3));
  return `${Number((value / 1000 ** power).toPrecision(3))} ${["", "k", "M", "G", "T", "P", "E"][power]}${unit}`;
}

/** @type {(bytesPerSecond: number, bytes: number, way: string) => HTMLElement} */
function traffic(bytesPerSecond, bytes, way) {
  return element("span", "", element("span", `rate ${way}`, `${scaled(bytesPerSecond * 8, "b/s")} · `), `${scaled(bytes, "B")} in all`);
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
