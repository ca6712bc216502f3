// What the page can do to the fabric. Each function returns once the manager has answered.

import { placeKey, post } from "./api.js";
import { complain, confirmed, tell } from "./notice.js";
import { drainOutcome, placeName } from "./panels.js";

/** @import {Drain, Place, Use} from "./api.js" */

/** @param {Place} place */
export async function drain(place) {
  if (!(await confirmed(`Move traffic off ${placeName(place)}?`, "Drain"))) return;
  tell(`Draining ${placeName(place)}…`, "notice");
  /** @type {Promise<Drain>} */
  const answer = post("drain", { place: placeKey(place.node_guid, place.port) });
  await answer.then((made) => tell(`${placeName(place)} is drained. ${drainOutcome(made)}`, made.routes || made.warning ? "warning" : "fine"), complain);
}

/** @param {Place} place */
export async function undrain(place) {
  if (!(await confirmed(`Take ${placeName(place)} back into use?`, "Undrain"))) return;
  /** @type {Promise<Use>} */
  const answer = post("undrain", { place: placeKey(place.node_guid, place.port) });
  const ended = `${placeName(place)} is no longer drained`;
  await answer.then((use) => (use.in_use ? tell(`${ended}.`, "fine") : tell(`${ended}, but not in use: ${use.obstacle}.`, "warning")), complain);
}

/** @type {(place: Place, plugged: boolean) => Promise<unknown>} */
export const plug = ({ node_guid, port }, plugged) => post("simulator", { command: `${plugged ? "ReLink" : "Unlink"} "${node_guid}"[${port}]` }).catch(complain);
