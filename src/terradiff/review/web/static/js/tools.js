// The two drawing tools: outline a missed object, and mark a rectangle as checked.

import { byId, element } from "./dom.js";
import { toRing } from "./geometry.js";

const { Draw } = ol.interaction;

const TOOLS = {
  draw: {
    hint: "Click each corner of what was missed.",
    finish: "Finish",
    options: { type: "Polygon", snapTolerance: 6 },
    action: () => ({
      kind: "draw",
      direction: byId("draw-direction").value,
      class: byId("draw-class").value,
    }),
  },
  check: {
    hint: "Click two corners of ground where all is now right.",
    finish: "All in view",
    options: { type: "Circle", geometryFunction: Draw.createBox() },
    action: () => ({ kind: byId("check-kind").value }),
  },
};

export class Tools {
  #map;
  #sync;
  #name = null;
  #pen = null;

  constructor(map, sync, classes) {
    this.#map = map;
    this.#sync = sync;
    byId("draw-class").append(...classes.map((name) => element("option", name, { value: name })));
  }

  get active() {
    return this.#name !== null;
  }

  toggle(name) {
    this.#use(name === this.#name ? null : name);
  }

  close() {
    this.#use(null);
  }

  /** Close the outline being drawn, or take all that is in view as the rectangle. */
  finish() {
    if (this.#name === "draw") this.#pen.finishDrawing();
    if (this.#name === "check") {
      this.#save(ol.geom.Polygon.fromExtent(this.#map.getView().calculateExtent()));
    }
  }

  removeLastCorner() {
    this.#pen?.removeLastPoint();
  }

  #save(polygon) {
    const action = { ...TOOLS[this.#name].action(), ring: toRing(polygon) };
    if (action.ring.length > 3) this.#sync.save(() => action);
    if (this.#name === "check") setTimeout(() => this.close());
  }

  #use(name) {
    const tool = TOOLS[name];
    if (this.#pen) this.#map.removeInteraction(this.#pen);
    this.#name = name;
    this.#pen = tool ? new Draw({ ...tool.options, stopClick: true }) : null;
    if (tool) {
      this.#pen.on("drawend", ({ feature }) => this.#save(feature.getGeometry()));
      this.#map.addInteraction(this.#pen);
      byId("map").focus();
      byId("tool-hint").textContent = tool.hint;
      byId("tool-finish").textContent = tool.finish;
    }
    byId("tool").hidden = !tool;
    byId("map").classList.toggle("drawing", Boolean(tool));
    byId("draw-class").hidden = name !== "draw" || byId("draw-class").length < 2;
    byId("draw-direction").hidden = name !== "draw";
    Object.assign(byId("check-kind"), { hidden: name !== "check", value: "check" });
    for (const each of Object.keys(TOOLS)) {
      document.querySelector(`[data-command=${each}]`).ariaPressed = String(each === name);
    }
  }
}
