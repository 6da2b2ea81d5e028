// The changes on the map. From afar each site is a dot. Outlines are fetched as they come in view.

import { toExtent, toPolygon } from "./geometry.js";
import { getJson } from "./http.js";
import { checkedStyle, haloStyle, makeStyles } from "./styles.js";

const CELL = 1024;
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
  #listed = new Set();

  constructor(map, review, selection) {
    super();
    this.#review = review;
    this.#selection = selection;
    this.#found = outlineSource(map.extent);
    this.#addLayers(makeStyles(review.result.colours));
    this.#described.addFeatures(
      review.result.sites
        .filter((site) => site.evidence === "caption")
        .map((site) => feature(site.id, boxOf(site))),
    );
    review.addEventListener("change", () => this.#showDecisions());
    selection.addEventListener("list", () => this.#showListed());
    selection.addEventListener("select", () => this.#showSelected());
    this.#found.on("featuresloadend", () => this.#showSelected());
    this.#showDecisions();
    this.#showListed();
  }

  /** Select what lies under a click. */
  pick(coordinate, resolution) {
    if (resolution > FAR) this.#pickDot(coordinate, DOT_REACH * resolution);
    else this.#pickOutline(coordinate);
  }

  #pickDot(coordinate, reach) {
    const isListed = (each) => this.#listed.has(each.getId());
    const dot = this.#dots.getClosestFeatureToCoordinate(coordinate, isListed);
    const [x, y] = dot?.getGeometry().getCoordinates() ?? [];
    if (Math.hypot(x - coordinate[0], y - coordinate[1]) < reach) {
      this.#selection.travel(this.#review.sites.get(dot.getId()));
    }
  }

  #pickOutline(coordinate) {
    const { sites, changes } = this.#review;
    const idsAt = (source) => source.getFeaturesAtCoordinate(coordinate).map((f) => f.getId());
    const ids = [this.#added, this.#found].flatMap(idsAt);
    const change = changes.get(ids.find((id) => changes.has(id)));
    const site = sites.get(change?.site ?? idsAt(this.#described)[0]);
    this.#selection.select(site ?? this.#selection.site, change);
  }

  #addLayers(styles) {
    const { VectorImage, Vector } = ol.layer;
    const changeStyle = (each) => {
      const change = this.#review.changes.get(each.getId());
      return change && styles.outline(change, this.#selection.admits(change));
    };
    const siteStyle = (look) => (each) =>
      this.#listed.has(each.getId()) ? look(this.#review.sites.get(each.getId())) : undefined;
    this.getLayers().extend([
      new Vector({ source: this.#checked, style: checkedStyle }),
      new Vector({ source: this.#selected, style: haloStyle }),
      new Vector({ source: this.#described, style: siteStyle(styles.outline), maxResolution: FAR }),
      new VectorImage({ source: this.#found, style: changeStyle, maxResolution: FAR }),
      new Vector({ source: this.#added, style: changeStyle, maxResolution: FAR }),
      new VectorImage({ source: this.#dots, style: siteStyle(styles.dot), minResolution: FAR }),
    ]);
  }

  #showDecisions() {
    const { outlines, checked } = this.#review.standing;
    replace(this.#added, outlineFeatures(outlines));
    replace(this.#checked, checked.map((rings) => new ol.Feature(toPolygon(rings))));
    this.#showSelected();
  }

  #showListed() {
    const { sites } = this.#selection;
    this.#listed = new Set(sites.map((site) => site.id));
    // A site around a drawn object may have taken the number of one that was undone.
    for (const { id } of this.#review.standing.sites) {
      const stale = this.#dots.getFeatureById(id);
      if (stale) this.#dots.removeFeature(stale);
    }
    const centreOf = (site) => new ol.geom.Point(ol.extent.getCenter(toExtent(site.bounds)));
    const fresh = sites.filter((site) => !this.#dots.getFeatureById(site.id));
    this.#dots.addFeatures(fresh.map((site) => feature(site.id, centreOf(site))));
    for (const source of [this.#found, this.#added, this.#described, this.#dots]) source.changed();
  }

  /** A halo around each selected object, or around the site's bounds if none is on the map. */
  #showSelected() {
    const { site, change } = this.#selection;
    const shapes = (change ? [change] : (site?.changes ?? []))
      .map(({ id }) => this.#added.getFeatureById(id) ?? this.#found.getFeatureById(id))
      .flatMap((each) => (each ? [each.getGeometry()] : []));
    if (site && !shapes.length) shapes.push(boxOf(site));
    replace(this.#selected, shapes.map((shape) => new ol.Feature(shape)));
  }
}

function outlineSource(extent) {
  const cells = new ol.tilegrid.TileGrid({ extent, resolutions: [1], tileSize: CELL });
  const inScene = (cell) => ol.extent.getArea(ol.extent.getIntersection(cell, extent)) > 0;
  const strategy = ol.loadingstrategy.tile(cells);
  return new ol.source.Vector({
    strategy: (...view) => strategy(...view).filter(inScene),
    loader: async ([left, , , top]) =>
      outlineFeatures(await getJson(`/api/outlines/${left}/${Math.abs(top)}/${CELL}`)),
  });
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
