// The API's documents, as far as the page reads them, and the calls that fetch them.

/**
 * @typedef {{node: string, node_guid: string, port?: number}} Place
 * @typedef {{state: string, up: boolean, simulated: boolean, generation: number, hosts: number,
 *   switches: number, links: number, engine: string, last_repair_seconds: number, polls: number}} Status
 * @typedef {{name: string, guid: string, switch?: boolean, level: number, absent?: boolean,
 *   drained?: boolean}} GraphNode
 * @typedef {[a: number, aPort: number, b: number, bPort: number, state: number, loadPercent: number]} GraphLink
 * @typedef {{nodes: GraphNode[], links: GraphLink[]}} Graph
 * @typedef {{kind: string, severity: string, place?: Place, peer?: Place, summary: string,
 *   evidence: string, remedy: string}} Finding
 * @typedef {{findings: Finding[], advice: Finding[], total: number}} Diagnosis
 * @typedef {Place & {port: number, state: string, lid?: number, width?: string, speed?: string, gbps?: number,
 *   mtu?: number, peer?: Place, last_peer?: Place, drained?: boolean, flapping?: boolean}} Port
 * @typedef {{time: string, xmit: number, rcv: number}} Load
 * @typedef {Place & {port: number, totals: Record<string, number>, xmit_bytes_per_second: number,
 *   rcv_bytes_per_second: number, stalled: number, history?: Load[]}} Counters
 * @typedef {{name: string, guid: string, type: string, lid?: number, drained?: boolean, absent?: boolean}} Node
 * @typedef {{node: Node, ports: Port[], counters: Counters[]}} NodeDetail
 * @typedef {{from: Place, to: Place}} Hop
 * @typedef {{from: Place, to: Place, reason?: string, sl: number, mtu: number, gbps: number, pkey: string,
 *   partition: string, hops: Hop[]}} Path
 * @typedef {{seq: number, time: string, level: string, kind: string, message: string,
 *   details?: Record<string, string>}} FabricEvent
 */

/** The states of a GraphLink. */
export const LinkState = { up: 0, drained: 1, flapping: 2, down: 3 };

// A token arrives in the fragment, which no request carries, and leaves the address bar at once.
const offered = new URLSearchParams(location.hash.slice(1)).get("token");
if (offered) {
  sessionStorage.setItem("token", offered);
  history.replaceState(null, "", location.pathname);
}

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 */
export async function call(method, path, body) {
  const headers = new Headers({ "Content-Type": "application/json" });
  const token = sessionStorage.getItem("token");
  if (token && method !== "GET") headers.set("Authorization", `Bearer ${token}`);
  const response = await fetch(`api/v1/${path}`, { method, headers, body: JSON.stringify(body) });
  const answer = response.status === 204 ? undefined : await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

/** @returns {Promise<Status>} */
export const getStatus = () => call("GET", "status");

/** @returns {Promise<Graph>} */
export const getGraph = () => call("GET", "graph");

/** @returns {Promise<Diagnosis>} */
export const getDiagnosis = () => call("GET", "findings");

/** @type {(guid: string) => Promise<NodeDetail>} */
export const getNode = (guid) => call("GET", `nodes/${guid}?fresh=true`);

/** @type {(from: string, to: string) => Promise<Path>} */
export const getPath = (from, to) => call("GET", `path?${new URLSearchParams({ from, to })}`);

/** @param {(event: FabricEvent) => void} receive */
export function followEvents(receive) {
  new EventSource("api/v1/events/stream").onmessage = (message) => receive(JSON.parse(message.data));
}

/**
 * How the API writes a node, or one of its ports.
 * @type {(guid: string, port?: number) => string}
 */
export const placeKey = (guid, port) => (port ? `${guid}:${port}` : guid);
