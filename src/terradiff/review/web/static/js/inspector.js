// The text around the map: the scene's totals and notes, and the selection with its fields.

import { describeVerdicts } from "./decide.js";
import { byId, element, showText } from "./dom.js";
import { withoutFlags } from "./http.js";
import { labelOf } from "./review.js";
import { area, count, joined, nounOf, percent, periodOf, permitsOf, tally, totalsOf } from "./words.js";

const STATUS_WORDS = { unreviewed: "to review", kept: "accepted in an earlier run" };
const OBJECT_COMMANDS = ["reshape", "split", "merge"];
const command = (name) => document.querySelector(`#inspector [data-command=${name}]`);

export function showScene({ result, standing, totals, done, undone }) {
  const notes = [...result.warnings.map(withoutFlags), ...standing.notices];
  byId("note-list").replaceChildren(...notes.map((note) => element("li", note)));
  showText(byId("open-notes"), notes.length ? count(notes.length, "notice") : "");
  for (const [name, steps] of Object.entries({ undo: done, redo: undone })) {
    Object.assign(command(name), { disabled: !steps.length, title: steps.at(-1)?.words ?? "" });
  }
  if (!totals) return;
  const { accepted, rejected, drawn, unreviewed } = totals.progress;
  byId("totals").textContent = totals.scene || `No ${nounOf(result)}`;
  byId("objects").textContent = joined(
    tally({ accepted, rejected, drawn, "to review": unreviewed }),
  );
}

/** A line of text that is saved when the user leaves it. `subject` gives what it is about. */
class TextField {
  #input;
  #subject;
  #editing = null;

  constructor(input, sync, decider, selection, subject) {
    this.#input = input;
    this.#subject = subject;
    input.addEventListener("focus", () => {
      const about = subject();
      const { group, change } = selection;
      this.#editing ??= {
        ...about,
        start: sync.snapshot(about.shows("")),
        place: { group, change },
      };
    });
    input.addEventListener("blur", () => {
      // Going to another tab or window ends nothing: the user comes back to the same text.
      if (document.activeElement === input || !this.#editing) return;
      const { text: old, action, shows, start, place } = this.#editing;
      const text = input.value.trim().replaceAll(/\s+/g, " ");
      this.#editing = null;
      if (text !== old)
        decider.save({ ...action, text }, { shows: shows(text || null), start }, place);
      this.show();
    });
    input.addEventListener("keydown", ({ key, isComposing }) => {
      if (key === "Escape") input.value = this.#editing.text;
      if (key === "Enter" && !isComposing) input.blur();
    });
    addEventListener("beforeunload", () => input.blur(), { capture: true });
  }

  edit() {
    this.#input.focus();
    this.#input.select();
  }

  show() {
    const about = this.#subject();
    // The text stays about what it was begun on. Ending it would turn the next letters into commands.
    if (this.#editing) return;
    this.#input.value = about?.text ?? "";
    this.#input.disabled = !about;
  }
}

export class Inspector {
  #review;
  #selection;
  #zones;

  constructor(review, selection, zones, sync, decider) {
    this.#review = review;
    this.#selection = selection;
    this.#zones = zones;
    this.caption = new TextField(byId("caption"), sync, decider, selection, () => this.#caption());
    this.note = new TextField(byId("note"), sync, decider, selection, () => this.#note());
    for (const [direction, kinds] of Object.entries(review.result.kinds)) {
      const option = (text, value) => element("option", text, { value });
      const options = kinds.map((kind) => option(`${direction}: ${kind}`, `${direction} ${kind}`));
      byId("label").append(option(direction, direction), ...options);
    }
    byId("label").addEventListener("change", ({ target }) => {
      const [direction, kind = null] = target.value.split(" ");
      decider.relabel(direction, kind);
    });
    for (const name of ["list", "select"]) selection.addEventListener(name, () => this.#show());
    review.addEventListener("totals", () => this.#show());
    this.#show();
  }

  #caption() {
    const { group } = this.#selection;
    if (!group || group.isZone) return null;
    const { id, caption: text } = group;
    const action = { kind: "caption", site: id, words: "Edited the caption" };
    return { text, action, shows: (value) => ({ captions: { [id]: value } }) };
  }

  #note() {
    const id = this.#selection.object?.id;
    if (!id) return null;
    const action = { kind: "note", change: id, words: "Edited the note on an object" };
    const text = this.#review.value("notes", id) ?? "";
    return { text, action, shows: (value) => ({ notes: { [id]: value } }) };
  }

  #show() {
    this.caption.show();
    this.note.show();
    const { group, change, object } = this.#selection;
    const facts =
      change && group ? this.#objectFacts(change, group) : group && this.#groupFacts(group);
    byId("site-name").textContent = group?.name ?? "Nothing is selected";
    byId("caption").hidden = !group || Boolean(group.isZone);
    showText(byId("details"), group?.isZone && group.details);
    Object.assign(byId("facts"), { textContent: facts ?? "", title: facts ?? "" });
    byId("plan").textContent = describeVerdicts(this.#selection);
    byId("note").placeholder = object ? "Note on this object (N)" : "Click an object, or press L";
    const label = object ? labelOf(object) : "";
    Object.assign(byId("label"), { disabled: !object, value: label });
    for (const name of ["accept", "reject"]) command(name).disabled = !group;
    for (const name of OBJECT_COMMANDS) command(name).disabled = !object;
  }

  #groupFacts(group) {
    const notes = group.changes.filter(({ id }) => this.#review.value("notes", id)).length;
    return joined(
      totalsOf(group, this.#review),
      group.changes.length && `${percent(group.confidence)} sure`,
      periodOf(group, this.#review.result),
      group.isZone ? permitsOf(group) : this.#zoneFacts(group.changes),
      group.status !== "unchanged" && (STATUS_WORDS[group.status] ?? group.status),
      notes && count(notes, "note"),
      group.edited ? "caption edited" : group.disagrees && "the caption disagrees with the map",
    );
  }

  #objectFacts(change, group) {
    const direction = this.#review.result.isInventory ? "" : ` ${change.direction}`;
    return joined(
      `Object ${group.changes.indexOf(change) + 1} of ${group.changes.length}`,
      `${change.class}${direction} (${area(change.area)})`,
      change.status !== "drawn" && `${percent(change.confidence)} sure`,
      periodOf(change, this.#review.result),
      change.doubtful && "rests on a single date",
      this.#zoneFacts([change]),
      STATUS_WORDS[change.status] ?? change.status,
    );
  }

  #zoneFacts(changes) {
    const zones = this.#zones.of(changes);
    if (zones.length === 1) return [zones[0].zone, zones[0].details, permitsOf(zones[0])];
    const lacking = zones.filter(({ unexplained }) => unexplained).length;
    return zones.length
      ? [count(zones.length, this.#zones.noun), ...(lacking ? [count(lacking, "lead")] : [])]
      : [];
  }
}
