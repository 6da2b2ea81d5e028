// What the page says about its work: the last step, whether all is saved, and what went wrong.

import { byId, element, showText } from "./dom.js";
import { withoutFlags } from "./http.js";
import { count } from "./words.js";

const ANNOUNCE_MS = 6000;
let timer;

export function announce(words) {
  showText(byId("news"), words);
  clearTimeout(timer);
  timer = setTimeout(() => showText(byId("news"), ""), ANNOUNCE_MS);
}

export function showSaving({ entries: { length: unsaved }, isPortable }, trouble) {
  const kept = unsaved ? `${count(unsaved, "step")} waiting. ` : "";
  const where = isPortable
    ? ""
    : ` So many can be saved only by a server on port ${location.port}.`;
  const promise = `This browser keeps what you decide, and saves it as soon as it can.${where}`;
  showText(byId("trouble"), trouble && `Cannot save. ${trouble} ${kept}${promise}`);
  showText(byId("saved"), trouble ? "Not saved" : unsaved ? "Saving…" : "Saved");
  byId("saved").classList.toggle("failed", Boolean(trouble));
}

/** Why the files in the result's folder lag behind the decisions, if they do. */
export function showFiles(trouble) {
  showText(byId("files"), withoutFlags(trouble ?? ""));
}

/** Errors add up until they are dismissed. */
export function showError(message) {
  byId("error-list").append(element("p", message));
  byId("error").hidden = false;
}

byId("dismiss").addEventListener("click", () => {
  byId("error-list").replaceChildren();
  byId("error").hidden = true;
});
