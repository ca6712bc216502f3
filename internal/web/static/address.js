// The page's address holds what is selected, so that a reload, a shared link and Back all work.

/** @typedef {{node?: string, port?: number, from?: string, to?: string, job?: string}} Selection */

/** @returns {Selection} */
export function selected() {
  const { node, port, from, to, job } = Object.fromEntries(new URLSearchParams(location.search));
  return { node, port: Number(port) || undefined, from, to, job };
}

/**
 * Changes some of the selection. A correction leaves no step for Back.
 * @type {(change: Selection, isCorrection?: boolean) => void}
 */
export function writeSelection(change, isCorrection) {
  const address = new URL(location.href);
  const fields = Object.entries({ ...selected(), ...change }).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  address.search = String(new URLSearchParams(fields));
  if (isCorrection) history.replaceState(null, "", address);
  else if (address.href !== location.href) history.pushState(null, "", address);
}

/** A token arrives in the fragment, which no request carries, and leaves the address at once. */
export function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  if (token) history.replaceState(null, "", location.pathname + location.search);
  return token;
}
