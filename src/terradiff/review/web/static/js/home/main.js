// The home page: check the form, run the comparison, and go on to its review.

import { byId } from "../dom.js";
import { getJson, postJson, request } from "../http.js";
import { listComparisons } from "./earlier.js";
import { Form, showTrouble } from "./form.js";

const POLL_MS = 250;
const GONE = 410;

const server = await getJson("/api/start");
const form = new Form(server);
let isCancelled = false;

async function compare({ despiteDoubts = false } = {}) {
  showTrouble([]);
  const body = await form.read();
  if (!body || byId("fields").disabled) return;
  await whileBusy(async () => {
    showProgress("Checking the images");
    const { doubts } = despiteDoubts ? { doubts: [] } : await postJson("/api/start/check", body);
    if (isCancelled) return;
    if (doubts.length) return showDoubts(doubts);
    await postJson("/api/start", body);
    await follow();
  });
}

function showDoubts(doubts) {
  const { images } = form;
  const swap = () => {
    images.swap({ datesStay: true }); // They have been checked, and are in order.
    compare();
  };
  const ways = doubts.every(({ cause }) => cause === "reversed")
    ? { "Swap the images": swap }
    : {
        "Choose another earlier image": () => images.wells[0].input.click(),
        "Choose another later image": () => images.wells.at(-1).input.click(),
      };
  ways["Compare anyway"] = () => compare({ despiteDoubts: true });
  showTrouble(
    doubts.map(({ message }) => message),
    ways,
  );
}

async function follow() {
  for (;;) {
    if (isCancelled) await request("/api/start", { method: "DELETE" });
    const { state, task, done, total, error, address } = await getJson("/api/start");
    if (state === "done") return location.assign(address);
    if (state === "cancelled") return;
    if (state !== "running")
      throw new Error(error ?? "The server was restarted. Reload the page to go on.");
    showProgress(task, done, total);
    await new Promise((resume) => setTimeout(resume, POLL_MS));
  }
}

/** A task of one step has no share to show, so its bar only says that work goes on. */
function showProgress(task, done, total) {
  const text = isCancelled ? "Cancelling…" : `${task}…`;
  if (byId("task").textContent !== text) byId("task").textContent = text;
  if (total > 1) Object.assign(byId("progress"), { max: total, value: done });
  else byId("progress").removeAttribute("value");
}

async function whileBusy(work) {
  isCancelled = false;
  setBusy(true);
  try {
    await work();
  } catch (error) {
    if (error.status === GONE) form.sendAgain();
    showTrouble([
      error.status === GONE
        ? "The server had lost the files, and has been sent them again. Compare again."
        : error.message,
    ]);
  }
  setBusy(false);
}

function setBusy(busy) {
  byId("fields").disabled = byId("compare").hidden = busy;
  byId("working").hidden = byId("cancel").hidden = !busy;
  if (byId("trouble").hidden) byId(busy ? "working" : "compare").focus();
}

byId("form").addEventListener("submit", (event) => {
  event.preventDefault();
  compare();
});
byId("cancel").addEventListener("click", ({ detail }) => {
  if (detail > 1) return; // The second half of a double click on Compare, whose place it took.
  isCancelled = true;
  showProgress();
});
// Going back from a review must not show the list and the used files as they were left.
addEventListener("pageshow", (event) => event.persisted && location.reload());

listComparisons();
if (server.state === "running") whileBusy(follow);
else if (server.unfinished) {
  const ask = (method, then) => () => {
    showTrouble([]);
    whileBusy(() => request("/api/start/unfinished", { method }).then(then));
  };
  const ways = { "Go on with it": ask("POST", follow), "Discard it": ask("DELETE") };
  showTrouble([`The comparison ${server.unfinished} was stopped before it was done.`], ways);
}
