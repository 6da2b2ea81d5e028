// The start page: take two images, send them, and follow the comparison.

import { byId, showText } from "./dom.js";
import { getJson, postJson, request } from "./http.js";

const SIDES = ["before", "after"];
const POLL_MS = 250;
const MOST_PREVIEW_BYTES = 30e6;
const files = {};

function place(side, file) {
  files[side] = file;
  const well = byId(side);
  const [picture, note] = [well.querySelector("img"), well.querySelector("span")];
  note.dataset.prompt ??= note.textContent;
  note.textContent = file?.name ?? note.dataset.prompt;
  well.classList.toggle("filled", Boolean(file));
  URL.revokeObjectURL(picture.src);
  picture.hidden = true;
  picture.onload = () => (picture.hidden = false);
  if (file?.size < MOST_PREVIEW_BYTES) picture.src = URL.createObjectURL(file);
  byId("compare").disabled = !(files.before && files.after);
}

/** Two files at once go in the order of their names, unless those say "before" and "after". */
function take(dropped, side) {
  if (dropped.length === 1) place(side ?? (files.before ? "after" : "before"), dropped[0]);
  if (dropped.length === 2) {
    const isLater = (file) => Number(/after|post/i.test(file.name));
    const byName = (a, b) => a.name.localeCompare(b.name, "en", { numeric: true });
    const sorted = [...dropped].sort((a, b) => isLater(a) - isLater(b) || byName(a, b));
    SIDES.forEach((each, index) => place(each, sorted[index]));
  }
  showText(byId("error"), dropped.length > 2 ? "Drop two images, one for each date." : "");
}

function showProgress(task, done, total) {
  byId("task").textContent = `${task}…`;
  Object.assign(byId("progress"), { max: total || 1, value: done });
}

async function send(mostBytes) {
  for (const [index, side] of SIDES.entries()) {
    const file = files[side];
    if (file.size > mostBytes) {
      throw new Error(`${file.name} is over ${mostBytes / 1e9} GB. Use terradiff compare for it.`);
    }
    showProgress(`Reading ${file.name}`, index, SIDES.length);
    const url = `/api/start/${side}?name=${encodeURIComponent(file.name)}`;
    await request(url, { method: "PUT", body: file });
  }
  await postJson("/api/start", { gsd: byId("gsd").valueAsNumber || null });
}

async function follow() {
  for (;;) {
    const { state, task, done, total, error } = await getJson("/api/start");
    if (state === "done") return location.reload();
    if (state !== "running") throw new Error(error ?? "The server was restarted. Compare again.");
    showProgress(task, done, total);
    await new Promise((resume) => setTimeout(resume, POLL_MS));
  }
}

async function whileBusy(work) {
  const setBusy = (busy) => {
    byId("fields").disabled = busy;
    byId("working").hidden = !busy;
  };
  setBusy(true);
  showText(byId("error"), "");
  try {
    await work();
  } catch (error) {
    showText(byId("error"), error.message);
    setBusy(false);
  }
}

function highlight(well) {
  for (const side of SIDES) byId(side).classList.toggle("over", byId(side) === well);
}

for (const side of SIDES) {
  byId(side).addEventListener("change", ({ target }) => {
    take([...target.files], side);
    target.value = "";
  });
}
document.addEventListener("dragover", (event) => {
  event.preventDefault();
  highlight(event.target.closest(".well"));
});
document.addEventListener("dragleave", () => highlight(null));
document.addEventListener("drop", (event) => {
  event.preventDefault();
  highlight(null);
  if (!byId("fields").disabled) take(event.dataTransfer.files, event.target.closest(".well")?.id);
});
byId("swap").addEventListener("click", () => {
  const { before, after } = files;
  place("before", after);
  place("after", before);
});
byId("form").addEventListener("submit", (event) => {
  event.preventDefault();
  whileBusy(async () => {
    await send((await getJson("/api/start")).mostBytes);
    await follow();
  });
});

if ((await getJson("/api/start")).state === "running") whileBusy(follow);
