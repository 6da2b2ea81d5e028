// The form of a new comparison: its files, and the questions that they raise.

import { byId, element } from "../dom.js";
import { withoutFlags } from "../http.js";
import { number } from "../words.js";
import { Images } from "./images.js";
import { Well } from "./well.js";

export class Form {
  #zones;
  #permits;
  #footprints;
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
    const others = ["zones", "permits", "footprints"].map((role) => makeWell(byId(role), role));
    [this.#zones, this.#permits, this.#footprints] = others;
    offer(this.#fields.model, models);
    // Of the bundled models, open maps one image's buildings best.
    byId("one-image").addEventListener("change", ({ target }) => {
      const [usual, wanted] = target.checked ? ["50cm", "open"] : ["open", "50cm"];
      if (this.#fields.model.value === usual) this.#fields.model.value = wanted;
    });
    this.#fields.zone_layer.addEventListener("change", () => this.#askAboutFields());
    this.#fields.footprint_layer.addEventListener("change", () => this.#askAboutIds());
    this.#fields.permit_date.addEventListener("change", () => this.#update());
    byId("encoding").addEventListener("change", () => this.sendAgain(others));
    byId("which").addEventListener("change", () => byId("every-row").setCustomValidity(""));
    this.#acceptDrops();
    this.#update();
  }

  get #wells() {
    return [...this.images.wells, this.#zones, this.#permits, this.#footprints];
  }

  /** The request for the comparison, or null if the form must first be put right. */
  async read() {
    await Promise.all(this.#wells.map(({ upload }) => upload?.ready));
    await this.images.checkDates();
    const answers = new FormData(byId("form"));
    byId("every-row").setCustomValidity(answers.has("permit_where") ? "" : "Tick the permits that count, or this box.");
    if (!byId("form").reportValidity()) return null;
    const { dates, used } = this.images;
    const ids = used.map(({ upload }) => upload.id);
    return {
      ...Object.fromEntries([...answers].filter(([, value]) => value)),
      before: ids.length > 1 ? ids[0] : null,
      between: ids.slice(1, -1),
      after: ids.at(-1),
      zones: this.#zones.upload?.id,
      permits: this.#permits.upload?.id,
      footprints: this.#footprints.upload?.id,
      dates: dates.some(Boolean) ? dates : null,
      permit_where: answers.has("permit_where") ? answers.getAll("permit_where") : null,
      zone_keep: answers.has("zone_keep") ? answers.getAll("zone_keep") : null,
    };
  }

  /** To a server that was restarted and has lost the files, or is to read them in another way. */
  sendAgain(wells = this.#wells) {
    for (const well of wells) well.take(well.upload?.file);
  }

  #update(arrived) {
    const [images, zones, permits] = [this.images.used, this.#zones, this.#permits];
    for (const well of this.#wells) well.show();
    this.images.show();
    const needsDates =
      images.length > 2 || Boolean(permits.upload?.id && this.#fields.permit_date.value);
    for (const { date } of images) date.required = needsDates;
    byId("scale").disabled = !images.some((well) => well.upload?.georeferenced === false);
    if (permits.upload?.id && !zones.upload) zones.input.setCustomValidity("Permits need parcels.");
    if (arrived?.layers && arrived === zones.upload) {
      offerLayers(this.#fields.zone_layer, arrived);
      this.#askAboutFields();
    }
    if (arrived?.layers && arrived === this.#footprints.upload) {
      offerLayers(this.#fields.footprint_layer, arrived);
      this.#askAboutIds();
    }
    const isInventory = images.length === 1 && !this.#footprints.upload;
    byId("compare").textContent = isInventory ? "Map the buildings" : "Compare";
    if (arrived?.columns && arrived === permits.upload) this.#askAboutPermits(arrived);
    this.#fields.permit_date_order.disabled = !this.#fields.permit_date.value;
  }

  #askAboutIds() {
    const fields = this.#footprints.upload.layers[this.#fields.footprint_layer.value] ?? [];
    offer(this.#fields.footprint_id, fields, "The first that tells all apart");
  }

  #askAboutFields() {
    const fields = this.#zones.upload.layers[this.#fields.zone_layer.value] ?? [];
    offer(this.#fields.zone_field, fields, "The likeliest field");
    const kept = new FormData(byId("form")).getAll("zone_keep");
    byId("kept").replaceChildren(...fields.map((field) => tickBox("zone_keep", field, field, kept)));
  }

  #askAboutPermits({ columns, choices, isMixed }) {
    // PIN1 to PIN10 all hold parcels of one permit.
    const stems = columns.map((name) => name.replace(/\d+$/, ""));
    const families = [...new Set(stems)].map((stem) => columns.filter((_, at) => stems[at] === stem));
    const together = families.filter((names) => names.length > 1).map((names) => names.join());
    offer(this.#fields.permit_key, [...together, ...columns], "Choose one");
    offer(this.#fields.permit_date, columns, "None");
    offer(this.#fields.permit_area, columns, "None: a permit allows any size");
    const ticked = new FormData(byId("form")).getAll("permit_where");
    const groups = choices.map(([column, values]) => {
      const box = ([value, rows]) => tickBox("permit_where", `${column.replaceAll("=", " ")}=${value}`, `${value || "blank"} (${number(rows)})`, ticked);
      const group = element("fieldset", "");
      group.append(element("legend", column), ...values.map(box));
      return group;
    });
    byId("choices").replaceChildren(...groups);
    byId("which").disabled = !isMixed;
  }

  /**
   * Only a file that is put in a well replaces another. Any others fill the empty wells for images,
   * in the order of their names, unless those say "before" and "after".
   */
  #take(files, well) {
    showTrouble([]);
    if (well && files.length === 1) return well.take(files[0]);
    if (well && !well.date) return showTrouble(["Drop one file here. Zip a shapefile first."]);
    const empty = () => this.images.used.filter(({ upload }) => !upload || upload.error);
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

function tickBox(name, value, text, ticked) {
  const label = element("label", text, { className: "tick" });
  label.prepend(element("input", "", { type: "checkbox", name, value, checked: ticked.includes(value) }));
  return label;
}

function offerLayers(select, { layers }) {
  const names = Object.keys(layers);
  offer(select, names, names.length > 1 && "Choose one");
  select.disabled = names.length < 2;
}

/** Fill a list, and keep its choice if that is still among the names. */
function offer(select, names, none) {
  const chosen = select.value;
  const options = names.map((name) => new Option(name, name, false, name === chosen));
  select.replaceChildren(...(none ? [new Option(none, "")] : []), ...options);
}
