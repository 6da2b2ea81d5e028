// The selected parcel's reason and permits, and closing it as a lead.

import { byId, element, showText } from "./dom.js";
import { getJson, postJson } from "./http.js";
import { announce, showError } from "./messages.js";
import { joined } from "./words.js";

const USUAL = ["Added to the roll", "Already on the roll", "Permit found", "Needs no permit", "Nothing was built"];

const today = () => new Date(Date.now() - new Date().getTimezoneOffset() * 60_000).toISOString().slice(0, 10);

export class Lead {
  #selection;
  #zones;
  #visits = new Map();
  #fields = byId("visit-form").elements;
  #asked;

  constructor(review, selection, zones) {
    this.#selection = selection;
    this.#zones = zones;
    if (!review.result.hasPermits) return;
    byId("lead").hidden = false;
    for (const name of ["list", "select"]) selection.addEventListener(name, () => this.#show());
    zones.addEventListener("change", () => this.#show());
    byId("visit-form").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#save(this.#fields.outcome.value);
    });
    byId("reopen").addEventListener("click", () => this.#save(""));
    // Another tab, or a table that was given back, may have closed some meanwhile.
    const fetchAll = () => getJson("api/outcomes").then((all) => this.#take(all));
    addEventListener("focus", () => fetchAll().catch(() => {}));
    fetchAll().catch((error) => showError(error.message));
  }

  ask() {
    const zone = this.#zone;
    if (!this.#canClose(zone)) return announce("Select a lead first");
    const { outcome = "", visited } = this.#visits.get(zone.zone) ?? {};
    this.#asked = zone;
    byId("visit-title").textContent = joined(zone.name, zone.details);
    this.#fields.outcome.value = outcome;
    this.#fields.visited.value = outcome ? (visited ?? "") : today();
    byId("reopen").hidden = !outcome;
    showText(byId("visit-error"), "");
    byId("visit").showModal();
  }

  /** The selected one, or the only one in which the selection lies. */
  get #zone() {
    const { group, change } = this.#selection;
    if (group?.isZone) return group;
    const zones = group ? this.#zones.of(change ? [change] : group.changes) : [];
    return zones.length === 1 ? zones[0] : null;
  }

  #canClose(zone) {
    return Boolean(zone && (zone.reason || this.#visits.has(zone.zone)));
  }

  async #save(outcome) {
    const { zone, name } = this.#asked;
    try {
      this.#take(await postJson("api/outcomes", { zone, outcome, visited: this.#fields.visited.value || null }));
      byId("visit").close();
      announce(`${this.#visits.has(zone) ? "Closed" : "Reopened"}: ${name}`);
    } catch (error) {
      showText(byId("visit-error"), `Not saved. ${error.message}`);
    }
  }

  #take(closed) {
    this.#visits = new Map(closed.map(([zone, outcome, visited]) => [zone, { outcome, visited }]));
    const texts = new Set([...closed.map(([, outcome]) => outcome), ...USUAL]);
    byId("outcomes").replaceChildren(...[...texts].map((value) => element("option", "", { value })));
    this.#show();
  }

  #show() {
    const zone = this.#zone;
    const visit = zone && this.#visits.get(zone.zone);
    const closed = visit && joined(`Closed: ${visit.outcome}`, visit.visited);
    const permits = zone && joined(zone.permitList ?? (zone.permits ? "" : "None in the table"), zone.stacked && `Same ground: ${zone.stacked}`);
    byId("reason").textContent = zone ? joined(zone.reason ?? "Not a lead", closed) : "Select a parcel or an object to see its permits";
    Object.assign(byId("permit-list"), { textContent: permits ?? "", title: permits ?? "" });
    byId("lead").classList.toggle("open", Boolean(zone?.reason && !visit));
    byId("close-lead").disabled = !this.#canClose(zone);
  }
}
