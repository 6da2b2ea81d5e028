// The figures so far, each with its 95% interval as a bar that narrows.

import { byId } from "../dom.js";
import { area, number, percent, useUnits } from "../words.js";

/** How each is spelled, and what it is called for changes and for an inventory. */
const FIGURES = {
  precision: [percent, "Mapped changes that are right", "Mapped buildings that are right"],
  recall: [percent, "Real changes that are mapped", "Real buildings that are mapped"],
  built: [(value) => number(Math.round(value)), "Buildings truly built", "Real buildings"],
  built_m2: [area, "Area truly built", "Their area"],
};

const TOO_EARLY = "The first figures come after about 15 plots.";

const rows = Object.keys(FIGURES).map((name) => {
  const row = byId("figure").content.firstElementChild.cloneNode(true);
  row.id = name;
  return byId("figures").appendChild(row);
});

export function showFigures({ judged, size, assessment, units, isInventory }) {
  useUnits(units);
  byId("tally").textContent = `${number(judged)} of ${number(size)} plots judged`;
  Object.assign(byId("progress"), { value: judged, max: size });
  byId("sentence").textContent = assessment?.sentence ?? TOO_EARLY;
  for (const row of rows) {
    const [spell, ofChange, ofInventory] = FIGURES[row.id];
    row.querySelector("dt").textContent = isInventory ? ofInventory : ofChange;
    showEstimate(row, assessment?.[row.id], spell);
  }
}

function showEstimate(row, estimate, spell) {
  const { value, low, high } = estimate ?? { value: 0, low: 0, high: 1 };
  const end = spell === percent ? 1 : 2 * value || high || 1;
  const along = (amount) => 100 * Math.min(amount / end, 1);
  row.querySelector("b").textContent = estimate ? spell(value) : "–";
  row.querySelector("span").textContent = estimate ? `${spell(low)} to ${spell(high)}` : "";
  row.querySelector("i").style.inset = `0 ${100 - along(high)}% 0 ${along(low)}%`;
  row.querySelector("u").style.left = `${along(value)}%`;
  row.querySelector("u").hidden = !estimate;
}
