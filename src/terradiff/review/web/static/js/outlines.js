// The changes on the map. From afar each site is a dot. Outlines are fetched as they come in view.

import { cellSource, toExtent, toPolygon } from "./geometry.js";
import { checkedStyle, haloStyle, makeStyles, sketchStyle } from "./styles.js";

const FAR = 3; // Pixels of the grid to one of the screen.
const DOT_REACH = 12;

export class Outlines extends ol.layer.Group {
  #review;
  #selection;
  #found;
  #added = new ol.source.Vector();
  #described = new ol.source.Vector();
  #dots = new ol.source.Vector();
  #checked = new ol.source.Vector();
  #selected = new ol.source.Vector();
  #sketches = new ol.source.Vector();
  #dotted = null; // The list whose groups have their dots.
  #shown = null; // The standing whose outlines are on the map.

  constructor(map, review, selection) {
    super();
    this.#review = review;
    this.#selection = selection;
    this.#found = cellSource(map.extent, "api/outlines", outlineFeatures);
    map.addLayer(this);
    this.#addLayers(makeStyles(review.result.colours));
    this.#described.addFeatures(
      review.result.sites
        .filter((site) => site.evidence === "caption")
        .map((site) => feature(site.id, boxOf(site))),
    );
    review.addEventListener("change", () => this.#showDecisions());
    selection.addEventListener("list", () => this.#showListed());
    selection.addEventListener("select", () => this.#showSelected());
    this.#found.on("featuresloadend", () => {
      this.#showSelected();
      map.getTargetElement().ariaBusy = "false";
    });
    this.#found.on("featuresloadstart", () => (map.getTargetElement().ariaBusy = "true"));
    this.#showDecisions();
    this.#showListed();
  }

  /** An object's outline, if it has been fetched. */
  shapeOf(id) {
    return (this.#added.getFeatureById(id) ?? this.#found.getFeatureById(id))?.getGeometry();
  }

  /** Resolves once that outline has been fetched, as it is when it comes in view. */
  async loaded(id) {
    while (!this.shapeOf(id))
      await new Promise((resolve) => this.#found.once("featuresloadend", resolve));
  }

  /** Select what lies under a click. */
  pick(coordinate, resolution) {
    if (resolution > FAR) this.#pickDot(coordinate, DOT_REACH * resolution);
    else this.#pickOutline(coordinate);
  }

  #pickDot(coordinate, reach) {
    const isListed = (each) => this.#selection.isListed(each.getId());
    const dot = this.#dots.getClosestFeatureToCoordinate(coordinate, isListed);
    const [x, y] = dot?.getGeometry().getCoordinates() ?? [];
    if (Math.hypot(x - coordinate[0], y - coordinate[1]) < reach) {
      this.#selection.travel(this.#selection.find(dot.getId()));
    }
  }

  #pickOutline(coordinate) {
    const selection = this.#selection;
    const idsAt = (source) => source.getFeaturesAtCoordinate(coordinate).map((f) => f.getId());
    const ids = [this.#added, this.#found].flatMap(idsAt);
    const hits = ids.flatMap((id) => this.#review.change(id) ?? []);
    const change = hits.find((each) => selection.admits(each)) ?? hits[0];
    const group = change ? selection.groupOf(change) : selection.find(idsAt(this.#described)[0]);
    selection.select(group ?? selection.group, change);
  }

  #addLayers(styles) {
    const { VectorImage, Vector } = ol.layer;
    const changeStyle = (each) => {
      const change = this.#review.change(each.getId());
      return change && styles.outline(change, this.#selection.admits(change));
    };
    const siteStyle = (look) => (each) => {
      const group = this.#selection.isListed(each.getId()) && this.#selection.find(each.getId());
      return group?.direction ? look(group) : undefined;
    };
    this.getLayers().extend([
      new Vector({ source: this.#checked, style: checkedStyle }),
      new Vector({ source: this.#selected, style: haloStyle }),
      new Vector({ source: this.#described, style: siteStyle(styles.outline), maxResolution: FAR }),
      new VectorImage({ source: this.#found, style: changeStyle, maxResolution: FAR }),
      new Vector({ source: this.#added, style: changeStyle, maxResolution: FAR }),
      new VectorImage({ source: this.#dots, style: siteStyle(styles.dot), minResolution: FAR }),
      new Vector({ source: this.#sketches, style: sketchStyle }),
    ]);
  }

  #showDecisions() {
    const { standing, sketches } = this.#review;
    const toFeature = (rings) => new ol.Feature(toPolygon(rings));
    if (standing !== this.#shown) {
      replace(this.#added, outlineFeatures(standing.outlines));
      replace(this.#checked, standing.checked.map(toFeature));
      this.#shown = standing;
    }
    replace(this.#sketches, sketches.map(toFeature));
    this.#showSelected();
  }

  #showListed() {
    if (this.#dotted !== this.#selection.groups) this.#addDots();
    for (const source of [this.#found, this.#added, this.#described, this.#dots]) source.changed();
  }

  #addDots() {
    this.#dotted = this.#selection.groups;
    const centreOf = ({ bounds }) => new ol.geom.Point(ol.extent.getCenter(toExtent(bounds)));
    const fresh = this.#selection.groups.filter(({ id }) => !this.#dots.getFeatureById(id));
    this.#dots.addFeatures(fresh.map((group) => feature(group.id, centreOf(group))));
  }

  /** A halo around each selected object, or around a site's bounds if none is on the map. */
  #showSelected() {
    const { group, change } = this.#selection;
    const changes = change ? [change] : (group?.changes ?? []);
    const shapes = changes.flatMap(({ id }) => this.shapeOf(id) ?? []);
    if (group && !group.isZone && !shapes.length) shapes.push(boxOf(group));
    replace(
      this.#selected,
      shapes.map((shape) => new ol.Feature(shape)),
    );
  }
}

function feature(id, geometry) {
  const made = new ol.Feature(geometry);
  made.setId(id);
  return made;
}

const boxOf = (site) => ol.geom.Polygon.fromExtent(toExtent(site.bounds));

const outlineFeatures = (outlines) =>
  Object.entries(outlines).map(([id, rings]) => feature(id, toPolygon(rings)));

function replace(source, features) {
  source.clear(true);
  source.addFeatures(features);
}
