// Which objects and sites the filter form lets through, and in what order.

import { isAccepted } from "./review.js";

const compareText = new Intl.Collator(undefined, { numeric: true }).compare;
const DIRECTION_ORDER = { removed: 0, built: 1, described: 2 };
const objectsFirst = (a, b) => !a.changes.length - !b.changes.length;

const ORDERS = {
  largest: (a, b) => b.area - a.area,
  smallest: (a, b) => objectsFirst(a, b) || a.area - b.area,
  leastSure: (a, b) => objectsFirst(a, b) || a.confidence - b.confidence,
  surest: (a, b) => b.confidence - a.confidence,
  direction: (a, b) => DIRECTION_ORDER[a.direction] - DIRECTION_ORDER[b.direction],
  zone: (a, b) => (a.zone === null) - (b.zone === null) || compareText(a.zone, b.zone),
  caption: (a, b) => compareText(a.caption, b.caption),
};

export class Filter {
  constructor(form) {
    const { words, sort, ...limits } = Object.fromEntries(new FormData(form));
    const bound = (text, otherwise) => (text === "" ? otherwise : Number(text));
    this.words = words.toLowerCase().split(/\s+/).filter(Boolean);
    this.order = ORDERS[sort];
    this.limits = limits;
    this.limitCount = Object.values(limits).filter(Boolean).length;
    this.areas = [bound(limits.leastArea, 0), bound(limits.mostArea, Infinity)];
    this.percents = [bound(limits.leastConfidence, 0), bound(limits.mostConfidence, 100)];
  }

  /** Whether an object, or a site that has none, is within the limits. */
  admits(item) {
    const { direction, status, zone } = this.limits;
    return (
      (!direction || item.direction === direction) &&
      (!status || status === (isAccepted(item) ? "accepted" : item.status)) &&
      (!zone || item.zone === zone) &&
      within(item.area, this.areas) &&
      within(Math.round(100 * item.confidence), this.percents)
    );
  }

  /** The sites that have all of the words and an object within the limits, in order. */
  apply(sites) {
    const passes = (site) => {
      const items = site.changes.length ? site.changes : [site];
      const text = this.words.length ? `${site.caption} ${site.zone ?? ""}`.toLowerCase() : "";
      return this.words.every((word) => text.includes(word)) && items.some((i) => this.admits(i));
    };
    return [...sites].filter(passes).sort((a, b) => this.order(a, b) || a.id - b.id);
  }
}

const within = (value, [least, most]) => least <= value && value <= most;
