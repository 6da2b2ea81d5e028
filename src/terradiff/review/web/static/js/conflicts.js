// Two tabs that changed the same thing: finding it, and asking which to keep.

import { byId, element } from "./dom.js";
import { area } from "./words.js";

const MOST_LISTED = 5;
const PARTS = {
  statuses: { subject: "The verdict on", nothing: "to review" },
  labels: { subject: "The direction and kind of", nothing: "as the model found it" },
  notes: { subject: "The note on", nothing: "no note" },
  captions: { subject: "The caption of", nothing: "the model's caption", ofSite: true },
  siteStatuses: { subject: "The verdict on", nothing: "to review", ofSite: true },
};

/** The saved values that are neither what the user saw nor what the entry would set. */
export function clashesOf({ action, shows, was }, standing) {
  const isSaved = [...standing.done, ...standing.undone].some(({ name }) => name === action.token);
  if (isSaved) return [];
  return Object.entries(shows).flatMap(([part, values]) =>
    Object.entries(values).flatMap(([key, mine]) => {
      const theirs = standing[part][key] ?? null;
      const agrees = theirs === mine && mine !== "replaced"; // Two new outlines never agree.
      return agrees || theirs === was[part][key] ? [] : [{ part, key, mine, theirs }];
    }),
  );
}

/** Resolves to whether the user wants this tab's action all the same. */
export function overrules({ action }, clashes, review) {
  const rows = clashes.slice(0, MOST_LISTED).map(({ part, key, mine, theirs }) => {
    const { subject, nothing, ofSite } = PARTS[part];
    const change = review.changes.get(key);
    const object = change ? `${area(change.area)} in site ${change.site}` : "an erased outline";
    const said = (value) =>
      value === "replaced" ? "a new outline" : (value ?? (change || ofSite ? nothing : "gone"));
    const row = element("tr", "");
    row.append(
      element("th", `${subject} ${ofSite ? `site ${key}` : object}`),
      ...[theirs, mine].map((value) => element("td", said(value))),
    );
    return row;
  });
  const dialog = byId("conflict");
  byId("conflict-action").textContent = `Not saved yet: ${action.words}.`;
  byId("conflict-rows").replaceChildren(...rows);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "mine"), { once: true });
  });
}
