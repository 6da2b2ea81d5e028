// The tools that work on the map: outlining, reshaping, splitting, merging, and marking ground as
// checked. Without a pointer, the arrows move the map under a cross, and Space acts there.

import { byId, element } from "./dom.js";
import { flip, toRings } from "./geometry.js";
import { announce } from "./messages.js";
import { reshapeStyle } from "./styles.js";

const { Draw, Modify } = ol.interaction;

/** A tool with a `pen` draws a new shape. One that is `aimed` uses the cross. */
const TOOLS = {
  draw: {
    hint: "Click each corner, or aim with the arrows and press Space. It replaces what it covers.",
    finish: "Finish",
    pen: { type: "Polygon", snapTolerance: 6 },
    aimed: true,
  },
  reshape: {
    hint: "Drag corners and sides; Alt+click removes a corner. Space pulls the nearest to the cross.",
    finish: "Save",
    aimed: true,
    ofObject: true,
  },
  split: {
    hint: "Draw a line right across the object, with clicks or with the arrows and Space.",
    finish: "Split",
    pen: { type: "LineString", snapTolerance: 6 },
    aimed: true,
    ofObject: true,
  },
  merge: { hint: "Select the object to merge it with.", finish: "Merge", ofObject: true },
  check: {
    hint: "Click two corners of ground where all is now right. Its objects to review are accepted, hidden ones too.",
    finish: "All in view",
    pen: { type: "Circle", geometryFunction: Draw.createBox() },
  },
};

export class Tools {
  #map;
  #review;
  #selection;
  #outlines;
  #decider;
  #dates;
  #name = null;
  #object = null;
  #start = null; // What was decided about that object when the tool took it.
  #shapes = []; // Its shapes before each step of reshaping.
  #isSketching = false;
  #interaction = null;
  #reshaped = new ol.source.Vector();

