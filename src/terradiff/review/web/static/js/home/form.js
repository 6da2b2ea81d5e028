// The form of a new comparison: its files, and the questions that they raise.

import { byId, element } from "../dom.js";
import { withoutFlags } from "../http.js";
import { Images } from "./images.js";
import { Well } from "./well.js";

export class Form {
  #zones;
  #permits;
  #fields = byId("form").elements;

  constructor({ mostBytes, models }) {
    const makeWell = (place, role) => {
      const well = new Well(place, role, mostBytes, (arrived) => this.#update(arrived));
      well.input.addEventListener("change", ({ target }) => {
        this.#take([...target.files], well);
        target.value = "";
      });
      return well;
    };
    this.images = new Images(makeWell, () => this.#update());
    [this.#zones, this.#permits] = ["zones", "permits"].map((role) => makeWell(byId(role), role));
    offer(this.#fields.model, models);
    this.#fields.zone_layer.addEventListener("change", () => this.#askAboutFields());
    this.#fields.permit_date.addEventListener("change", () => this.#update());
    this.#acceptDrops();
    this.#update();
  }

  get #wells() {
    return [...this.images.wells, this.#zones, this.#permits];
  }

  /** The request for the comparison, or null if the form must first be put right. */
  async read() {
    await Promise.all(this.#wells.map(({ upload }) => upload?.ready));
    await this.images.checkDates();
    if (!byId("form").reportValidity()) return null;
    const answers = new FormData(byId("form"));
    const { dates, wells } = this.images;
    const ids = wells.map(({ upload }) => upload.id);
    return {
      ...Object.fromEntries([...answers].filter(([, value]) => value)),
      before: ids[0],
      between: ids.slice(1, -1),
      after: ids.at(-1),
      zones: this.#zones.upload?.id,
      permits: this.#permits.upload?.id,
      dates: dates.some(Boolean) ? dates : null,
      zone_keep: answers.has("zone_keep") ? answers.getAll("zone_keep") : null,
    };
  }

  /** After a restart the server has lost the files, but the page still has them. */
  sendAgain() {
    for (const well of this.#wells) well.take(well.upload?.file);
  }

  #update(arrived) {
    const [images, zones, permits] = [this.images.wells, this.#zones, this.#permits];
    for (const well of this.#wells) well.show();
    this.images.show();
    const needsDates =
      images.length > 2 || Boolean(permits.upload?.id && this.#fields.permit_date.value);
    for (const { date } of images) date.required = needsDates;
    byId("scale").disabled = !images.some((well) => well.upload?.georeferenced === false);
    if (permits.upload?.id && !zones.upload) zones.input.setCustomValidity("Permits need parcels.");
    if (arrived?.layers && arrived === zones.upload) this.#askAboutLayers();
    if (arrived?.columns && arrived === permits.upload) this.#askAboutPermits(arrived.columns);
    this.#fields.permit_date_order.disabled = !this.#fields.permit_date.value;
  }

  #askAboutLayers() {
    const [names, select] = [Object.keys(this.#zones.upload.layers), this.#fields.zone_layer];
    offer(select, names, names.length > 1 && "Choose one");
    select.disabled = names.length < 2;
    this.#askAboutFields();
  }

  #askAboutFields() {
    const fields = this.#zones.upload.layers[this.#fields.zone_layer.value] ?? [];
    offer(this.#fields.zone_field, fields, "The likeliest field");
    const kept = new FormData(byId("form")).getAll("zone_keep");
    const boxes = fields.map((value) => {
      const label = element("label", value);
      label.prepend(
        element("input", "", {
          type: "checkbox",
          name: "zone_keep",
          value,
          checked: kept.includes(value),
        }),
      );
      return label;
    });
    byId("kept").replaceChildren(...boxes);
  }

  #askAboutPermits(columns) {
    offer(this.#fields.permit_key, columns, "Choose one");
    offer(this.#fields.permit_date, columns, "None: count permits of any date");
  }

  /**
   * Only a file that is put in a well replaces another. Any others fill the empty wells for images,
   * in the order of their names, unless those say "before" and "after".
   */
  #take(files, well) {
    showTrouble([]);
    if (well && files.length === 1) return well.take(files[0]);
    if (well && !well.date) return showTrouble(["Drop one file here. Zip a shapefile first."]);
    const empty = () => this.images.wells.filter(({ upload }) => !upload || upload.error);
    const isFresh = empty().length === this.images.wells.length;
    while (isFresh && empty().length < files.length) this.images.add();
    if (files.length > empty().length)
      return showTrouble(["Drop each file on its own place. Nothing was replaced."]);
    const isLater = (file) => Number(/after|post/i.test(file.name));
    files.sort(
      (a, b) => isLater(a) - isLater(b) || a.name.localeCompare(b.name, "en", { numeric: true }),
    );
    empty().forEach((each, index) => files[index] && each.take(files[index]));
  }

  #acceptDrops() {
    const wellAt = (event) => event.target.closest?.(".well");
    const highlight = (well) => {
      for (const each of document.querySelectorAll(".well"))
        each.classList.toggle("over", each === well);
    };
    document.addEventListener("dragover", (event) => {
      event.preventDefault();
      highlight(wellAt(event));
    });
    document.addEventListener("dragleave", () => highlight(null));
    document.addEventListener("drop", (event) => {
      event.preventDefault();
      highlight(null);
      if (!byId("fields").disabled)
        this.#take(
          [...event.dataTransfer.files],
          this.#wells.find((well) => well.holds(wellAt(event) ?? null)),
        );
    });
  }
}

/** Say what stands in the way, with a button for each way on. With no messages, say nothing. */
export function showTrouble(messages, ways = {}) {
  const buttons = Object.entries(ways).map(([label, onclick]) =>
    element("button", label, { type: "button", onclick }),
  );
  byId("trouble").replaceChildren(
    ...messages.map((message) => element("p", withoutFlags(message))),
    ...buttons,
  );
  byId("trouble").hidden = !messages.length;
  if (messages.length) byId("trouble").focus();
}

/** Fill a list, and keep its choice if that is still among the names. */
function offer(select, names, none) {
  const chosen = select.value;
  const options = names.map((name) => new Option(name, name, false, name === chosen));
  select.replaceChildren(...(none ? [new Option(none, "")] : []), ...options);
}
