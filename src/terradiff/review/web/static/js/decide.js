// Accepting, rejecting and undoing, and where the selection goes afterwards.

export class Decider {
  #review;
  #selection;
  #sync;
  #places = new Map(); // For each action of this tab, what was selected when it was made.

  constructor(review, selection, sync) {
    this.#review = review;
    this.#selection = selection;
    this.#sync = sync;
  }

  /** The selection moves on at once, so that the next key need not wait for the disk. */
  async judge(verdict) {
    const { site, change } = this.#selection;
    if (!site) return;
    if (change) this.#selection.stepObject(1);
    if (!this.#selection.change) this.#selection.step(1);
    const saved = await this.#sync.save(() => this.#judgement(verdict, site.id, change));
    if (saved) this.#places.set(this.#review.standing.lastAction, [site.id, change?.id]);
  }

  async undo() {
    let action;
    const saved = await this.#sync.save(() => {
      action = this.#review.standing.lastAction;
      return action && { kind: "undo", action };
    });
    const [site, change] = this.#places.get(action) ?? [];
    if (saved && this.#review.sites.has(site)) {
      this.#selection.travel(this.#review.sites.get(site), this.#review.changes.get(change));
    }
  }

  /** A verdict on a site spares the objects already decided, unless it reverses the whole site. */
  #judgement(verdict, siteId, change) {
    const site = this.#review.sites.get(siteId);
    if (!site) return null;
    if (!site.changes.length) return { kind: "judgeSite", verdict, site: site.id };
    const shown = site.changes.filter((each) => this.#selection.filter.admits(each));
    const open = shown.filter((each) => each.status === "unreviewed");
    const reverses = !open.length && site.status !== `${verdict}ed`;
    const targets = change ? [change] : reverses ? shown : open;
    if (!targets.length) return null;
    return { kind: "judge", verdict, changes: targets.map((each) => each.id) };
  }
}
