// The filtered list of groups, which are sites or zones, and the place in it. It fires "list" when
// the groups change, "select" when the place does, and "travel" when the map should follow.

import { Filter } from "./filters.js";

export class Selection extends EventTarget {
  #review;
  #zones;
  #form;
  #groupId = null;
  #changeId = null;
  #place = 0;
  #left = null; // The id of the group to go back to, after a visit to another.
  #listed = new Map();

  constructor(review, zones, form) {
    super();
    this.#review = review;
    this.#zones = zones;
    this.#form = form;
    this.#refilter();
    const remembered = this.find(Number(location.hash.slice(1)));
    this.select(remembered ?? this.groups[0]);

    const onFilter = () => {
      this.#refilter();
      if (this.index < 0) this.travel(this.groups[0]);
      else this.select(this.group);
    };
    form.addEventListener("input", onFilter);
    form.addEventListener("reset", () => setTimeout(onFilter));
    review.addEventListener("change", () => {
      if (review.judged && !this.filter.limits.status) this.dispatchEvent(new Event("list"));
      else this.#refilter();
    });
    zones.addEventListener("change", () => {
      if (this.filter.ofZones || this.filter.words.length) this.#refilter();
      else this.dispatchEvent(new Event("list"));
    });
  }

  find(id) {
    const group = this.#review.sites.get(id) ?? this.#zones.all.get(id);
    return group?.gone ? undefined : group;
  }

  get group() {
    return this.find(this.#groupId);
  }

  /** One object of the group, or nothing if all of the group is selected. */
  get change() {
    return this.#review.change(this.#changeId);
  }

  /** The object that an edit is about: the selected one, or the group's only one. */
  get object() {
    return this.change ?? (this.group?.changes.length === 1 ? this.group.changes[0] : undefined);
  }

  /** The group's place in the list, or -1. */
  get index() {
    return this.#listed.get(this.#groupId) ?? -1;
  }

  isListed(id) {
    return this.#listed.has(id);
  }

  /** The group that the list shows an object in. */
  groupOf(change) {
    if (this.group?.changes.includes(change)) return this.group;
    const holds = (zone) => zone.changes.includes(change);
    return (this.filter.ofZones && this.groups.find(holds)) || this.find(change.site);
  }

  /** Whether the filters let an object through. */
  admits(change) {
    return (this.filter.ofZones || this.isListed(change.site)) && this.filter.admits(change);
  }

  select(group, change) {
    if (group?.id !== this.#groupId) this.#left = null;
    this.#groupId = group?.id ?? null;
    this.#changeId = change?.id ?? null;
    if (this.index >= 0) this.#place = this.index;
    this.dispatchEvent(new Event("select"));
  }

  /** Select what was just drawn. The next step goes back to the place in the list. */
  visit(group, change) {
    const left = this.#left ?? this.#groupId;
    this.#groupId = group?.id ?? null;
    this.#left = left === this.#groupId ? null : left;
    this.select(group, change);
  }

  /** The index of the group that the list keeps in view, or -1. */
  get place() {
    return this.#listed.get(this.#left) ?? this.index;
  }

  travel(group, change) {
    this.select(group, change);
    if (this.group) this.dispatchEvent(new Event("travel"));
  }

  /** Go 1 or -1 groups on. If the group has left the list, its successor has taken its place. */
  step(by) {
    if (this.isListed(this.#left)) return this.travel(this.find(this.#left));
    const from = this.index < 0 && by > 0 ? this.#place - 1 : this.#place;
    const group = this.groups[Math.min(Math.max(from + by, 0), this.groups.length - 1)];
    if (group) this.travel(group);
  }

  /** Go round the group's objects, with the whole group between the last and the first. */
  stepObject(by) {
    if (!this.group) return;
    const isStop = (change) => change === this.change || this.filter.admits(change);
    const stops = [undefined, ...this.group.changes.filter(isStop)];
    const from = Math.max(stops.indexOf(this.change), 0);
    this.select(this.group, stops.at((from + by) % stops.length));
  }

  #refilter() {
    this.filter = new Filter(this.#form, this.#zones);
    /** All that the list could hold, were there no search and no limits. */
    this.candidates = this.filter.candidates(this.#review.sites);
    this.groups = this.filter.apply(this.candidates);
    this.#listed = new Map();
    this.groups.forEach(({ id }, index) => this.#listed.set(id, index));
    if (this.index >= 0) this.#place = this.index;
    this.dispatchEvent(new Event("list"));
  }
}
