// Keeps the page in step with the manager.

import { selected, takeToken, writeSelection } from "./address.js";
import { getCounters, getDiagnosis, getDrains, getGraph, getJobLinks, getJobs, getNode, getPath, getStatus, placeKey, Refusal, useToken } from "./api.js";
import { drain, plug, undrain } from "./changes.js";
import { showContact } from "./contact.js";
import { nodePanel, shownPort } from "./detail.js";
import { byId, fill, render } from "./dom.js";
import { catchUp } from "./journal.js";
import { complain, tell } from "./notice.js";
import { drainsPanel, figures, findingsPanel, jobsPanel, legend, pathPanel } from "./panels.js";
import { startSearch } from "./search.js";
import { Stage } from "./stage.js";

/** @import {Selection} from "./address.js" */
/** @import {Diagnosis, Drain, Status} from "./api.js" */
/** @import {Actions} from "./detail.js" */

const watchMilliseconds = 1000;
const refreshMilliseconds = 2000;

/** @type {Status | undefined} undefined while the manager does not answer */
let status;
/** @type {Diagnosis} */
let diagnosis = { findings: [], advice: [], total: 0 };
/** @type {Map<string, string>} */
let severities = new Map();
/** @type {Drain[]} */
let drains = [];
let drawnVersion = "";
/** @type {"detail" | "route" | "jobs" | undefined} the panel to bring into view once it is filled */
let awaited = selected().node ? "detail" : undefined;
let [refreshing, refreshAgain, refreshedAt] = [false, false, 0];

const stage = new Stage((node) => choose({ node, port: undefined }));

/** @param {Selection} change */
function choose(change) {
  writeSelection(change);
  awaited = "node" in change ? "detail" : "job" in change ? "jobs" : "route";
  refresh();
}

/** @type {Actions} */
const actions = {
  select(node, port) {
    const now = selected();
    if (node && node !== now.node && !(now.from && now.to)) stage.reveal(node);
    choose({ node, port });
  },
  choosePathEnd(end, guid) {
    stage.fit();
    choose({ [end]: guid });
  },
  drain: (place, drained) => void (drained ? drain : undrain)(place).then(refresh),
  plug: (place, plugged) => void plug(place, plugged).then(refresh),
};

const clearPath = () => choose({ from: undefined, to: undefined });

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

/** @param {Status} status */
const versionOf = ({ started, generation, polls, drains }) => [started, generation, polls, drains].join();

/** @param {Status} status */
async function updateFabric(status) {
  const graph = status.generation && versionOf(status) !== drawnVersion ? getGraph() : undefined;
  const [drawing, found, inForce] = await Promise.all([graph, getDiagnosis(), status.up && status.drains ? getDrains() : []]);
  [diagnosis, severities, drains] = [found, worstByPlace(found), inForce];
  render("findings", findingsPanel(diagnosis, actions.select));
  render("drains", drainsPanel(drains, actions.select, (place) => actions.drain(place, false)));
  if (drawing || !status.generation) stage.show(drawing ?? { nodes: [], links: [] }, severities);
  drawnVersion = versionOf(status);
}

/**
 * Handles the failure to fetch what is selected. What the manager does not know, as after a restart, is selected no longer.
 * @type {(change: Selection) => (error: unknown) => undefined}
 */
const dropping = (change) => (error) => {
  if (!(error instanceof Refusal)) throw error;
  if (error.status !== 404) return;
  writeSelection(change, true);
  complain(error);
};

/** @param {Status} status */
async function updateSelection({ simulated, up }) {
  const [address, { node, port, from, to, job }] = [location.search, selected()];
  const [detail, path, jobs, lit] = await Promise.all([
    node ? getNode(node, up).catch(dropping({ node: undefined, port: undefined })) : undefined,
    from && to ? getPath(from, to).catch(dropping({ from: undefined, to: undefined })) : undefined,
    up ? getJobs() : [],
    job && up ? getJobLinks(job).catch(dropping({ job: undefined })) : undefined,
  ]);
  const shown = detail && shownPort(detail, port);
  const far = shown?.peer && (await getCounters(shown.peer, up)).items[0];
  if (address !== location.search) return void refresh();

  stage.mark(detail?.node.guid, port, path?.hops ?? lit ?? []);
  render("jobs", jobsPanel(jobs, job, (job) => choose({ job, from: undefined, to: undefined })));
  render("route", path || Boolean(from) !== Boolean(to) ? pathPanel(path, actions.select, clearPath) : []);
  render("detail", detail ? nodePanel({ ...detail, port: shown, far, findings: diagnosis.findings, drains, severities, simulated }, actions) : []);
  byId("welcome").hidden = Boolean(detail || from || to);
  if (awaited) byId(awaited).scrollIntoView({ block: "nearest" });
  awaited = undefined;
}

// However many ask, one update runs and at most one waits.
async function refresh() {
  refreshAgain = true;
  if (refreshing) return;
  refreshing = true;
  while (refreshAgain && status) {
    const now = status;
    [refreshAgain, refreshedAt] = [false, performance.now()];
    // That the manager does not answer is for watch to say.
    await updateFabric(now).then(() => updateSelection(now)).catch((error) => (error instanceof Refusal ? complain(error) : console.warn(error)));
  }
  refreshing = false;
}

// This never waits for an update, which a manager that freezes would hold up.
async function watch() {
  if (!document.hidden) {
    status = await getStatus().catch(() => undefined);
    showContact(status);
    if (status) follow(status);
  }
  setTimeout(watch, watchMilliseconds);
}

/** @param {Status} status */
function follow(status) {
  render("figures", figures(status));
  catchUp(status.started).then((news) => (news ? refresh() : undefined), console.warn);
  if (versionOf(status) !== drawnVersion || performance.now() - refreshedAt >= refreshMilliseconds) refresh();
}

/** @param {boolean} byLoad */
function colourBy(byLoad) {
  byId("by-load").ariaPressed = String(byLoad);
  byId("by-health").ariaPressed = String(!byLoad);
  fill(byId("legend"), ...legend(byLoad));
  stage.colourBy(byLoad);
}

/** @param {boolean} announced */
function acceptToken(announced) {
  const token = takeToken();
  if (token) useToken(token).then(() => announced && tell("The token is accepted.", "fine"), complain);
}

// Escape closes the innermost thing that is open.
addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || event.defaultPrevented || document.querySelector("dialog[open]")) return;
  const { node, port, job } = selected();
  if (node) choose({ node: port ? node : undefined, port: undefined });
  else if (job) choose({ job: undefined });
  else clearPath();
});
addEventListener("popstate", refresh);
addEventListener("hashchange", () => acceptToken(true));
byId("by-health").onclick = () => colourBy(false);
byId("by-load").onclick = () => colourBy(true);
byId("fit").onclick = () => stage.fit();
acceptToken(false);
colourBy(false);
startSearch(actions.select);
watch();
