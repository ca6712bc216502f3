// Says whether what the page shows is live, and dates it when it is not.

import { byId, dated } from "./dom.js";

/** @import {Status} from "./api.js" */

/** @type {Date | undefined} when the manager last answered with the fabric in its reach */
let liveAt;

/** @param {Status | undefined} status undefined if the manager did not answer */
export function showContact(status) {
  const [text, tone] = stateOf(status);
  const state = `${text}${status?.simulated ? " · simulated" : ""}`;
  // Writing the same text again would have a screen reader say it again.
  if (byId("state").textContent !== state) Object.assign(byId("state"), { textContent: state, className: `pill ${tone}` });

  const live = Boolean(status && !status.cut_off && !status.as_of);
  if (live) liveAt = new Date();
  document.body.classList.toggle("stale", !live);
  document.body.classList.toggle("offline", !status);
  if (status) document.body.classList.toggle("watching", Boolean(status.watching));
  const readAt = status?.as_of && !(status.cut_off && liveAt) ? new Date(status.as_of) : liveAt;
  const age = readAt ? `What is shown is from ${dated(readAt)}.` : "What is shown is from before that.";
  const cause = causeOf(status);
  Object.assign(byId("outdated"), { hidden: live, textContent: `${cause} ${age}` });
}

/** @type {(status: Status | undefined) => [text: string, tone: string]} */
function stateOf(status) {
  if (!status) return ["No contact with the manager", "critical"];
  if (status.cut_off) return ["Cut off from the fabric", "critical"];
  if (status.watching) return status.watching.ready ? ["Watching", "fine"] : ["Reading the fabric", "warning"];
  return status.up ? ["Subnet up", "fine"] : [status.state, "warning"];
}

/** @param {Status | undefined} status */
function causeOf(status) {
  if (!status) return "The manager has stopped answering.";
  return status.cut_off ? "The manager's own link is down." : "Only the master follows the fabric.";
}
