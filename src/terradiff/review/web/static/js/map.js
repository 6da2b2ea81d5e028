// The map, in the pixels of the result's grid, with its three layers of tiles.

import { toExtent } from "./geometry.js";

const SITE_PADDING = [44, 176, 32, 52]; // Clear of the labels, the legend and the zoom buttons.
const CLOSEST_TO_A_SITE = 0.16;

export class SceneMap extends ol.Map {
  constructor(target, { grid, edition }) {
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
      controls: [new ol.control.Zoom(), new ol.control.ScaleLine()],
      interactions: ol.interaction.defaults.defaults({ keyboard: false, doubleClickZoom: false }),
    });

    const tiles = (name, resolutions, options) => {
      const tileGrid = new ol.tilegrid.TileGrid({ extent, resolutions, tileSize: grid.tile });
      const url = `/tiles/${name}/{z}/{x}/{y}?edition=${edition}`;
      const source = new ol.source.XYZ({ projection, tileGrid, url, transition: 0, ...options });
      // A class of its own gives a layer its own canvas, which the swipe can then clip.
      const layer = new ol.layer.Tile({ source, extent, className: `ol-layer ${name}` });
      this.addLayer(layer);
      return layer;
    };
    this.extent = extent;
    tiles("before", grid.steps);
    tiles("after", grid.steps);
    const wholeSteps = grid.steps.filter((step) => step >= 1);
    this.confidence = tiles("confidence", wholeSteps, { interpolate: false });
    this.showAll();
  }

  showAll() {
    this.getView().fit(this.extent, { padding: Array(4).fill(12) });
  }

  showSite(site) {
    const options = { padding: SITE_PADDING, minResolution: CLOSEST_TO_A_SITE };
    this.getView().fit(toExtent(site.bounds), options);
  }

  /** By fractions of the view's width and height. */
  pan(across, up) {
    const view = this.getView();
    const [width, height] = ol.extent.getSize(view.calculateExtent());
    view.adjustCenter([across * width, up * height]);
  }
}
