// The API's documents, as far as the page reads them, and the calls that fetch them.

/**
 * @typedef {{node: string, node_guid: string, port?: number, position?: string}} Place
 * @typedef {{state: string, up: boolean, cut_off?: boolean, as_of?: string, started: string, simulated: boolean, generation: number,
 *   hosts: number, switches: number, links: number, drains: number, engine: string, last_repair_seconds: number,
 *   polls: number, watching?: {ready: boolean, max_link_load: number}}} Status
 * @typedef {{name: string, short?: string, guid: string, switch?: boolean, level: number, absent?: boolean,
 *   drained?: boolean, aggregator?: boolean}} GraphNode
 * @typedef {[a: number, aPort: number, b: number, bPort: number, state: number, loadPercent: number]} GraphLink
 * @typedef {{nodes: GraphNode[], links: GraphLink[]}} Graph
 * @typedef {{kind: string, severity: string, place?: Place, peer?: Place, summary: string,
 *   evidence: string, list?: string[], remedy: string, acknowledged?: {time: string, note?: string}}} Finding
 * @typedef {{findings: Finding[], advice: Finding[], total: number}} Diagnosis
 * @typedef {Place & {port: number, state: string, lid?: number, width?: string, speed?: string, gbps?: number,
 *   mtu?: number, peer?: Place, last_peer?: Place, best?: string, drained?: boolean, flapping?: boolean,
 *   cable?: import("./hardware.js").Cable, guests?: Guest[]}} Port
 * @typedef {{kind: string, index: number, guid: string, lid?: number, state?: string, pkeys?: string[], refused?: string}} Guest
 * @typedef {{time: string, xmit: number, rcv: number}} Load
 * @typedef {Place & {port: number, totals: Record<string, number>, xmit_bytes_per_second: number,
 *   rcv_bytes_per_second: number, stalled: number, history?: Load[]}} Counters
 * @typedef {{name: string, guid: string, type: string, lid?: number, position?: string, aggregator?: boolean,
 *   drained?: boolean, absent?: boolean}} Node
 * @typedef {{node: Node, ports: Port[], counters: Counters[], device?: import("./hardware.js").Device}} NodeDetail
 * @typedef {{node: Node, port?: number, peer?: Place}} Match
 * @typedef {{from: Place, to: Place, width: string, speed: string, remarks?: string[]}} Hop
 * @typedef {{from: Place, to: Place, reason?: string, sl: number, mtu: number, gbps: number, pkey: string,
 *   partition: string, hops: Hop[]}} Path
 * @typedef {{id: string, since: string, hosts: string, ports: number}} Job
 * @typedef {{from: Place, to: Place}} Link
 * @typedef {Place & {since: string, note?: string, routes: number, warning?: string}} Drain
 * @typedef {Place & {in_use: boolean, obstacle?: string}} Use
 * @typedef {{seq: number, time: string, level: string, kind: string, message: string,
 *   details?: Record<string, string>}} FabricEvent
 */

/** The states of a GraphLink. */
export const LinkState = { up: 0, drained: 1, flapping: 2, down: 3 };

// How long an answer may take, in milliseconds. The status is at hand, so a manager that does not give it is frozen.
const patience = { status: 3000, read: 15000, change: 60000 };

/** An answer that says no. Any other error of a call means that none came. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} reason
   */
  constructor(status, reason) {
    super(reason);
    this.status = status;
  }
}

/** @type {(path: string, milliseconds: number, request?: RequestInit) => Promise<unknown>} */
async function call(path, milliseconds, request) {
  const response = await fetch(`api/v1/${path}`, { ...request, signal: AbortSignal.timeout(milliseconds) });
  const answer = response.status === 204 ? undefined : await response.json();
  if (!response.ok) throw new Refusal(response.status, answer.detail);
  return answer;
}

/** @type {<T>(path: string, query?: Record<string, string>) => Promise<T>} */
const get = (path, query) => /** @type {Promise<never>} */ (call(`${path}?${new URLSearchParams(query)}`, patience.read));

/** @type {(token: string | null) => Record<string, string>} */
const bearing = (token) => (token ? { Authorization: `Bearer ${token}` } : {});

/** @type {<T>(path: string, body: object) => Promise<T>} */
export function post(path, body) {
  const headers = { "Content-Type": "application/json", ...bearing(sessionStorage.getItem("token")) };
  return /** @type {Promise<never>} */ (call(path, patience.change, { method: "POST", headers, body: JSON.stringify(body) }));
}

/**
 * Keeps a token for the changes to come, and fails if the manager does not know it.
 * @param {string} token
 */
export async function useToken(token) {
  sessionStorage.setItem("token", token);
  await call("status", patience.read, { headers: bearing(token) });
}

export const getStatus = () => /** @type {Promise<Status>} */ (call("status", patience.status));

/** @type {() => Promise<Graph>} */
export const getGraph = () => get("graph");

/** @type {() => Promise<Diagnosis>} */
export const getDiagnosis = () => get("findings");

/** @type {() => Promise<Drain[]>} */
export const getDrains = () => get("drains");

/** @type {() => Promise<Job[]>} */
export const getJobs = () => get("jobs");

/** @type {(job: string) => Promise<Link[]>} */
export const getJobLinks = (job) => get("jobs/links", { job });

/** @type {(guid: string, fresh: boolean) => Promise<NodeDetail>} */
export const getNode = (guid, fresh) => get(`nodes/${encodeURIComponent(guid)}`, { fresh: String(fresh) });

/** @type {(place: Place, fresh: boolean) => Promise<{items: Counters[]}>} */
export const getCounters = (place, fresh) => get("counters", { place: placeKey(place.node_guid, place.port), fresh: String(fresh) });

/** @type {(from: string, to: string) => Promise<Path>} */
export const getPath = (from, to) => get("path", { from, to });

/** @type {(text: string) => Promise<{items: Match[], total: number}>} */
export const getMatches = (text) => get("search", { text });

/** @type {(after: number) => Promise<{items: FabricEvent[]}>} */
export const getEvents = (after) => get("events", { after: String(after), limit: "10000" });

/**
 * How the API writes a node, or one of its ports.
 * @type {(guid: string, port?: number) => string}
 */
export const placeKey = (guid, port) => (port ? `${guid}:${port}` : guid);
