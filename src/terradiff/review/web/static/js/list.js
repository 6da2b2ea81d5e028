// The list of sites. Only the rows in view exist, so that its length costs nothing.

import { byId, showText } from "./dom.js";
import { area, count, directions, joined, number, percent } from "./words.js";

const ROW_HEIGHT = 81;
const SPARE_ROWS = 3;
const THUMBNAIL_DELAY_MS = 80;
const [LEAST_THUMBNAIL, MOST_THUMBNAIL] = [48, 1024];
const MARKS = { accepted: "✓", rejected: "✕", unreviewed: "" };

export class SiteList {
  #review;
  #selection;
  #rows = new Map();
  #scroller = byId("list");
  #thumbnailTimer;

  constructor(review, selection) {
    this.#review = review;
    this.#selection = selection;
    this.#scroller.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(this.#scroller);
    selection.addEventListener("list", () => this.#refresh());
    selection.addEventListener("select", () => this.#reveal());
    this.#refresh();
    this.#reveal();
  }

  #refresh() {
    const { sites, filter } = this.#selection;
    const all = [...this.#review.sites.values()];
    const done = all.filter((site) => site.status !== "unreviewed").length;
    const share = sites.length < all.length ? `${number(sites.length)} of ` : "";
    byId("shown").textContent = share + count(all.length, "site");
    byId("reviewed").textContent = `${number(done)} reviewed`;
    byId("filter-count").textContent = filter.limitCount ? `(${filter.limitCount})` : "";
    Object.assign(byId("progress"), { max: all.length || 1, value: done });
    const nothing = all.length ? "No site passes these filters." : "No change was found.";
    showText(byId("empty"), sites.length ? "" : nothing);
    byId("rows").style.height = `${sites.length * ROW_HEIGHT}px`;
    this.#draw();
  }

  #reveal() {
    const top = this.#selection.index * ROW_HEIGHT;
    const { scrollTop, clientHeight } = this.#scroller;
    const least = top + ROW_HEIGHT - clientHeight;
    if (top >= 0) this.#scroller.scrollTop = Math.min(Math.max(scrollTop, least), top);
    this.#draw();
  }

  #draw() {
    const { scrollTop, clientHeight } = this.#scroller;
    const first = Math.max(Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0);
    const last = Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + SPARE_ROWS;
    const sites = this.#selection.sites.slice(first, last);
    const old = this.#rows;
    this.#rows = new Map(sites.map(({ id }) => [id, old.get(id) ?? this.#newRow(id)]));
    for (const [id, row] of old) if (!this.#rows.has(id)) row.remove();
    sites.forEach((site, offset) => this.#fill(this.#rows.get(site.id), site, first + offset));
    byId("rows").setAttribute("aria-activedescendant", `site-${this.#selection.site?.id}`);

    // Rows that only fly past are not worth the server's time.
    clearTimeout(this.#thumbnailTimer);
    this.#thumbnailTimer = setTimeout(() => this.#loadThumbnails(sites), THUMBNAIL_DELAY_MS);
  }

  #newRow(id) {
    const row = byId("row").content.firstElementChild.cloneNode(true);
    row.id = `site-${id}`;
    row.addEventListener("click", () => this.#selection.travel(this.#review.sites.get(id)));
    return byId("rows").appendChild(row);
  }

  #fill(row, site, index) {
    const sizes = [area(site.area), percent(site.confidence), site.zone];
    const facts = site.changes.length ? joined(directions(site.changes), sizes) : "described only";
    row.style.top = `${index * ROW_HEIGHT}px`;
    row.dataset.status = site.status;
    row.ariaSelected = String(site.id === this.#selection.site?.id);
    row.ariaPosInSet = index + 1;
    row.ariaSetSize = this.#selection.sites.length;
    row.title = `Site ${site.id}: ${site.caption}\n${facts}`;
    row.querySelector(".caption").textContent = site.caption || "No caption";
    row.querySelector(".meta span").textContent = facts;
    row.querySelector(".meta i").style.background = this.#review.result.colours[site.direction];
    Object.assign(row.querySelector(".mark"), {
      textContent: MARKS[site.status],
      ariaLabel: site.status,
    });
  }

  #loadThumbnails(sites) {
    for (const site of sites) {
      const picture = this.#rows.get(site.id).querySelector("img");
      const url = thumbnailUrl(site.bounds, this.#review.result);
      if (picture.getAttribute("src") !== url) picture.src = url;
    }
  }
}

function thumbnailUrl([left, top, right, bottom], { grid, edition }) {
  const wanted = Math.ceil(Math.max(right - left, bottom - top, LEAST_THUMBNAIL));
  const side = Math.min(wanted, MOST_THUMBNAIL, grid.width, grid.height);
  const start = (low, high, length) =>
    Math.round(Math.min(Math.max((low + high - side) / 2, 0), length - side));
  const [col, row] = [start(left, right, grid.width), start(top, bottom, grid.height)];
  return `/thumbnails/${col}/${row}/${side}?edition=${edition}`;
}
