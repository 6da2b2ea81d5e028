// Which objects, sites and zones the filter form lets through, and in what order.

import { isAccepted } from "./review.js";
import { plain, units } from "./words.js";

const compareText = new Intl.Collator(undefined, { numeric: true }).compare;
const DIRECTION_ORDER = { removed: 0, built: 1, described: 2, null: 2 };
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

const has = (texts, part) => texts.some((text) => ` ${text} `.includes(part));

/** Ways in which some texts can hold the words of a search, from the strictest. */
const MATCHES = [
  (texts, words) => texts.includes(words.join(" ")),
  (texts, words) => has(texts, ` ${words.join(" ")} `),
  (texts, words) => has(texts, ` ${words.join(" ")}`),
  (texts, words) => words.every((word) => has(texts, ` ${word} `)),
  (texts, words) => words.every((word) => has(texts, word)),
];

export class Filter {
  #zones;
  #matches;

  constructor(form, zones) {
    const { words, sort, listing, period, ...limits } = Object.fromEntries(new FormData(form));
    const bound = (text, otherwise) => (text === "" ? otherwise : Number(text));
    this.#zones = zones;
    this.listing = listing;
    this.ofZones = listing !== "sites";
    this.period = bound(period, null);
    this.words = plain(words).split(" ").filter(Boolean);
    // So that "1 Main St" finds "11 Main St" only if nothing fits it better.
    const all = this.words.length ? [...zones.all.values()] : [];
    this.#matches =
      MATCHES.find((fits) => all.some(({ texts }) => fits(texts, this.words))) ?? MATCHES.at(-1);
    this.order = ORDERS[sort];
    this.limits = limits;
    this.limitCount = Object.values(limits).filter(Boolean).length;
    this.areas = [bound(limits.leastArea, 0), bound(limits.mostArea, Infinity)].map((size) => size * units.m2);
    this.percents = [bound(limits.leastConfidence, 0), bound(limits.mostConfidence, 100)];
  }

  /** Whether an object, or a group that has none, is within the limits. */
  admits(item) {
    const { direction, kind, status, zone } = this.limits;
    return (
      (!direction || item.direction === direction) &&
      (!kind || item.kind === kind) &&
      (!status || status === (isAccepted(item) ? "accepted" : item.status)) &&
      (!zone || item.zone === zone) &&
      (this.period === null || !item.span || within(this.period + 0.5, item.span)) &&
      within(item.area, this.areas) &&
      within(Math.round(100 * item.confidence), this.percents)
    );
  }

  /** A zone with no change is listed only in answer to a search. */
  candidates(sites) {
    if (!this.ofZones) return [...sites.values()].filter((site) => !site.gone);
    const zones = [...this.#zones.all.values()];
    if (this.listing === "unexplained") return zones.filter((zone) => zone.isLead);
    return this.words.length ? zones : zones.filter((zone) => zone.changes.length);
  }

  hasWords(group) {
    if (!this.words.length) return true;
    // One zone at a time, or "3 Elm" would find a site that lies in 3 Oak Road and 1 Elm Street.
    const zones = group.isZone ? [group] : this.#zones.of(group.changes);
    const caption = group.isZone ? [] : [plain(group.caption)];
    const fits = ({ texts }) => this.#matches([...caption, ...texts], this.words);
    return MATCHES.at(-1)(caption, this.words) || zones.some(fits);
  }

  /** The groups that have all of the words and an object within the limits, in order. */
  apply(groups) {
    const admits = (item) => this.admits(item);
    const passes = (group) =>
      (group.changes.length ? group.changes.some(admits) : admits(group)) && this.hasWords(group);
    return groups.filter(passes).sort(this.order);
  }
}

const within = (value, [least, most]) => least <= value && value <= most;
