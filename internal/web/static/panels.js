// The header's figures, and the panels for findings, paths and events.

import { button, element, facts } from "./dom.js";
import { heat, tones } from "./paint.js";

/** @import {Diagnosis, FabricEvent, Finding, Path, Place, Status} from "./api.js" */
/** @import {Child} from "./dom.js" */
/** @typedef {(guid: string, port?: number) => void} Select */

const findingsShown = 100;

/** @type {(place: Place, select: Select) => HTMLElement} */
export function placeLink({ node, node_guid, port }, select) {
  return button("link", () => select(node_guid, port), port ? `${node} port ${port}` : node);
}

/** @type {(status: Status) => Child[]} */
export function figures(status) {
  return Object.entries({
    Hosts: status.hosts.toLocaleString("en"),
    Switches: status.switches.toLocaleString("en"),
    Links: status.links.toLocaleString("en"),
    Routing: status.engine,
    "Last repair": status.last_repair_seconds && `${Number((status.last_repair_seconds * 1000).toPrecision(2))} ms`,
  }).map(([name, value]) => Boolean(value) && element("div", "", element("dt", "", name), element("dd", "", String(value))));
}

/** @type {(byLoad: boolean) => Child[]} */
export function legend(byLoad) {
  const names = byLoad ? ["Idle", "< 20%", "< 40%", "< 60%", "< 80%", "Full"] : ["Healthy", "Drained", "Warning", "Down or critical"];
  return (byLoad ? heat : Object.values(tones)).map((colour, i) => {
    const swatch = element("i", "");
    swatch.style.background = colour;
    return element("span", "", swatch, names[i]);
  });
}

/** @type {(diagnosis: Diagnosis, select: Select) => Child[]} */
export function findingsPanel({ findings, advice, total }, select) {
  const card = (/** @type {Finding} */ finding) =>
    element(
      "article",
      `finding ${finding.severity}`,
      element("b", "", finding.summary),
      finding.place && element("p", "", placeLink(finding.place, select), finding.peer && " ↔ ", finding.peer && placeLink(finding.peer, select)),
      element("p", "", finding.evidence),
      element("p", "muted", finding.remedy),
    );
  return [
    element("div", "title", element("h2", "", "Findings"), element("span", `pill ${findings[0]?.severity ?? "fine"}`, total ? String(total) : "Nothing wrong")),
    ...findings.slice(0, findingsShown).map(card),
    total > findingsShown && element("p", "muted", `${total - findingsShown} more: run heddle doctor.`),
    advice.length > 0 && element("h2", "", "Advice"),
    ...advice.map(card),
  ];
}

/** @type {(path: Path | undefined, select: Select, close: () => void) => Child[]} */
export function pathPanel(path, select, close) {
  const title = element("div", "title", element("h2", "", "Path"), button("link", close, "Clear"));
  if (!path) return [title, element("p", "muted", "Now select the other end.")];
  const stops = [path.from, ...path.hops.map((hop) => hop.to)].map((place, i) => {
    const ports = [i > 0 && `in ${place.port}`, path.hops[i] && `out ${path.hops[i].from.port}`];
    return element("li", "", placeLink({ ...place, port: undefined }, select), element("span", "muted", ports.filter(Boolean).join(" · ")));
  });
  return [
    title,
    element("ol", "hops", ...stops),
    path.reason
      ? element("p", "finding critical", element("b", "", `No path to ${path.to.node}`), path.reason)
      : facts([[`${path.gbps} Gb/s · MTU ${path.mtu} · SL ${path.sl}`, `${path.partition} ${path.pkey}`]]),
  ];
}

/** @param {FabricEvent} event */
export function eventRow({ time, level, kind, message, details }) {
  const extra = Object.entries(details ?? {}).filter(([name]) => name !== "node" && name !== "port").map(([name, value]) => ` ${name}=${value}`);
  return element(
    "li",
    level,
    element("time", "muted", new Date(time).toLocaleTimeString("en-GB")),
    element("b", "", kind.replaceAll("_", " ")),
    element("span", "", message, element("span", "muted", ...extra)),
  );
}
