// The search box.

import { button, byId, element, fill } from "./dom.js";

/** @import {GraphNode} from "./api.js" */

const matchesShown = 10;

/** @type {(nodes: () => GraphNode[], select: (guid: string) => void) => void} */
export function startSearch(nodes, select) {
  const input = /** @type {HTMLInputElement} */ (byId("search"));
  const matches = byId("matches");
  const choose = (/** @type {GraphNode} */ node) => {
    input.value = "";
    fill(matches);
    select(node.guid);
  };
  input.oninput = () => {
    const wanted = input.value.trim().toLowerCase();
    const found = wanted ? nodes().filter((node) => node.name.toLowerCase().includes(wanted) || node.guid.includes(wanted)) : [];
    // The shortest name is the closest match: leaf-1 before leaf-10.
    found.sort((a, b) => a.name.length - b.name.length);
    fill(matches, ...found.slice(0, matchesShown).map((node) => button("", () => choose(node), node.name, element("span", "muted", node.switch ? "switch" : "host"))));
  };
  input.onkeydown = (event) => {
    if (event.key === "Enter") matches.querySelector("button")?.click();
  };
  document.onkeydown = (event) => {
    if (event.key !== "/" || event.target === input) return;
    event.preventDefault();
    input.focus();
  };
}
