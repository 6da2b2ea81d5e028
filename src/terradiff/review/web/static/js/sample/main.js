// Judging the sample, one plot after another.

import { byId, showText } from "../dom.js";
import { getJson, postJson, withoutFlags } from "../http.js";
import { count, joined } from "../words.js";
import { showFigures } from "./figures.js";
import { Sketch } from "./sketch.js";

const MORE_PLOTS = 100;
const LONG_STEP = 6;
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };
const KEYS = {
  " ": "corner",
  b: "built",
  r: "removed",
  backspace: "erase",
  escape: "revert",
  enter: "save",
  c: "unclear",
  k: "previous",
  j: "next",
  "+": "closer",
  "=": "closer",
  "-": "wider",
  s: "swap",
  m: "reveal",
};

const figures = [...byId("panes").children];

let sample, index;
let sketch = null; // Null past the last plot.
let isBusy = false;

const commands = {
  start: () => open({}),
  more: () => open({ size: Math.min(sample.size + MORE_PLOTS, sample.most) }),
  corner: () => sketch?.addCorner(),
  built: () => sketch?.close("built"),
  removed: () => sample.isInventory || sketch?.close("removed"),
  erase: () => sketch?.erase(),
  revert: () => sketch?.revert(),
  save: () => sketch && save({ outlines: sketch.outlines }),
  unclear: () => sketch && save({ outlines: sketch.outlines, unclear: true }),
  previous: () => index > 0 && leave(index - 1),
  next: () => index < sample.judged && leave(index + 1),
  closer: () => sketch?.zoom(2),
  wider: () => sketch?.zoom(1 / 2),
  swap: () => sketch && (sketch.swapped = !sketch.swapped),
  reveal: () => sketch?.plot.mapped && (sketch.revealed = !sketch.revealed),
};

async function open(wishes) {
  sample = await postJson("api/sample", wishes);
  await show(sample.judged);
}

async function show(wanted) {
  let next = null;
  if (wanted < sample.size) {
    const pictureAt = (view) => `api/sample/picture?${new URLSearchParams(view)}&of=${sample.name}`;
    next = new Sketch(await getJson(`api/sample/plots/${wanted}`), pictureAt);
    await next.look(next.plot.view);
  }
  [index, sketch] = [wanted, next];
  if (sketch) return;
  const { files } = await postJson("report.html");
  const stated = sample.assessment
    ? "The report now states the result."
    : "Too few plots could be judged to give a result.";
  byId("outcome").textContent = withoutFlags(files) || stated;
}

function leave(wanted) {
  if (sketch?.isEdited) throw new Error("Save this plot with Enter, or drop the edits with Esc.");
  return show(wanted);
}

async function save(judgement) {
  if (sketch.corners.length) throw new Error("Finish the outline with B or R, or take it back.");
  const sent = { sample: sample.name, judgement, corrects: Boolean(sketch.plot.judgement) };
  try {
    sample = await postJson(`api/sample/plots/${index}`, sent);
  } catch (error) {
    byId("saved").textContent = "";
    throw new Error(
      `Plot ${index + 1} is not saved. ${error.message} Your outlines are still here.`,
    );
  }
  sketch.plot.judgement = judgement;
  byId("saved").textContent = `Plot ${index + 1} is saved`;
  await show(index + 1);
}

/** One at a time, so that a key pressed twice does not judge a plot that was never shown. */
async function run(name) {
  if (isBusy) return;
  isBusy = true;
  try {
    const outcome = commands[sample ? name : "start"]();
    if (outcome instanceof Promise) await outcome;
    showText(byId("error"), null);
  } catch (error) {
    showText(byId("error"), error.message);
  }
  isBusy = false;
  render();
}

function render() {
  if (index === undefined) return;
  document.body.classList.toggle("inventory", sample.isInventory);
  showFigures(sample);
  byId("judging").hidden = !sketch;
  byId("done").hidden = Boolean(sketch);
  const disabled = {
    previous: index === 0,
    next: index >= sample.judged,
    more: sample.size === sample.most,
    reveal: !sketch?.plot.mapped,
  };
  for (const button of document.querySelectorAll("[data-command]")) {
    button.disabled = disabled[button.dataset.command] ?? false;
  }
  if (!sketch) return;
  const { outlines, corners, plot } = sketch;
  const state = plot.judgement && (plot.judgement.unclear ? "could not tell" : "judged");
  byId("plot-name").textContent = `Plot ${index + 1}${state ? ` (${state})` : ""}.`;
  byId("save-label").textContent = outlines.length
    ? `Save ${count(outlines.length, "building")}`
    : sample.isInventory ? "No building" : "Nothing changed";
  byId("hint").textContent =
    corners.length > 2
      ? "Add more corners, or say what happened:"
      : "Click its corners, or use the arrows (Shift: faster) and Space. Three make a rectangle.";
  draw();
}

function draw() {
  sketch.draw(figures, sample.dates.map((date, at) => joined(sample.panels[at], date)));
}

function point(event) {
  const { left, top, width } = event.currentTarget.getBoundingClientRect();
  sketch.pointAt((event.clientX - left) / width, (event.clientY - top) / width);
}

for (const figure of figures) {
  figure.addEventListener("pointermove", (event) => {
    point(event);
    draw();
  });
  figure.addEventListener("pointerdown", (event) => {
    point(event);
    if (event.button === 0) run("corner");
  });
}

document.addEventListener("click", ({ target, detail }) => {
  const button = target.closest("[data-command]");
  if (!button) return;
  if (detail) button.blur(); // After a mouse click, Enter and Space keep their usual meaning.
  // The second click of a double click would judge the next plot, unseen.
  if (detail < 2 || !["save", "unclear"].includes(button.dataset.command))
    run(button.dataset.command);
});

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const pressesControl = event.target.matches("button, a") && (key === "enter" || key === " ");
  if (event.ctrlKey || event.metaKey || event.altKey || pressesControl) return;
  if (ARROWS[key] && sketch) {
    sketch.move(...ARROWS[key].map((step) => step * (event.shiftKey ? LONG_STEP : 1)));
    byId("panes").focus();
    draw();
  } else if (!KEYS[key]) return;
  else if (!event.repeat) run(KEYS[key]);
  event.preventDefault();
});

addEventListener("beforeunload", (event) => sketch?.isEdited && event.preventDefault());
addEventListener("pagehide", () => navigator.sendBeacon("report.html"));

run("start");
