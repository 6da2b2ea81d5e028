// Which two dates the map shows. In a timeline they are a chosen period's, or the selection's own.

import { byId, element } from "./dom.js";
import { periodOf } from "./words.js";

export class Dates {
  /** The places of the two among the result's dates. */
  span;
  #map;
  #result;
  #selection;

  constructor(map, result, selection) {
    this.#map = map;
    this.#result = result;
    this.#selection = selection;
    const steps = result.dates.slice(1).map((_, index) => [index, index + 1]);
    const option = (span) => element("option", periodOf({ span }, result), { value: span[0] });
    byId("period").append(...steps.map(option));
    byId("period").hidden = steps.length < 2;
    selection.addEventListener("select", () => this.#show());
    this.#show();
  }

  /** Go 1 or -1 periods on, with all of them between the last and the first. */
  step(by) {
    const menu = byId("period");
    if (menu.hidden) return;
    menu.selectedIndex = (menu.selectedIndex + by + menu.length) % menu.length;
    menu.dispatchEvent(new Event("input", { bubbles: true }));
  }

  #show() {
    const { filter, change, group } = this.#selection;
    const { dates, dateNames, panels } = this.#result;
    const chosen = filter.period === null ? null : [filter.period, filter.period + 1];
    this.span = chosen ?? change?.span ?? group?.span ?? [0, dates.length - 1];
    const isTimeline = dates.length > 2;
    const [before, after] = this.span.map((index) => (isTimeline ? dateNames : dates)[index]);
    byId("before-label").textContent = before ? `${panels[0]} · ${before}` : panels[0];
    byId("after-label").textContent = after ? `${panels[1]} · ${after}` : panels[1];
    if (isTimeline) this.#map.showDates(this.span);
  }
}
