// The review page: load the result, make the parts, and connect them.

import { Dates } from "./dates.js";
import { Decider } from "./decide.js";
import { byId, element } from "./dom.js";
import { offerExports } from "./exports.js";
import { getJson } from "./http.js";
import { Inspector, showScene } from "./inspector.js";
import { bindCommands } from "./keys.js";
import { Lead } from "./lead.js";
import { GroupList } from "./list.js";
import { SceneMap } from "./map.js";
import { announce, showError } from "./messages.js";
import { Outlines } from "./outlines.js";
import { Overlays } from "./overlays.js";
import { Review } from "./review.js";
import { Selection } from "./selection.js";
import { ContactSheet } from "./sheet.js";
import { Swipe } from "./swipe.js";
import { Sync } from "./sync.js";
import { Tools } from "./tools.js";
import { headline, units, useUnits } from "./words.js";
import { Zones } from "./zones.js";

const PAN = 0.45;
const MOST_ZONES_IN_MENU = 200; // More are found by the search.

function dressPage(result) {
  const { name, colours, ramp, zones, zoneNoun, sites } = result;
  document.title = `${name} – terradiff`;
  byId("name").textContent = name;
  for (const [key, value] of Object.entries({ ...colours, ramp: ramp.join() })) {
    document.body.style.setProperty(`--${key}`, value);
  }
  document.body.classList.toggle("inventory", result.isInventory);
  useUnits(result.units);
  byId("area-unit").textContent = units.small;
  const form = byId("filters");
  const offer = (menu, value, text = value) => menu.append(element("option", text, { value }));
  if (result.isInventory) form.sort.querySelector("[value=direction]").remove();
  for (const kind of Object.values(result.kinds).flat()) offer(form.kind, kind);
  byId("zone-filter").hidden = !zones.length || zones.length > MOST_ZONES_IN_MENU;
  for (const zone of byId("zone-filter").hidden ? [] : zones) offer(form.zone, zone);
  byId("listing").hidden = byId("zones-layer").hidden = !zoneNoun;
  if (zoneNoun) {
    const plural = `${headline(zoneNoun)}s`;
    offer(form.listing, "zones", plural);
    if (result.hasPermits) offer(form.listing, "unexplained", "Leads");
    byId("zones-name").textContent = plural;
    form.words.placeholder = `Caption or ${zoneNoun}`;
  }
  byId("roads-layer").hidden = !result.hasRoads;
  byId("legend-described").hidden = !sites.some((site) => site.evidence === "caption");
  byId("legend-unobserved").hidden = !result.partlyObserved;
  byId("open-notes").addEventListener("click", () => byId("notes").showModal());
}

function connectMap(map, outlines, overlays, selection, tools, swipe) {
  map.on("click", ({ coordinate }) => {
    if (!tools.takesClicks) outlines.pick(coordinate, map.getView().getResolution());
  });
  for (const [box, layer, key] of [
    [byId("show-outlines"), outlines, byId("legend")],
    [byId("show-confidence"), map.confidence, byId("ramp")],
    [byId("show-zones"), overlays.zones],
    [byId("show-roads"), overlays.roads],
  ]) {
    const apply = () => {
      layer.setVisible(box.checked && !box.parentElement.hidden);
      if (key) key.hidden = !box.checked;
    };
    box.addEventListener("change", apply);
    apply();
  }
  const showGroup = () => swipe.uncover(map.showGroup(selection.group), selection.group.direction);
  selection.addEventListener("travel", () => {
    showGroup();
    location.replace(`#${selection.group.id}`); // So that a reload comes back to it.
  });
  if (location.hash && selection.group) showGroup();
}

function open(review) {
  dressPage(review.result);
  const map = new SceneMap(byId("map"), review.result);
  const swipe = new Swipe();
  const zones = new Zones(review);
  const sync = new Sync(review);
  const selection = new Selection(review, zones, byId("filters"));
  const dates = new Dates(map, review.result, selection);
  const overlays = new Overlays(map, review.result, selection);
  const outlines = new Outlines(map, review, selection);
  const decider = new Decider(review, selection, sync);
  const tools = new Tools(map, review, selection, outlines, decider, dates);
  const inspector = new Inspector(review, selection, zones, sync, decider);
  const sheet = new ContactSheet(review, selection, decider);
  new GroupList(review, selection, zones);
  connectMap(map, outlines, overlays, selection, tools, swipe);
  const lead = new Lead(review, selection, zones);
  offerExports(sync, review.result);
  for (const name of ["change", "totals"]) review.addEventListener(name, () => showScene(review));
  showScene(review);
  sync.addEventListener("back", () => map.reload());
  if (review.result.zoneNoun) {
    // A search among zones that have not come yet would find the wrong thing.
    const { words } = byId("filters");
    words.disabled = true;
    zones
      .load()
      .catch((error) => showError(error.message))
      .then(() => (words.disabled = false));
  }

  const aimOr = (across, up, otherwise) => () =>
    tools.aimed ? map.nudge(across, up) : otherwise();
  const onObject = (work) => () =>
    selection.object ? work() : announce("Select one object first: click it, or press L");
  const relabelling = (work) => (review.result.isInventory ? () => {} : onObject(work));
  const click = (id) => () => byId(id).click();
  bindCommands({
    next: aimOr(0, -1, () => selection.step(1)),
    previous: aimOr(0, 1, () => selection.step(-1)),
    nextObject: aimOr(1, 0, () => selection.stepObject(1)),
    previousObject: aimOr(-1, 0, () => selection.stepObject(-1)),
    accept: () => decider.judge("accept"),
    reject: () => decider.judge("reject"),
    undo: () => tools.stepBack() || decider.retrace("undo"),
    redo: () => decider.retrace("redo"),
    edit: () => inspector.caption.edit(),
    note: onObject(() => inspector.note.edit()),
    flip: relabelling(() => decider.flip()),
    kind: relabelling(() => decider.nextKind()),
    draw: () => tools.toggle("draw"),
    reshape: onObject(() => tools.toggle("reshape")),
    split: onObject(() => tools.toggle("split")),
    merge: onObject(() => tools.toggle("merge")),
    check: () => tools.toggle("check"),
    place: () => tools.place(),
    finish: () => tools.finish(),
    backspace: () => tools.removeLastCorner(),
    cancel: () => (tools.active ? tools.close() : selection.select(selection.group)),
    blink: () => swipe.blink(),
    centre: () => swipe.centre(),
    earlier: () => dates.step(-1),
    later: () => dates.step(1),
    outlines: click("show-outlines"),
    confidence: click("show-confidence"),
    zones: click("show-zones"),
    roads: click("show-roads"),
    zoomIn: () => map.getView().adjustZoom(1),
    zoomOut: () => map.getView().adjustZoom(-1),
    showAll: () => map.showAll(),
    left: () => map.pan(-PAN, 0),
    right: () => map.pan(PAN, 0),
    up: () => map.pan(0, PAN),
    down: () => map.pan(0, -PAN),
    search: () => byId("filters").words.select(),
    outcome: () => lead.ask(),
    sheet: () => sheet.open(),
    export: () => byId("exports").showModal(),
    help: () => byId("help").showModal(),
  });
}

Promise.all([getJson("api/result"), getJson("api/state")]).then(
  ([result, standing]) => open(new Review(result, standing)),
  (error) => showError(error.message),
);
