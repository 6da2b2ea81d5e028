// Saving actions in order, however long the server is away, and following other tabs. It fires
// "back" when the server answers again.

import { clashesOf, overrules } from "./conflicts.js";
import { getJson, postJson } from "./http.js";
import { announce, showError, showFiles, showSaving } from "./messages.js";
import { Outbox } from "./outbox.js";

const POLL_MS = 1000;
const PATIENCE_MS = 20_000; // A server that hangs counts as away. Asking again does no harm.
const COUNT_DELAY_MS = 150;
const [NO_TOKEN, OUT_OF_DATE, FIRST_UNAVAILABLE] = [401, 412, 502]; // HTTP statuses.

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const patiently = () => ({ signal: AbortSignal.timeout(PATIENCE_MS) });
const newToken = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

export class Sync extends EventTarget {
  #review;
  #outbox = new Outbox();
  #waiting = new Map(); // For each entry of this tab, what to call once it is saved or dropped.
  #foreignRevision; // The latest that another tab made.
  #trouble = null;
  #wake = () => {};
  #counting = false;
  #leaving = false;

  constructor(review) {
    super();
    this.#review = review;
    this.#foreignRevision = review.standing.revision;
    addEventListener("beforeunload", (event) => {
      if (this.#outbox.entries.length && !this.#leaving) event.preventDefault();
    });
    addEventListener("pagehide", () => this.refreshReport());
    document.addEventListener("visibilitychange", () => this.#wake());
    if (this.#outbox.entries.length) this.#show();
    this.#run();
  }

  /** What the user sees now of the values in `shows`, by which a conflict is later known. */
  snapshot(shows) {
    const values = (part) => Object.keys(shows[part]).map((k) => [k, this.#review.value(part, k)]);
    const was = Object.keys(shows).map((part) => [part, Object.fromEntries(values(part))]);
    return { was: Object.fromEntries(was), seen: this.#review.standing.revision };
  }

  /**
   * Show an action at once and save it in its turn. `shows` holds the values that it sets, by their
   * part of the standing. The entry's `saved` resolves to whether the server took it.
   */
  save(action, { shows = {}, sketches, start = this.snapshot(shows) } = {}) {
    const { edition } = this.#review.result;
    const entry = { action: { ...action, token: newToken() }, edition, shows, sketches, ...start };
    this.#outbox.add(entry);
    entry.saved = new Promise((resolve) => this.#waiting.set(entry, resolve));
    announce(action.words);
    this.#show();
    this.#wake();
    return entry;
  }

  /** Resolves once all is saved, so that an export lacks nothing. */
  async settled() {
    while (this.#outbox.entries.length) {
      if (this.#trouble) throw new Error(`Some decisions are not saved yet. ${this.#trouble}`);
      await pause(50);
    }
  }

  refreshReport() {
    // A failure shows when the report is opened, and the server tries again as it stops.
    fetch("report.html", { method: "POST", keepalive: true }).catch(() => {});
  }

  async #run() {
    while (!this.#leaving) {
      this.#count();
      const [entry] = this.#outbox.entries;
      try {
        if (entry) await this.#send(entry);
        else if (!document.hidden || this.#trouble) await this.#fetchNews();
        if (this.#trouble) this.dispatchEvent(new Event("back"));
        this.#trouble = null;
      } catch (error) {
        this.#trouble = error.message;
      }
      showSaving(this.#outbox, this.#trouble);
      if (this.#trouble || !(entry || this.#outbox.entries.length)) {
        await Promise.race([pause(POLL_MS), new Promise((resolve) => (this.#wake = resolve))]);
      }
    }
  }

  async #send(entry) {
    if (!(await this.#survivesConflict(entry))) return this.#finish(entry, false);
    const action = { ...entry.action, revision: this.#review.standing.revision };
    try {
      const url = `api/actions?edition=${entry.edition}`;
      this.#finish(entry, true, await postJson(url, action, patiently()));
    } catch (error) {
      if (!error.status || error.status === NO_TOKEN || error.status >= FIRST_UNAVAILABLE)
        throw error;
      await this.#fetchNews(); // A refusal counts only if this is still the same result's server.
      if (error.status === OUT_OF_DATE || this.#leaving) return;
      showError(`Not saved: ${action.words}. ${error.message}`);
      this.#finish(entry, false);
    }
  }

  /** Where another tab has changed the same thing, the user chooses. */
  async #survivesConflict(entry) {
    const isStale = entry.seen < this.#foreignRevision;
    const clashes = isStale ? clashesOf(entry, this.#review.standing) : [];
    if (!clashes.length) return true;
    const isMine = await overrules(entry, clashes, this.#review);
    for (const { part, key, theirs } of clashes) entry.was[part][key] = theirs;
    if (isMine || entry.action.kind !== "judge") return isMine;
    // The verdict still goes to the objects that the other tab left alone.
    for (const { key } of clashes) delete entry.shows.statuses[key];
    entry.action.changes = Object.keys(entry.shows.statuses);
    return entry.action.changes.length > 0;
  }

  #finish(entry, saved, standing) {
    if (!saved) announce("");
    this.#outbox.remove(entry);
    if (standing) this.#passOn(entry, standing);
    this.#show(standing);
    this.#waiting.get(entry)?.(saved);
    this.#waiting.delete(entry);
  }

  /** What waits to be said of a redrawn object shows on its heirs, as the server will have it. */
  #passOn({ shows }, standing) {
    const heirs = standing.changes.filter(({ id }) => !this.#review.changes.has(id));
    const redrawn = Object.keys(shows.statuses ?? {}).filter(
      (id) => shows.statuses[id] === "replaced",
    );
    for (const entry of this.#outbox.entries) {
      for (const part of ["labels", "notes"]) {
        const old = redrawn.find((id) => id in (entry.shows[part] ?? {}));
        for (const { id } of old ? heirs : []) {
          entry.shows[part][id] = entry.shows[part][old];
          entry.was[part][id] = standing[part][id] ?? null;
        }
      }
    }
  }

  async #fetchNews() {
    const url = `api/state?revision=${this.#review.standing.revision}`;
    const standing = await getJson(url, patiently());
    showFiles(standing.files);
    if (standing.edition !== this.#review.result.edition) {
      this.#leaving = true;
      location.reload();
    } else if ("revision" in standing) {
      this.#foreignRevision = standing.revision;
      announce(`Elsewhere: ${standing.lastWords || "a decision"}`);
      this.#show(standing);
    }
  }

  #show(standing = this.#review.standing) {
    this.#review.update(standing, this.#outbox.entries);
    showSaving(this.#outbox, this.#trouble);
  }

  /** One count at a time, and after a pause, as a large result's takes the server a while. */
  async #count() {
    const review = this.#review;
    if (this.#counting || review.totals?.revision === review.standing.revision) return;
    this.#counting = true;
    await pause(COUNT_DELAY_MS);
    const totals = await getJson("api/totals").catch(() => null); // The next turn tries again.
    this.#counting = false;
    if (totals) review.count(totals);
  }
}
