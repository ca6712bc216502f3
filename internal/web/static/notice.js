// Messages and questions, which stay in view wherever the page is scrolled to.

import { Refusal } from "./api.js";
import { byId } from "./dom.js";

const noticeMilliseconds = 10000;
let timer = 0;

/** @type {(text: string, tone: string) => void} */
export function tell(text, tone) {
  const notice = Object.assign(byId("notice"), { textContent: text, className: tone, hidden: false });
  clearTimeout(timer);
  timer = setTimeout(() => (notice.hidden = true), noticeMilliseconds);
}

/** @param {unknown} error of a call */
export function complain(error) {
  if (!(error instanceof Refusal)) tell("The manager did not answer. See the events for whether anything has changed.", "critical");
  else if (error.status === 401) tell("This needs a token that the manager knows: add #token=TOKEN to the address of this page.", "warning");
  else tell(error.message, "warning");
}

/** @type {(question: string, verb: string) => Promise<boolean>} */
export function confirmed(question, verb) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("confirm"));
  byId("question").textContent = question;
  byId("agree").textContent = verb;
  // The second click of a double click may land on either button, and is no answer.
  for (const id of ["agree", "cancel"]) byId(id).onclick = (event) => event.detail > 1 || dialog.close(id);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "agree")));
}
