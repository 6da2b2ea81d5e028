// Verdicts, relabelling, undo and redo, and where the selection goes afterwards.

import { announce } from "./messages.js";
import { isAccepted, labelOf } from "./review.js";
import { count, tally } from "./words.js";

const PAST = { accept: "Accepted", reject: "Rejected", undo: "Undid", redo: "Redid" };

/** The objects that a verdict would go to. Those decided are spared while any is to review. */
function targetsOf(verdict, { group, change, filter }) {
  const shown = change ? [change] : group.changes.filter((each) => filter.admits(each));
  const open = shown.filter(({ status }) => status === "unreviewed");
  if (open.length) return open;
  if (verdict === "reject") return shown.filter(isAccepted);
  return shown.some(isAccepted) ? [] : shown;
}

/** What A and R would do to the selection, in words. */
export function describeVerdicts(selection) {
  const { group, change, filter } = selection;
  if (!group?.changes.length)
    return group && !group.isZone ? "A accepts and R rejects the caption." : "";
  const [accepts, rejects] = ["accept", "reject"].map((verdict) => targetsOf(verdict, selection));
  const these = (targets, state) =>
    change ? "this object only" : `the ${count(targets.length, "object")} ${state}`;
  let sentence = "";
  if (accepts.length && rejects.length) {
    sentence = `A accepts and R rejects ${these(accepts, "to review")}.`;
  } else if (accepts.length) sentence = `A accepts ${these(accepts, "that you rejected")}.`;
  else if (rejects.length) sentence = `R rejects ${these(rejects, "that you accepted or drew")}.`;
  if (change) return sentence;

  const targets = new Set([...accepts, ...rejects]);
  const spared = group.changes.filter((each) => !targets.has(each));
  const shown = spared.filter((each) => filter.admits(each));
  const accepted = shown.filter(isAccepted).length;
  const parts = tally({
    accepted,
    rejected: shown.length - accepted,
    "hidden by a filter": spared.length - shown.length,
  });
  return parts.length ? `${sentence} Not touched: ${parts.join(", ")}.`.trim() : sentence;
}

export class Decider {
  #review;
  #selection;
  #sync;
  #made = new Map(); // By token, this tab's entries, each with what was selected.

  constructor(review, selection, sync) {
    this.#review = review;
    this.#selection = selection;
    this.#sync = sync;
  }

  /** Every action but undo and redo goes through here. Its words get the place added. */
  save(action, options, { group, change } = this.#selection) {
    const words = group
      ? `${action.words} in ${group.name.replace(/^./, (c) => c.toLowerCase())}`
      : action.words;
    const entry = this.#sync.save({ ...action, words }, options);
    this.#made.set(entry.action.token, { entry, group, change });
    return entry;
  }

  judge(verdict) {
    const selection = this.#selection;
    const { group, change } = selection;
    if (!group) return;
    const targets = targetsOf(verdict, selection);
    // First, because the verdict may take the selection out of the filtered list.
    if (change) selection.stepObject(1);
    if (!selection.change) selection.step(1);
    const status = `${verdict}ed`;
    if (targets.length) {
      this.judgeObjects(verdict, targets, { group, change });
    } else if (group.direction === "described" && !group.isZone && group.status !== status) {
      const words = `${PAST[verdict]} the caption`;
      const shows = { siteStatuses: { [group.id]: status } };
      this.save({ kind: "judgeSite", verdict, site: group.id, words }, { shows }, { group });
    }
  }

  judgeObjects(verdict, objects, place) {
    const changes = objects.map(({ id }) => id);
    const words = `${PAST[verdict]} ${count(changes.length, "object")}`;
    const shows = { statuses: Object.fromEntries(changes.map((id) => [id, `${verdict}ed`])) };
    return this.save({ kind: "judge", verdict, changes, words }, { shows }, place);
  }

  /** What the user sees now of some objects, for an action on them that takes a while to make. */
  snapshot(objects) {
    return this.#sync.snapshot({
      statuses: Object.fromEntries(objects.map(({ id }) => [id, null])),
    });
  }

  relabel(direction, kind) {
    const { id } = this.#selection.object;
    const words = `Relabelled an object as ${kind ? `${direction} (${kind})` : direction}`;
    const shows = { labels: { [id]: labelOf({ direction, kind }) } };
    this.save({ kind: "relabel", change: id, direction, to: kind, words }, { shows });
  }

  /** A new building becomes a demolition and an extension a reduction, or the reverse. */
  flip() {
    const { direction, kind } = this.#selection.object;
    const { kinds } = this.#review.result;
    const other = direction === "built" ? "removed" : "built";
    this.relabel(other, kind && (kinds[other][kinds[direction].indexOf(kind)] ?? kinds[other][0]));
  }

  nextKind() {
    const { direction, kind } = this.#selection.object;
    const kinds = this.#review.result.kinds[direction];
    this.relabel(direction, kinds[(kinds.indexOf(kind) + 1) % kinds.length]);
  }

  /** `kind` is "undo" or "redo". */
  retrace(kind, step = (kind === "undo" ? this.#review.done : this.#review.undone).at(-1)) {
    if (!step) return announce(`Nothing to ${kind}`);
    const { entry, group, change } = this.#made.get(step.name) ?? {};
    const words = `${PAST[kind]}: ${step.words.slice(0, 400) || "an earlier decision"}`;
    const shows = kind === "undo" ? entry?.was : entry?.shows;
    this.#sync.save({ kind, action: step.name, words }, { shows });
    if (group) this.#selection.travel(group, change);
  }
}
