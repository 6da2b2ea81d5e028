// The review page: load the result, make the parts, and connect them.

import { Decider } from "./decide.js";
import { byId, element } from "./dom.js";
import { offerExports } from "./exports.js";
import { getJson } from "./http.js";
import { Inspector, showTotals } from "./inspector.js";
import { bindCommands } from "./keys.js";
import { SiteList } from "./list.js";
import { SceneMap } from "./map.js";
import { Outlines } from "./outlines.js";
import { Review } from "./review.js";
import { Selection } from "./selection.js";
import { Swipe } from "./swipe.js";
import { Sync, showError } from "./sync.js";
import { Tools } from "./tools.js";

const PAN = 0.45;

function dressPage({ name, colours, ramp, zones, sites, partlyObserved }) {
  document.title = `${name} – terradiff`;
  byId("name").textContent = name;
  for (const [key, value] of Object.entries({ ...colours, ramp: ramp.join() })) {
    document.body.style.setProperty(`--${key}`, value);
  }
  for (const zone of zones) byId("filters").zone.append(element("option", zone, { value: zone }));
  byId("zone-filter").hidden = !zones.length;
  byId("legend-described").hidden = !sites.some((site) => site.evidence === "caption");
  byId("legend-unobserved").hidden = !partlyObserved;
  for (const button of document.querySelectorAll("[data-opens]")) {
    button.addEventListener("click", () => byId(button.dataset.opens).showModal());
  }
  byId("filters").addEventListener("submit", (event) => event.preventDefault());
}

function connectMap(map, review, selection, tools) {
  const outlines = new Outlines(map, review, selection);
  map.addLayer(outlines);
  map.on("click", ({ coordinate }) => {
    if (!tools.active) outlines.pick(coordinate, map.getView().getResolution());
  });
  for (const [box, layer, key] of [
    [byId("show-outlines"), outlines, byId("legend")],
    [byId("show-confidence"), map.confidence, byId("ramp")],
  ]) {
    const apply = () => {
      layer.setVisible(box.checked);
      key.hidden = !box.checked;
    };
    box.addEventListener("change", apply);
    apply();
  }
  selection.addEventListener("travel", () => {
    map.showSite(selection.site);
    location.replace(`#${selection.site.id}`); // So that a reload comes back to it.
  });
  if (location.hash && selection.site) map.showSite(selection.site);
}

function open(review) {
  dressPage(review.result);
  const sync = new Sync(review);
  const selection = new Selection(review, byId("filters"));
  const map = new SceneMap(byId("map"), review.result);
  const swipe = new Swipe(review.result.dates);
  const tools = new Tools(map, sync, review.result.classes);
  const decider = new Decider(review, selection, sync);
  const inspector = new Inspector(selection, sync);
  new SiteList(review, selection);
  connectMap(map, review, selection, tools);
  offerExports(sync);
  review.addEventListener("change", () => showTotals(review));
  showTotals(review);
  bindCommands({
    next: () => selection.step(1),
    previous: () => selection.step(-1),
    nextObject: () => selection.stepObject(1),
    previousObject: () => selection.stepObject(-1),
    accept: () => decider.judge("accept"),
    reject: () => decider.judge("reject"),
    undo: () => decider.undo(),
    edit: () => inspector.edit(),
    draw: () => tools.toggle("draw"),
    check: () => tools.toggle("check"),
    finish: () => tools.finish(),
    backspace: () => tools.removeLastCorner(),
    cancel: () => (tools.active ? tools.close() : selection.select(selection.site)),
    blink: () => swipe.blink(),
    centre: () => swipe.centre(),
    outlines: () => byId("show-outlines").click(),
    confidence: () => byId("show-confidence").click(),
    zoomIn: () => map.getView().adjustZoom(1),
    zoomOut: () => map.getView().adjustZoom(-1),
    showAll: () => map.showAll(),
    left: () => map.pan(-PAN, 0),
    right: () => map.pan(PAN, 0),
    up: () => map.pan(0, PAN),
    down: () => map.pan(0, -PAN),
    search: () => byId("filters").words.focus(),
    help: () => byId("help").showModal(),
  });
}

byId("dismiss").addEventListener("click", () => showError(""));
Promise.all([getJson("/api/result"), getJson("/api/standing")]).then(
  ([result, standing]) => open(new Review(result, standing)),
  (error) => showError(error.message),
);