  constructor(map, review, selection, outlines, decider, dates) {
    this.#map = map;
    this.#review = review;
    this.#selection = selection;
    this.#outlines = outlines;
    this.#decider = decider;
    this.#dates = dates;
    map.addLayer(new ol.layer.Vector({ source: this.#reshaped, style: reshapeStyle }));
    const option = (name) => element("option", name, { value: name });
    byId("draw-class").append(...review.result.classes.map(option));
  }

  get active() {
    return this.#name !== null;
  }

  get aimed() {
    return Boolean(TOOLS[this.#name]?.aimed);
  }

  get takesClicks() {
    return this.#interaction !== null;
  }

  async toggle(name) {
    if (name === this.#name) return this.close();
    const { object } = this.#selection;
    this.#object = TOOLS[name].ofObject ? object : null;
    this.#start = this.#object && this.#decider.snapshot([object]);
    if (name === "reshape" && !this.#outlines.shapeOf(object.id)) {
      this.close();
      this.#selection.travel(this.#selection.group, this.#selection.change);
      await this.#outlines.loaded(object.id);
      if (this.#object !== object || this.#selection.object?.id !== object.id) return;
    }
    this.#use(name);
  }

  /** Take back the last step of the shape in hand. False if there is none in hand. */
  stepBack() {
    if (this.#isSketching) {
      this.removeLastCorner();
      return true;
    }
    if (this.#shapes.length) this.#reshaped.getFeatures()[0].setGeometry(this.#shapes.pop());
    return this.#name === "reshape";
  }

  close() {
    this.#use(null);
  }

  /** Act at the cross. */
  place() {
    if (!this.aimed) return;
    const cross = this.#map.getView().getCenter();
    if (this.#name !== "reshape") return this.#interaction.appendCoordinates([[...cross]]);
    const shape = this.#reshaped.getFeatures()[0].getGeometry();
    const rings = shape.getCoordinates();
    this.#shapes.push(shape.clone());
    const distance = ([x, y]) => Math.hypot(x - cross[0], y - cross[1]);
    const nearest = String(rings.flat().reduce((a, b) => (distance(b) < distance(a) ? b : a)));
    shape.setCoordinates(rings.map((ring) => ring.map((p) => (String(p) === nearest ? cross : p))));
  }

  removeLastCorner() {
    this.#interaction?.removeLastPoint?.();
  }

  finish() {
    if (this.#name === "merge") this.#merge();
    else if (this.#name === "reshape") this.#reshape();
    else if (this.#name === "check") {
      this.#check(ol.geom.Polygon.fromExtent(this.#map.getView().calculateExtent()));
    } else this.#interaction?.finishDrawing();
  }

  #drawn(shape) {
    if (this.#name === "check") this.#check(shape);
    else if (this.#name === "split") this.#split(flip(shape.getCoordinates()));
    else this.#draw(toRings(shape));
  }

  #draw(rings) {
    if (rings[0].length < 4) return;
    const details = {
      direction: byId("draw-direction").value || null,
      class: byId("draw-class").value,
    };
    const action = {
      kind: "draw",
      ring: rings[0],
      ...details,
      span: this.#dates.span,
      words: "Drew an outline",
    };
    this.#selectOutcome(this.#decider.save(action, { sketches: [rings] }, {}));
  }

  #reshape() {
    const rings = toRings(this.#reshaped.getFeatures()[0].getGeometry());
    if (String(rings) === String(this.#ringsOf(this.#object))) return this.close();
    const [ring, ...holes] = rings;
    const { id, direction, span, class: name } = this.#object;
    const action = { kind: "draw", ring, holes, direction, span, class: name, replaces: [id] };
    this.#replace([this.#object], { ...action, words: "Reshaped an object" }, [rings]);
  }

  #split(line) {
    if (line.length < 2) return;
    const action = { kind: "split", change: this.#object.id, line, words: "Split an object" };
    this.#replace([this.#object], action);
  }

  #merge() {
    const objects = [this.#object, this.#selection.object];
    if (!objects[1] || objects[1].id === objects[0].id) return announce("Select another object");
    const changes = objects.map(({ id }) => id);
    this.#replace(objects, { kind: "merge", changes, words: "Merged two objects" });
  }

  #check(shape) {
    const kind = byId("check-kind").value;
    const words = kind === "check" ? "Marked an area as checked" : "Cleared a checked area";
    const rings = toRings(shape);
    this.#decider.save({ kind, ring: rings[0], words }, { sketches: [rings] }, {});
    this.#closeSoon();
  }

  #replace(objects, action, sketches = objects.map((each) => this.#ringsOf(each))) {
    const shows = { statuses: Object.fromEntries(objects.map(({ id }) => [id, "replaced"])) };
    const { was } = this.#decider.snapshot(objects);
    Object.assign(was.statuses, this.#start.was.statuses);
    const start = { was, seen: this.#start.seen };
    this.#selectOutcome(this.#decider.save(action, { shows, sketches, start }));
    this.#closeSoon();
  }

  #ringsOf({ id }) {
    const shape = this.#outlines.shapeOf(id);
    return shape ? toRings(shape) : [];
  }

  /** Select the object that an action makes, unless the user has gone on before it is saved. */
  async #selectOutcome(entry) {
    const known = new Set(this.#review.standing.changes.map(({ id }) => id));
    let hasMoved = false;
    this.#selection.addEventListener("select", () => (hasMoved = true), { once: true });
    await entry.saved;
    const made = this.#review.standing.changes.findLast(({ id }) => !known.has(id));
    const change = this.#review.change(made?.id);
    if (change && !hasMoved) this.#selection.visit(this.#selection.groupOf(change), change);
  }

  /** OpenLayers is still using the pen when it reports the shape. */
  #closeSoon() {
    queueMicrotask(() => this.close());
  }

  #use(name) {
    const tool = TOOLS[name];
    if (this.#interaction) this.#map.removeInteraction(this.#interaction);
    this.#reshaped.clear();
    this.#name = name;
    this.#interaction = null;
    this.#shapes = [];
    this.#isSketching = false;
    if (tool?.pen) {
      this.#interaction = new Draw({ ...tool.pen, stopClick: true });
      this.#interaction.on(["drawstart", "drawend", "drawabort"], ({ type }) => {
        this.#isSketching = type === "drawstart";
      });
      this.#interaction.on("drawend", ({ feature }) => this.#drawn(feature.getGeometry()));
    } else if (name === "reshape") {
      this.#reshaped.addFeature(new ol.Feature(this.#outlines.shapeOf(this.#object.id).clone()));
      this.#interaction = new Modify({ source: this.#reshaped });
      this.#interaction.on("modifystart", ({ features }) =>
        this.#shapes.push(features.item(0).getGeometry().clone()),
      );
    }
    if (this.#interaction) this.#map.addInteraction(this.#interaction);
    if (tool) byId("map").focus();
    showTool(name, tool);
  }
}

function showTool(name, tool) {
  byId("tool").hidden = !tool;
  byId("cross").hidden = !tool?.aimed;
  byId("tool-hint").textContent = tool?.hint ?? "";
  byId("tool-finish").textContent = tool?.finish ?? "";
  byId("map").classList.toggle("drawing", Boolean(tool?.pen));
  byId("draw-class").hidden = name !== "draw" || byId("draw-class").length < 2;
  byId("draw-direction").hidden = name !== "draw";
  Object.assign(byId("check-kind"), { hidden: name !== "check", value: "check" });
  for (const each of Object.keys(TOOLS)) {
    document.querySelector(`[data-command=${each}]`).ariaPressed = String(each === name);
  }
}
