// The export dialog.

import { byId, element, showText } from "./dom.js";
import { postJson, request } from "./http.js";
import { count } from "./words.js";

async function download(name) {
  const href = URL.createObjectURL(await (await request(`exports/${name}`)).blob());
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

export function offerExports(sync) {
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
  offer(byId("export-dataset"), writeDataset);
  byId("exports").addEventListener("close", () => show({}));
}
