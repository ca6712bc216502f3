// The search box. The manager resolves the text, as it does for the commands.

import { getMatches } from "./api.js";
import { button, byId, element, fill, stepFocus } from "./dom.js";
import { kindOf, placeName } from "./panels.js";

/** @import {Match} from "./api.js" */
/** @import {Select} from "./panels.js" */

/** @param {Select} select */
export function startSearch(select) {
  const input = /** @type {HTMLInputElement} */ (byId("search"));
  const matches = byId("matches");
  let answered = Promise.resolve();

  const close = () => {
    input.value = "";
    fill(matches);
  };
  /** @type {(match: Match, all: Match[]) => HTMLElement} */
  const row = ({ node, port, peer }, all) => {
    const shared = all.some((other) => other.node.name === node.name && other.node.guid !== node.guid);
    const apart = [node.position, shared && peer && `on ${placeName(peer)}`, shared && node.guid].filter(Boolean).join(" · ");
    const choose = () => {
      close();
      select(node.guid, port);
    };
    return button("", choose, placeName({ node: node.name, port }), element("span", "muted", kindOf(node)), apart && element("small", "muted", apart));
  };
  const search = async () => {
    const text = input.value.trim();
    if (!text) return fill(matches);
    const found = await getMatches(text).catch(() => undefined);
    if (text !== input.value.trim()) return;
    // The arrow keys may have gone into the last answer's rows before this one came.
    const focused = [...matches.children].findIndex((child) => child === document.activeElement);
    fill(matches, ...(found?.items ?? []).map((match) => row(match, found?.items ?? [])), element("p", "muted", tally(found)));
    if (focused >= 0) (matches.querySelectorAll("button")[focused] ?? input).focus();
  };

  input.oninput = () => (answered = search());
  byId("finder").onkeydown = (event) => {
    if (event.key === "Enter" && event.target === input) answered.then(() => matches.querySelector("button")?.click());
    if (event.key === "Escape" && input.value) {
      event.preventDefault();
      close();
      input.focus();
    }
    stepFocus(event, [input, ...matches.querySelectorAll("button")], { ArrowDown: 1, ArrowUp: -1 });
  };
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === input) return;
    event.preventDefault();
    input.focus();
  });
}

/** @param {{items: Match[], total: number} | undefined} found */
function tally(found) {
  if (!found) return "The manager cannot search now";
  return found.total ? `${found.items.length} of ${found.total.toLocaleString("en")}` : "No match";
}
