// The user's zones, such as parcels, as groups of objects that the list can hold in place of sites.

import { getJson } from "./http.js";
import { sumUp } from "./review.js";
import { headline, plain } from "./words.js";

export class Zones extends EventTarget {
  all = new Map();
  #review;
  #byObject = new Map();
  #counted = [];

  /** They are fetched after the page has opened, as a county has very many. It fires "change". */
  constructor(review) {
    super();
    this.#review = review;
    this.noun = review.result.zoneNoun;
    review.addEventListener("change", () => this.#regroup());
    review.addEventListener("totals", () => this.all.size && this.#recount());
  }

  async load() {
    const title = headline(this.noun);
    for (const [index, found] of (await getJson("api/zones")).entries()) {
      const texts = [found.name, ...found.details.split(" · "), ...(found.stacked?.split(", ") ?? [])].map(plain);
      const name = found.name.toLowerCase().startsWith(this.noun)
        ? found.name
        : `${title} ${found.name}`;
      const zone = { ...found, id: `z${index}`, index, isZone: true, found, name, texts };
      this.all.set(zone.id, Object.assign(zone, { caption: found.details, changes: [] }));
      this.#count(zone, found);
    }
    this.#recount();
  }

  /** Those that have a share in some of the objects. */
  of(changes) {
    return [...new Set(changes.flatMap(({ id }) => this.#byObject.get(id) ?? []))];
  }

  /** Only the zones that the review has changed, now or at the last count. */
  #recount() {
    const counted = this.#review.totals?.zones ?? {};
    for (const index of new Set([...this.#counted, ...Object.keys(counted)])) {
      const zone = this.all.get(`z${index}`);
      this.#count(zone, counted[index] ?? zone.found);
    }
    this.#counted = Object.keys(counted);
    this.dispatchEvent(new Event("change"));
  }

  #count(zone, { totals, unexplained, reason, added = [] }) {
    // A parcel stays in the list when its buildings are rejected, so that the list holds still.
    zone.isLead = Boolean(unexplained || zone.found.unexplained);
    Object.assign(zone, { totals, unexplained, reason, objects: [...zone.found.objects, ...added] });
    for (const id of zone.objects) this.#byObject.set(id, [...this.of([{ id }]), zone]);
    this.#regroupOne(zone);
  }

  #regroup() {
    const { judged } = this.#review;
    for (const zone of judged ? this.of(judged) : this.all.values()) this.#regroupOne(zone);
  }

  #regroupOne(zone) {
    zone.changes = zone.objects.flatMap((id) => this.#review.change(id) ?? []);
    sumUp(zone);
    zone.zone = zone.found.name;
    if (!zone.changes.length) Object.assign(zone, { status: "unchanged", direction: null });
  }
}
