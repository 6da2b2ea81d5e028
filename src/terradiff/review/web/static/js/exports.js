// The export dialog.

import { byId, element, showText } from "./dom.js";
import { postJson, request } from "./http.js";
import { count, headline } from "./words.js";

const TITLES = {
  unexplained: "Leads",
  removed: "Parcels that lost a building",
  unobserved: "Parcels not wholly seen",
  zones: "All parcels or zones",
  zone_periods: "Zones by period",
  checked: "Checked ground",
};

async function download(name, query = "") {
  const href = URL.createObjectURL(await (await request(`exports/${name}${query}`)).blob());
  element("a", "", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return { message: `Your browser is saving ${name}.` };
}

async function writeDataset() {
  const { path, pairs } = await postJson("api/dataset");
  return {
    message: `Wrote ${count(pairs, "pair")} to ${path}. Its README says how to train on them.`,
  };
}

function show({ message }, failed = false) {
  showText(byId("export-outcome"), message);
  byId("export-outcome").classList.toggle("error", failed);
}

export function offerExports(sync, { exports }) {
  const offer = (button, work) =>
    button.addEventListener("click", async () => {
      button.disabled = true;
      show({ message: "Writing…" });
      try {
        await sync.settled();
        show(await work());
        sync.refreshReport();
      } catch (error) {
        show({ message: error.message }, true);
      }
      button.disabled = false;
    });
  for (const button of document.querySelectorAll("[data-download]")) {
    offer(button, () => download(button.dataset.download));
  }
  const [layer, format, sheets, most] = ["layer", "format", "sheets", "most"].map((name) => byId(`export-${name}`));
  const options = (names) => names.map((name) => new Option(TITLES[name] ?? headline(name), name));
  layer.append(...options(exports.layers));
  sheets.append(...options(exports.sheets));
  most.value = exports.mostSheets;
  for (const option of format.options) option.disabled = exports.unplaced.includes(option.value);
  offer(byId("save-layer"), () => download(layer.value + format.value));
  offer(byId("save-sheets"), () => download(`${sheets.value}.html`, `?most=${Math.ceil(most.value)}`));
  offer(byId("export-dataset"), writeDataset);
  byId("exports").addEventListener("close", () => show({}));
}
