// Keeps the page in step with the manager.

import { call, followEvents, getDiagnosis, getGraph, getNode, getPath, getStatus, placeKey } from "./api.js";
import { nodePanel } from "./detail.js";
import { byId, fill } from "./dom.js";
import { eventRow, figures, findingsPanel, legend, pathPanel } from "./panels.js";
import { startSearch } from "./search.js";
import { Stage } from "./stage.js";

/** @import {Diagnosis, Status} from "./api.js" */
/** @import {Child} from "./dom.js" */

const refreshMilliseconds = 2000;
const eventsShown = 200;

/** @type {{guid?: string, port?: number}} */
let selection = {};
/** @type {{from?: string, to?: string}} */
let pathEnds = {};
/** @type {Map<string, string>} */
let severities = new Map();
let drawnVersion = "";
let [refreshing, refreshAgain] = [false, false];
let noticeTimer = 0;

const stage = new Stage((guid) => select(guid));

/** @type {(guid?: string, port?: number) => void} */
function select(guid, port) {
  selection = { guid, port };
  refresh();
}

/** @type {(guid?: string, port?: number) => void} */
function visit(guid, port) {
  if (guid && guid !== selection.guid && !(pathEnds.from && pathEnds.to)) stage.reveal(guid);
  select(guid, port);
}

/** @param {{from?: string, to?: string}} ends */
function showPath(ends) {
  pathEnds = ends;
  if (ends.from && ends.to) stage.fit();
  refresh();
}

/** @param {unknown} error */
function complain(error) {
  const notice = byId("notice");
  notice.textContent = error instanceof Error ? error.message : String(error);
  notice.hidden = false;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (notice.hidden = true), 6000);
}

/** @type {(path: string, body: object) => void} */
const change = (path, body) => void call("POST", path, body).then(refresh, complain);

/**
 * Replaces a panel only if it would look different, so that focus and a click under way survive.
 * @type {(id: string, shown: unknown, build: () => Child[]) => void}
 */
function render(id, shown, build) {
  const panel = byId(id);
  const state = JSON.stringify(shown) ?? "";
  panel.hidden = !shown;
  if (rendered.get(id) === state || panel.matches(":active")) return;
  rendered.set(id, state);
  fill(panel, ...(shown ? build() : []));
}

/** @type {Map<string, string>} */
const rendered = new Map();

/** @param {Diagnosis} diagnosis */
function worstByPlace({ findings }) {
  /** @type {Map<string, string>} */
  const worst = new Map();
  for (const { place, peer, severity } of findings.toReversed()) {
    for (const end of [place, peer]) {
      if (end) worst.set(end.node_guid, severity).set(placeKey(end.node_guid, end.port), severity);
    }
  }
  return worst;
}

/** @type {(text: string, tone: string) => void} */
function showState(text, tone) {
  Object.assign(byId("state"), { textContent: text, className: `pill ${tone}` });
}

/** @param {Status} status */
async function updateFabric(status) {
  const version = `${status.generation} ${status.polls}`;
  const [graph, diagnosis] = await Promise.all([version === drawnVersion ? undefined : getGraph(), getDiagnosis()]);
  severities = worstByPlace(diagnosis);
  render("findings", diagnosis, () => findingsPanel(diagnosis, visit));
  if (graph) stage.show(graph, severities);
  drawnVersion = version;
}

/** @param {Status} status */
async function updateSelection({ simulated }) {
  const [{ guid, port }, { from, to }] = [selection, pathEnds];
  const [detail, path] = await Promise.all([guid ? getNode(guid) : undefined, from && to ? getPath(from, to).catch(dropPath) : undefined]);
  stage.mark(guid, port, path?.hops ?? []);
  render("route", path ?? from ?? to, () => pathPanel(path, visit, () => showPath({})));
  render("detail", detail && [detail, port, drawnVersion], () =>
    detail
      ? nodePanel(detail, port, severities, {
          select: visit,
          choosePathEnd: (end, guid) => showPath({ ...pathEnds, [end]: guid }),
          drain: (place, drained) => change(drained ? "drain" : "undrain", { place }),
          plug: simulated ? (guid, port, plugged) => change("simulator", { command: `${plugged ? "ReLink" : "Unlink"} "${guid}"[${port}]` }) : undefined,
        })
      : [],
  );
}

/** @param {unknown} error */
function dropPath(error) {
  pathEnds = {};
  complain(error);
  return undefined;
}

async function update() {
  const status = await getStatus();
  showState(`${status.up ? "Subnet up" : status.state}${status.simulated ? " · simulated" : ""}`, status.up ? "fine" : "warning");
  render("figures", status, () => figures(status));
  if (!status.generation) return;
  await updateFabric(status);
  await updateSelection(status);
}

// However many events ask, one update runs and at most one waits.
async function refresh() {
  refreshAgain = true;
  if (refreshing) return;
  refreshing = true;
  while (refreshAgain) {
    refreshAgain = false;
    await update().catch((error) => {
      drawnVersion = "";
      if (error instanceof TypeError) showState("No contact with the manager", "critical");
      else complain(error);
    });
  }
  refreshing = false;
}

/** @param {boolean} byLoad */
function colourBy(byLoad) {
  byId("by-load").ariaPressed = String(byLoad);
  byId("by-health").ariaPressed = String(!byLoad);
  fill(byId("legend"), ...legend(byLoad));
  stage.colourBy(byLoad);
}

byId("by-health").onclick = () => colourBy(false);
byId("by-load").onclick = () => colourBy(true);
byId("fit").onclick = () => stage.fit();
colourBy(false);
startSearch(() => stage.nodes, visit);
followEvents((event) => {
  const list = byId("events");
  list.prepend(eventRow(event));
  list.children[eventsShown]?.remove();
  refresh();
});
setInterval(() => document.hidden || refresh(), refreshMilliseconds);
refresh();
