// The keyboard. Each key runs a command that a button may run too.

import { byId, element } from "./dom.js";

/** Each row is what the help says, and the commands with their keys. */
const KEYS = [
  ["Next or previous site", { next: ["J", "↓"], previous: ["K", "↑"] }],
  ["Next or previous object in the site", { nextObject: ["L", "→"], previousObject: ["H", "←"] }],
  ["Accept the site or object, and go on", { accept: ["A"] }],
  ["Reject it, and go on", { reject: ["R"] }],
  ["Undo; redo", { undo: ["U", "Ctrl+Z"], redo: ["Y", "Ctrl+Y"] }],
  ["Edit the caption; the object's note", { edit: ["E"], note: ["N"] }],
  ["Flip the object's direction; give it the next kind", { flip: ["F"], kind: ["T"] }],
  ["Draw an outline; mark an area as fully checked", { draw: ["D"], check: ["C"] }],
  ["Reshape, split or merge the object", { reshape: ["V"], split: ["X"], merge: ["M"] }],
  ["Put a corner at the cross; take one back", { place: ["Space"], backspace: ["Backspace"] }],
  ["Finish; leave the tool, the field or the object", { finish: ["Enter"], cancel: ["Esc"] }],
  ["Blink between the dates; centre the swipe", { blink: ["B"], centre: ["S"] }],
  ["The period before or after, in a timeline", { earlier: [","], later: ["."] }],
  ["Show outlines; confidence", { outlines: ["O"], confidence: ["P"] }],
  ["Show zones; roads", { zones: ["Z"], roads: ["W"] }],
  ["Zoom in, out, or to the whole scene", { zoomIn: ["+"], zoomOut: ["-"], showAll: ["0"] }],
  ["Pan", { left: ["Shift+←"], up: ["Shift+↑"], down: ["Shift+↓"], right: ["Shift+→"] }],
  ["Close the lead with what a visit found", { outcome: ["I"] }],
  ["Open the contact sheet", { sheet: ["G"] }],
  ["Search; export; show these keys", { search: ["/"], export: ["Q"], help: ["?"] }],
];
const COMMANDS = new Map(
  KEYS.flatMap(([, commands]) => Object.entries(commands)).flatMap(([command, keys]) =>
    keys.map((key) => [key, command]),
  ),
);
const ARROWS = { ArrowLeft: "←", ArrowUp: "↑", ArrowRight: "→", ArrowDown: "↓" };
const NAMES = { ...ARROWS, Escape: "Esc", "=": "+", " ": "Space" };
const VERDICTS = ["accept", "reject"];
const NOT_REPEATED = [...VERDICTS, "undo", "redo", "flip", "kind", "place", "finish"];

function nameOf({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  const name = NAMES[key] ?? (key.length === 1 ? key.toUpperCase() : key);
  if (altKey) return null;
  if (ctrlKey || metaKey) return !shiftKey ? `Ctrl+${name}` : name === "Z" ? "Ctrl+Y" : null;
  return shiftKey && key in ARROWS ? `Shift+${name}` : name;
}

/** Whether the focused element has its own use for the key. */
function isTaken({ target, key }) {
  if (document.querySelector("dialog[open]")) return true;
  if (key === "Enter" || key === " ") return target.matches("button, a, summary, input, select");
  // A menu would take R for the first letter of "removed".
  if (target.matches("#inspector select")) return key.length > 1;
  return target.matches("input:not([type=checkbox]), select");
}

export function bindCommands(commands) {
  document.addEventListener("keydown", (event) => {
    if (isTaken(event)) {
      if (event.key === "Escape") event.target.blur();
      return;
    }
    const command = COMMANDS.get(nameOf(event));
    if (!command || (event.repeat && NOT_REPEATED.includes(command))) return;
    event.preventDefault();
    commands[command]();
  });
  for (const button of document.querySelectorAll("[data-command]")) {
    const { command } = button.dataset;
    // The second click of a double click would judge the next item, unseen.
    button.addEventListener(
      "click",
      ({ detail }) => (detail > 1 && VERDICTS.includes(command)) || commands[command](),
    );
  }
  // A menu that kept the focus after a choice by mouse would swallow the next key.
  document.addEventListener("change", ({ target }) => {
    if (target.matches("select:hover")) target.blur();
  });
  for (const [meaning, keys] of KEYS) {
    const term = element("dt", "");
    const groups = Object.values(keys).map((group) => group.map((key) => element("kbd", key)));
    term.append(...groups.flatMap((group) => [" · ", ...group]).slice(1));
    byId("key-list").append(term, element("dd", meaning));
  }
}
