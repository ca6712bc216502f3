// The header's figures, and the panels for findings, drains, jobs and paths.

import { button, dated, element, facts } from "./dom.js";
import { heat, tones } from "./paint.js";

/** @import {Diagnosis, Drain, Finding, Job, Node, Path, Place, Status} from "./api.js" */
/** @import {Child} from "./dom.js" */
/** @typedef {(guid?: string, port?: number) => void} Select */

const findingsShown = 100;
const itemsShown = 8;
const jobsShown = 12;

/** @type {(place: {node: string, port?: number}) => string} */
export const placeName = ({ node, port }) => (port ? `${node} port ${port}` : node);

/** @param {Node} node */
export const kindOf = (node) => `${node.aggregator ? "aggregation node" : node.type}${node.absent ? ", unreachable" : ""}`;

/** @type {(place: Place, select: Select) => HTMLElement} */
export function placeLink(place, select) {
  return button("link", () => select(place.node_guid, place.port), placeName(place), place.position && ` (${place.position})`);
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

/** @type {(finding: Finding, select: Select) => HTMLElement} */
export function findingCard({ severity, summary, place, peer, evidence, list = [], remedy, acknowledged }, select) {
  return element(
    "article",
    `finding ${severity}`,
    element("b", "", summary),
    place && element("p", "", placeLink(place, select), peer && " ↔ ", peer && placeLink(peer, select)),
    element("p", "", evidence),
    list.length > 0 && element("ul", "", ...list.slice(0, itemsShown).map((item) => element("li", "", item))),
    list.length > itemsShown && element("p", "muted", `${list.length - itemsShown} more: run heddle doctor --all.`),
    acknowledged && element("p", "", `Known since ${dated(new Date(acknowledged.time))}`, acknowledged.note && ` · ${acknowledged.note}`),
    element("p", "muted", remedy),
  );
}

/** @type {(diagnosis: Diagnosis, select: Select) => Child[]} */
export function findingsPanel({ findings, advice, total }, select) {
  const card = (/** @type {Finding} */ finding) => findingCard(finding, select);
  return [
    element("div", "title", element("h2", "", "Findings"), element("span", `pill ${findings[0]?.severity ?? "fine"}`, total ? String(total) : "Nothing wrong")),
    ...findings.slice(0, findingsShown).map(card),
    total > findingsShown && element("p", "muted", `${total - findingsShown} more: run heddle doctor.`),
    advice.length > 0 && element("h2", "", "Advice"),
    ...advice.map(card),
  ];
}

/** @param {Drain} drain */
export function drainOutcome({ routes, warning }) {
  if (!routes) return `No traffic between hosts crosses it.${warning ? ` But ${warning}` : ""}`;
  return `Traffic remains: ${routes.toLocaleString("en")} ${routes === 1 ? "route has" : "routes have"} no other way, so unplugging it would interrupt that.`;
}

/** @type {(drains: Drain[], select: Select, undrain: (place: Place) => void) => Child[]} */
export function drainsPanel(drains, select, undrain) {
  const card = (/** @type {Drain} */ drain) =>
    element(
      "article",
      `finding ${drain.routes || drain.warning ? "warning" : "drained"}`,
      element("div", "title", placeLink(drain, select), button("link change", () => undrain(drain), "Undrain")),
      element("p", "", drainOutcome(drain)),
      element("p", "muted", `Since ${dated(new Date(drain.since))}`, drain.note && ` · ${drain.note}`),
    );
  return drains.length ? [element("h2", "", "Drains"), ...drains.map(card)] : [];
}

/** @type {(jobs: Job[], lit: string | undefined, light: (id?: string) => void) => Child[]} */
export function jobsPanel(jobs, lit, light) {
  const largest = jobs.toSorted((a, b) => b.ports - a.ports).filter(({ id }, i) => i < jobsShown || id === lit);
  const card = (/** @type {Job} */ { id, hosts, ports, since }) =>
    element(
      "article",
      "finding",
      element("div", "title", element("b", "", id), button("link", () => light(id === lit ? undefined : id), id === lit ? "Clear" : "Show")),
      element("p", "", hosts.length > 120 ? `${hosts.slice(0, 120)}…` : hosts),
      element("p", "muted", `${ports.toLocaleString("en")} ports since ${dated(new Date(since))}`),
    );
  const more = jobs.length > largest.length && element("p", "muted", `${jobs.length - largest.length} smaller ones: run heddle job list, and put ?job=ID in the address.`);
  return jobs.length ? [element("h2", "", "Jobs"), ...largest.map(card), more] : [];
}

/** @type {(path: Path | undefined, select: Select, close: () => void) => Child[]} */
export function pathPanel(path, select, close) {
  const title = element("div", "title", element("h2", "", "Path"), button("link", close, "Clear"));
  if (!path) return [title, element("p", "muted", "Now select the other end.")];
  const stops = [path.from, ...path.hops.map((hop) => hop.to)].map((place, i) => {
    const hop = path.hops.at(i);
    const ports = [i > 0 && `in ${place.port}`, hop && `out ${hop.from.port}`];
    return element(
      "li",
      "",
      placeLink({ ...place, port: undefined }, select),
      element("span", "muted", ports.filter(Boolean).join(" · ")),
      hop && element("small", hop.remarks ? "warning" : "", [`${hop.width} ${hop.speed}`, ...(hop.remarks ?? [])].join(" · ")),
    );
  });
  return [
    title,
    element("ol", "hops", ...stops),
    path.reason
      ? element("p", "finding critical", element("b", "", `No path to ${path.to.node}`), path.reason)
      : facts([[`${path.gbps} Gb/s · MTU ${path.mtu} · SL ${path.sl ?? "unknown"}`, `${path.partition} ${path.pkey}`]]),
  ];
}
