// The filtered list of sites and the place in it. It fires "list" when the sites change, "select"
// when the place does, and "travel" when the map should follow.

import { Filter } from "./filters.js";

export class Selection extends EventTarget {
  #review;
  #form;
  #siteId = null;
  #changeId = null;
  #place = 0;
  #listed = new Map();

  constructor(review, form) {
    super();
    this.#review = review;
    this.#form = form;
    this.#refilter();
    const remembered = review.sites.get(Number(location.hash.slice(1)));
    this.select(remembered ?? this.sites[0]);

    const onFilter = () => {
      this.#refilter();
      if (!this.#listed.has(this.#siteId)) this.travel(this.sites[0]);
      else this.select(this.site);
    };
    form.addEventListener("input", onFilter);
    form.addEventListener("reset", () => setTimeout(onFilter));
    review.addEventListener("change", () => this.#refilter());
  }

  get site() {
    return this.#review.sites.get(this.#siteId);
  }

  /** One object of the site, or nothing if all of the site is selected. */
  get change() {
    return this.#review.changes.get(this.#changeId);
  }

  /** The site's place in the list, or -1. */
  get index() {
    return this.#listed.get(this.#siteId) ?? -1;
  }

  /** Whether the filters let an object through. */
  admits(change) {
    return this.#listed.has(change.site) && this.filter.admits(change);
  }

  select(site, change) {
    this.#siteId = site?.id ?? null;
    this.#changeId = change?.id ?? null;
    if (this.index >= 0) this.#place = this.index;
    this.dispatchEvent(new Event("select"));
  }

  travel(site, change) {
    this.select(site, change);
    if (site) this.dispatchEvent(new Event("travel"));
  }

  /** Go 1 or -1 sites on. If the site has left the list, its successor has taken its place. */
  step(by) {
    const from = this.index < 0 && by > 0 ? this.#place - 1 : this.#place;
    const site = this.sites[Math.min(Math.max(from + by, 0), this.sites.length - 1)];
    if (site) this.travel(site);
  }

  /** Go round the site's objects, with the whole site between the last and the first. */
  stepObject(by) {
    if (!this.site) return;
    const stops = [undefined, ...this.site.changes.filter((change) => this.admits(change))];
    const from = Math.max(stops.indexOf(this.change), 0);
    this.select(this.site, stops.at((from + by) % stops.length));
  }

  #refilter() {
    this.filter = new Filter(this.#form);
    this.sites = this.filter.apply(this.#review.sites.values());
    this.#listed = new Map(this.sites.map((site, index) => [site.id, index]));
    if (this.index >= 0) this.#place = this.index;
    this.dispatchEvent(new Event("list"));
  }
}
