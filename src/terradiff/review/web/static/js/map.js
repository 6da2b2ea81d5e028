// The map, in the pixels of the result's grid, with its three layers of tiles.

import { toExtent } from "./geometry.js";

const SITE_PADDING = [44, 176, 32, 52]; // Clear of the labels, the legend and the zoom buttons.
const CLOSEST_TO_A_SITE = 0.16;
const NUDGE = 8; // Pixels of the screen.

export class SceneMap extends ol.Map {
  #dates;
  #urlOf;

  constructor(target, { grid, edition, units }) {
    const extent = toExtent([0, 0, grid.width, grid.height]);
    const projection = new ol.proj.Projection({
      code: "grid",
      units: "m",
      getPointResolution: (resolution) => resolution * grid.metres,
    });
    const view = new ol.View({
      projection,
      extent,
      constrainOnlyCenter: true,
      enableRotation: false,
      maxResolution: grid.steps[0],
      minResolution: Math.min(grid.steps.at(-1), 0.5) / 8,
    });
    super({
      target,
      view,
      controls: [new ol.control.Zoom(), new ol.control.ScaleLine({ units: units === "ft" ? "imperial" : "metric" })],
      interactions: ol.interaction.defaults.defaults({ keyboard: false, doubleClickZoom: false }),
    });

    const urlOf = (name) => `tiles/${name}/{z}/{x}/{y}?edition=${edition}`;
    const tiles = (name, resolutions, options) => {
      const tileGrid = new ol.tilegrid.TileGrid({ extent, resolutions, tileSize: grid.tile });
      const url = urlOf(name);
      const source = new ol.source.XYZ({ projection, tileGrid, url, transition: 0, ...options });
      // A class of its own gives a layer its own canvas, which the swipe can then clip.
      const layer = new ol.layer.Tile({ source, extent, className: `ol-layer ${name}` });
      this.addLayer(layer);
      return layer;
    };
    this.extent = extent;
    this.#dates = { before: tiles("before", grid.steps), after: tiles("after", grid.steps) };
    this.#urlOf = urlOf;
    const wholeSteps = grid.steps.filter((step) => step >= 1);
    this.confidence = tiles("confidence", wholeSteps, { interpolate: false });
    this.showAll();
  }

  /** Two dates of a timeline, by their places in it. */
  showDates(span) {
    for (const [name, layer] of Object.entries(this.#dates)) {
      const url = `${this.#urlOf(name)}&span=${span}`;
      if (layer.getSource().getUrls()[0] !== url) layer.getSource().setUrl(url);
    }
  }

  /** OpenLayers does not ask again for what failed to load while the server was away. */
  reload() {
    for (const layer of this.getAllLayers()) {
      const source = layer.getSource();
      if (source instanceof ol.source.XYZ || source.get("isFetched")) source.refresh();
    }
  }

  showAll() {
    this.getView().fit(this.extent, { padding: Array(4).fill(12) });
  }

  /** Gives where its left and right edges then are on the screen. */
  showGroup({ bounds }) {
    const options = { padding: SITE_PADDING, minResolution: CLOSEST_TO_A_SITE };
    this.getView().fit(toExtent(bounds), options);
    const view = this.getView();
    const across = (x) => this.getSize()[0] / 2 + (x - view.getCenter()[0]) / view.getResolution();
    return [across(bounds[0]), across(bounds[2])];
  }

  nudge(across, up) {
    const step = NUDGE * this.getView().getResolution();
    this.getView().adjustCenter([across * step, up * step]);
  }

  /** By fractions of the view's width and height. */
  pan(across, up) {
    const view = this.getView();
    const [width, height] = ol.extent.getSize(view.calculateExtent());
    view.adjustCenter([across * width, up * height]);
  }
}
