// The result with its decisions laid over it. It fires "change" when they change, and "totals" when
// the server has counted again.

export const isAccepted = ({ status }) => ["accepted", "drawn", "kept"].includes(status);
export const labelOf = ({ direction, kind }) => (kind ? `${direction} ${kind}` : direction);

export class Review extends EventTarget {
  /** The server's latest numbers, which the page shows and never works out itself. */
  totals = null;
  sites = new Map();
  changes = new Map();
  /** The outlines of the actions that are not saved yet. */
  sketches = [];
  /** The objects whose verdicts the last update changed, or null if it changed more than that. */
  judged = null;
  #unsaved = {};

  constructor(result, standing) {
    super();
    this.result = result;
    this.#adopt(result);
    this.update(standing, []);
  }

  /** What is decided, saved or not, in one `part` of the standing. Null if nothing is. */
  value(part, key) {
    return valueIn(this.#unsaved, this.standing, part, key);
  }

  /** Take the server's latest word on the decisions, and the outbox's entries on top of it. */
  update(standing, entries) {
    const old = { unsaved: this.#unsaved, standing: this.standing };
    this.standing = standing;
    this.#replay(entries);
    this.judged = old.standing ? this.#judgedSince(old) : null;
    if (this.judged) {
      for (const change of this.judged) this.#updateChange(change);
      for (const site of new Set(this.judged.map(({ site }) => site))) {
        if (this.sites.has(site)) this.#updateSite(this.sites.get(site));
      }
    } else this.#regroup(old.standing);
    this.dispatchEvent(new Event("change"));
  }

  count(totals) {
    this.totals = totals;
    this.dispatchEvent(new Event("totals"));
  }

  /** An object, unless another outline has taken its place. */
  change(id) {
    const change = this.changes.get(id);
    return change?.status === "replaced" ? undefined : change;
  }

  /** Most updates are verdicts, and must not cost a pass over a county's objects. */
  #judgedSince({ unsaved, standing }) {
    const differing = (part) => {
      const layers = [unsaved, this.#unsaved];
      if (standing !== this.standing) layers.push(standing, this.standing);
      return layers
        .flatMap((layer) => Object.keys(layer[part] ?? {}))
        .filter((key) => valueIn(unsaved, standing, part, key) !== this.value(part, key));
    };
    const added = ({ changes }) => changes.map(({ id }) => id).join();
    if (added(standing) !== added(this.standing)) return null;
    if (["labels", "captions", "siteStatuses"].some((part) => differing(part).length)) return null;
    const judged = differing("statuses").flatMap((id) => this.changes.get(id) ?? []);
    const movesOut = ({ id, status }) => [status, this.value("statuses", id)].includes("replaced");
    return judged.some(movesOut) ? null : judged;
  }

  #regroup(oldStanding) {
    for (const { id } of oldStanding?.sites ?? []) this.sites.delete(id);
    for (const { id } of oldStanding?.changes ?? []) this.changes.delete(id);
    this.#adopt(this.standing);
    for (const site of this.sites.values()) site.changes.length = 0;
    for (const change of this.changes.values()) {
      this.#updateChange(change);
      if (change.status !== "replaced") this.sites.get(change.site)?.changes.push(change);
    }
    for (const site of this.sites.values()) this.#updateSite(site);
  }

  #adopt({ sites, changes }) {
    for (const site of sites) {
      this.sites.set(site.id, { ...site, name: `Site ${site.id}`, found: site, changes: [] });
    }
    for (const change of changes) this.changes.set(change.id, { ...change, found: change });
  }

  #replay(entries) {
    this.done = [...this.standing.done];
    this.undone = [...this.standing.undone];
    this.#unsaved = {};
    for (const { action, shows } of entries) {
      if (action.kind === "undo") move(action.action, this.done, this.undone);
      else if (action.kind === "redo") move(action.action, this.undone, this.done);
      else [this.done, this.undone] = [[...this.done, { ...action, name: action.token }], []];
      for (const part in shows) {
        // An object stays until the server has made its heirs, so that keys still have it to act on.
        const values = Object.entries(shows[part]).filter(
          ([, value]) => part !== "statuses" || value !== "replaced",
        );
        Object.assign((this.#unsaved[part] ??= {}), Object.fromEntries(values));
      }
    }
    const inForce = new Set(this.done.map(({ name }) => name));
    this.sketches = entries.flatMap(
      (each) => (inForce.has(each.action.token) && each.sketches) || [],
    );
  }

  #updateChange(change) {
    const label = this.value("labels", change.id)?.split(" ");
    change.direction = label ? label[0] : change.found.direction;
    change.kind = label ? (label[1] ?? null) : change.found.kind;
    change.status = this.value("statuses", change.id) ?? "unreviewed";
  }

  #updateSite(site) {
    const caption = this.value("captions", site.id);
    site.caption = caption ?? site.found.caption;
    site.edited = caption !== null;
    site.gone = !site.changes.length && site.evidence !== "caption";
    sumUp(site);
    if (site.changes.length) return;
    site.direction = "described";
    site.status = this.value("siteStatuses", site.id) ?? "unreviewed";
  }
}

/** What a site or a zone is sorted by. Rejected objects count, so that a verdict never moves it. */
export function sumUp(group) {
  let [area, weighted, built, status, zone] = [0, 0, 0, "rejected", null];
  for (const change of group.changes) {
    area += change.area;
    weighted += change.area * change.confidence;
    zone ??= change.zone;
    if (change.direction === "built") built += change.area;
    if (change.status === "unreviewed") status = "unreviewed";
    else if (status === "rejected" && isAccepted(change)) status = "accepted";
  }
  group.status = status;
  group.area = area;
  group.confidence = area ? weighted / area : 0;
  group.direction = 2 * built >= area ? "built" : "removed";
  group.zone = zone;
}

function valueIn(unsaved, standing, part, key) {
  const value = unsaved[part]?.[key];
  return value === undefined ? (standing[part][key] ?? null) : value;
}

function move(name, from, to) {
  const index = from.findIndex((each) => each.name === name);
  if (index >= 0) to.push(...from.splice(index, 1));
}
