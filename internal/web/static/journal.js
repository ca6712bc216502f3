// The list of events.

import { getEvents } from "./api.js";
import { byId, clock, element } from "./dom.js";

/** @import {FabricEvent} from "./api.js" */

const eventsShown = 200;
let [run, seen] = ["", 0];

/**
 * Adds the events that are new, and reports whether there were any. Each run of the manager has its own.
 * @param {string} started
 */
export async function catchUp(started) {
  const list = byId("events");
  if (started !== run) {
    [run, seen] = [started, 0];
    list.replaceChildren();
  }
  const answer = await getEvents(seen);
  // An earlier call may have been slow to return.
  const items = started === run ? answer.items.filter((event) => event.seq > seen) : [];
  seen = items.at(-1)?.seq ?? seen;
  list.prepend(...items.slice(-eventsShown).reverse().map(eventRow));
  while (list.children.length > eventsShown) list.lastChild?.remove();
  return items.length > 0;
}

/** @param {FabricEvent} event */
function eventRow({ time, level, kind, message, details }) {
  const extra = Object.entries(details ?? {}).filter(([name]) => name !== "node" && name !== "port").map(([name, value]) => ` ${name}=${value}`);
  return element(
    "li",
    level,
    element("time", "muted", clock(new Date(time))),
    element("b", "", kind.replaceAll("_", " ")),
    element("span", "", message, element("span", "muted", ...extra)),
  );
}
