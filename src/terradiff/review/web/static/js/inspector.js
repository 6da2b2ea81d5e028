// The text around the map: the scene's totals and notes, and the selected site with its caption.

import { byId, element, showText } from "./dom.js";
import { area, count, directions, joined, percent } from "./words.js";

const STATUS_WORDS = { unreviewed: "to review", kept: "accepted in an earlier run" };
const command = (name) => document.querySelector(`nav [data-command=${name}]`);

export function showTotals(review) {
  const standing = [...review.changes.values()].filter(({ status }) => status !== "rejected");
  const notes = [...review.result.warnings, ...review.standing.notices];
  byId("totals").textContent = joined(directions(standing, true));
  byId("note-list").replaceChildren(...notes.map((note) => element("li", note)));
  showText(byId("open-notes"), notes.length ? count(notes.length, "note") : "");
  command("undo").disabled = !review.standing.lastAction;
}

export class Inspector {
  #selection;
  #sync;
  #input = byId("caption");
  #editing = null;

  constructor(selection, sync) {
    this.#selection = selection;
    this.#sync = sync;
    selection.addEventListener("list", () => this.#show());
    selection.addEventListener("select", () => this.#show());
    this.#input.addEventListener("focus", () => (this.#editing ??= selection.site));
    this.#input.addEventListener("blur", () => this.#commit());
    this.#input.addEventListener("keydown", ({ key }) => {
      if (key === "Escape") this.#input.value = this.#editing.caption;
    });
    byId("caption-form").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#input.blur();
    });
    this.#show();
  }

  edit() {
    this.#input.focus();
    this.#input.select();
  }

  #commit() {
    const [site, text] = [this.#editing, this.#input.value];
    this.#editing = null;
    if (site && text !== site.caption) {
      this.#sync.save(() => ({ kind: "caption", site: site.id, text }));
    }
  }

  #show() {
    const { site, change } = this.#selection;
    if (this.#editing && this.#editing.id !== site?.id) this.#input.blur();
    if (!this.#editing) this.#input.value = site?.caption ?? "";
    byId("site-name").textContent = site ? `Site ${site.id}` : "No site is selected";
    byId("facts").textContent = change ? objectFacts(change, site) : site ? siteFacts(site) : "";
    this.#input.hidden = !site;
    for (const name of ["accept", "reject", "edit"]) command(name).disabled = !site;
  }
}

function siteFacts(site) {
  const rejected = site.changes.filter(({ status }) => status === "rejected").length;
  const disagrees = site.disagrees && !site.edited;
  return joined(
    site.changes.length
      ? [...directions(site.changes, true), `${percent(site.confidence)} sure`]
      : "described, but not mapped",
    site.zone,
    STATUS_WORDS[site.status] ?? site.status,
    site.status !== "rejected" && rejected && `${rejected} rejected`,
    site.edited && "caption edited",
    disagrees && "the caption disagrees with the map",
  );
}

function objectFacts(change, site) {
  return joined(
    `Object ${site.changes.indexOf(change) + 1} of ${site.changes.length}`,
    `${change.class} ${change.direction} (${area(change.area)})`,
    change.status !== "drawn" && `${percent(change.confidence)} sure`,
    change.zone,
    STATUS_WORDS[change.status] ?? change.status,
  );
}
