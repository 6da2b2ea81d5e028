// The list of earlier comparisons.

import { byId, element } from "../dom.js";
import { getJson } from "../http.js";
import { count, number } from "../words.js";
import { edit } from "./editing.js";

const faint = (text) => element("span", text, { className: "faint" });

export async function listComparisons() {
  const { folder, comparisons } = await getJson("/api/comparisons");
  byId("earlier").hidden = !comparisons.length;
  byId("folder").textContent = `In ${folder}`;
  const items = comparisons.map(() => element("li", ""));
  byId("comparisons").replaceChildren(...items);
  const links = comparisons.map(({ address, name }, index) => {
    const link = items[index].appendChild(element("a", "", { href: address }));
    link.append(element("strong", name));
    return link;
  });
  // One at a time, as a large result takes seconds to count.
  for (const [index, comparison] of comparisons.entries()) {
    const entry = await getJson(`${comparison.address}api/entry`).catch((error) =>
      links[index].append(faint(error.message)),
    );
    if (entry) links[index].replaceChildren(...lines(comparison, entry));
    const onclick = () => edit(comparison, entry, listComparisons);
    items[index].append(
      element("button", "Edit", { onclick, ariaLabel: `Edit ${comparison.name}` }),
    );
  }
}

function lines({ name, made }, { title, place, period, counts, isInventory, reviewed, total }) {
  const progress = total ? `${number(reviewed)} of ${number(total)} reviewed` : "nothing to review";
  const found = isInventory
    ? count(counts.built, "building")
    : `${number(counts.built)} built, ${number(counts.removed)} removed`;
  return [
    element("strong", title || name),
    element("span", period),
    faint(place),
    faint(title ? `${name} · ${made}` : made),
    element("span", `${found} · ${progress}`),
    element("progress", "", { max: total || 1, value: reviewed, ariaHidden: "true" }),
  ];
}
