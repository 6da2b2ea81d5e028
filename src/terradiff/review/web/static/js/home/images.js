// The form's images, the earliest first. Each has its date, which is checked as it is typed.

import { byId, showText } from "../dom.js";
import { postJson } from "../http.js";

const TYPING_MS = 300;

export class Images {
  wells = [];
  #makeWell;
  #onChange;
  #timer;
  #checked = null;
  #checking;

  constructor(makeWell, onChange) {
    this.#makeWell = makeWell;
    this.#onChange = onChange;
    for (const id of ["before", "after"]) this.wells.push(this.#watched(byId(id)));
    byId("swap").addEventListener("click", () => this.swap());
    byId("one-image").addEventListener("change", () => {
      if (!this.wells.at(-1).upload && this.wells[0].upload) this.swap();
      else onChange();
    });
    byId("add-date").addEventListener("click", () => this.add().input.focus());
  }

  /** The wells that are on show. */
  get used() {
    return byId("one-image").checked ? this.wells.slice(-1) : this.wells;
  }

  get dates() {
    return this.used.map(({ date }) => date.value.trim());
  }

  /** A place for one more image before the last, which makes a timeline. */
  add() {
    const place = byId("between").appendChild(
      byId("image").content.firstElementChild.cloneNode(true),
    );
    const well = this.#watched(place);
    place.querySelector(".remove").addEventListener("click", () => {
      this.wells.splice(this.wells.indexOf(well), 1);
      place.remove();
      this.#onChange();
    });
    this.wells.splice(-1, 0, well);
    this.#onChange();
    return well;
  }

  /** The images go in the opposite order, each with its date unless the typed dates are to stay. */
  swap({ datesStay = false } = {}) {
    const reversed = this.wells
      .map(({ upload, typed }) => (datesStay ? { upload } : { upload, typed }))
      .reverse();
    this.wells.forEach((well, index) => Object.assign(well, reversed[index]));
    this.#onChange();
  }

  show() {
    for (const well of this.wells) {
      const { upload, typed, input, date } = well;
      input.disabled = date.disabled = !this.used.includes(well);
      if (!upload) input.setCustomValidity("Choose an image.");
      date.value = typed ?? upload?.date ?? "";
    }
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.checkDates(), TYPING_MS);
  }

  /** Resolves once the fields say what is wrong with the dates that they now hold. */
  checkDates() {
    const asked = JSON.stringify(this.dates);
    if (asked === this.#checked) return this.#checking;
    this.#checked = asked;
    // With no server, it is the comparison that says so.
    const answer = postJson("/api/dates", { dates: this.dates }).catch(() => ({ fault: "" }));
    return (this.#checking = answer.then(({ fault }) => {
      if (asked !== this.#checked) return;
      showText(byId("date-fault"), fault);
      this.wells.at(-1).date.setCustomValidity(fault);
    }));
  }

  #watched(place) {
    const well = this.#makeWell(place, place.id || "between");
    well.date.addEventListener("input", () => {
      well.typed = well.date.value;
      this.#onChange();
    });
    return well;
  }
}
