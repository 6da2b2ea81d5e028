// Renaming, re-dating and deleting an earlier comparison.

import { byId, element, showText } from "../dom.js";
import { postJson, request } from "../http.js";

/** `entry` is what the server says of the comparison, if it can read it. */
export function edit({ address, name }, entry, onChange) {
  const [dialog, fields] = [byId("editing"), byId("editing-form").elements];
  const dateField = (value, index) => {
    const label = element("label", `Date of image ${index + 1} `, { className: "field" });
    label.append(element("input", "", { name: "date", value: value ?? "", maxLength: 200 }));
    return label;
  };
  const attempt = async (work) => {
    byId("editing-fields").disabled = true;
    try {
      await work();
      dialog.close();
      onChange();
    } catch (error) {
      showText(byId("editing-fault"), error.message);
    }
    byId("editing-fields").disabled = false;
  };
  byId("editing-heading").textContent = name;
  byId("editing-dates").replaceChildren(...(entry?.dates ?? []).map(dateField));
  fields.heading.value = entry?.title ?? "";
  showText(byId("editing-fault"), "");
  byId("editing-form").onsubmit = (event) => {
    event.preventDefault();
    const dates = new FormData(event.target).getAll("date");
    attempt(() => postJson(`${address}api/entry`, { title: fields.heading.value, dates }));
  };
  byId("editing-close").onclick = () => dialog.close();
  byId("editing-delete").onclick = () => {
    const question = `Move ${name}, with its review, into the folder deleted-comparisons?`;
    if (confirm(question)) attempt(() => request(`${address}api/entry`, { method: "DELETE" }));
  };
  dialog.showModal();
}
