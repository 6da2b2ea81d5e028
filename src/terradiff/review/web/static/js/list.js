// The list of sites or zones. Only the rows in view exist, so that its length costs nothing.

import { byId, showText } from "./dom.js";
import { count, joined, nounOf, number, percent, periodOf, remarkOn, totalsOf } from "./words.js";

const ROW_HEIGHT = 81;
const SPARE_ROWS = 3;
const THUMBNAIL_DELAY_MS = 80;
const [LEAST_THUMBNAIL, MOST_THUMBNAIL] = [48, 1024];
const MARKS = { accepted: "✓", rejected: "✕" };

export class GroupList {
  #review;
  #selection;
  #zones;
  #rows = new Map();
  #scroller = byId("list");
  #thumbnailTimer;

  constructor(review, selection, zones) {
    this.#review = review;
    this.#selection = selection;
    this.#zones = zones;
    byId("zones-found").addEventListener("click", () => this.#listZones());
    byId("filters").words.addEventListener("keydown", (event) => this.#endSearch(event));
    review.addEventListener("totals", () => this.#draw());
    this.#scroller.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(this.#scroller);
    selection.addEventListener("list", () => this.#refresh());
    selection.addEventListener("select", () => this.#reveal());
    this.#refresh();
    this.#reveal();
  }

  #refresh() {
    const { groups, candidates, filter } = this.#selection;
    const noun = filter.ofZones ? this.#zones.noun : "site";
    const done = candidates.filter(({ status }) => MARKS[status]).length;
    const share = groups.length < candidates.length ? `${number(groups.length)} of ` : "";
    byId("shown").textContent = share + count(candidates.length, noun);
    byId("reviewed").textContent = `${number(done)} reviewed`;
    byId("filter-count").textContent = filter.limitCount ? `(${filter.limitCount})` : "";
    Object.assign(byId("progress"), { max: candidates.length || 1, value: done });
    const nothing = filter.ofZones
      ? `There is no such ${noun}.`
      : `No ${nounOf(this.#review.result)} was found.`;
    const message = candidates.length ? `No ${noun} passes these filters.` : nothing;
    showText(byId("empty"), groups.length ? "" : message);
    const found = this.#zonesFound().length;
    showText(
      byId("zones-found"),
      found ? `Show the ${count(found, `matching ${this.#zones.noun}`)}` : "",
    );
    byId("rows").style.height = `${groups.length * ROW_HEIGHT}px`;
    this.#draw();
  }

  /** Those that the search matches, if the list is not showing them. */
  #zonesFound() {
    const { filter } = this.#selection;
    if (!filter.words.length || filter.listing === "zones") return [];
    return [...this.#zones.all.values()].filter((zone) => filter.hasWords(zone));
  }

  #listZones() {
    byId("listing").value = "zones";
    byId("listing").dispatchEvent(new Event("input", { bubbles: true }));
  }

  /** Enter in the search goes to what it found, and gives the keys back to the page. */
  #endSearch(event) {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    if (!this.#selection.groups.length && this.#zonesFound().length) this.#listZones();
    this.#selection.travel(this.#selection.group);
    event.target.blur();
  }

  #reveal() {
    const top = this.#selection.place * ROW_HEIGHT;
    const { scrollTop, clientHeight } = this.#scroller;
    const least = top + ROW_HEIGHT - clientHeight;
    if (top >= 0) this.#scroller.scrollTop = Math.min(Math.max(scrollTop, least), top);
    this.#draw();
  }

  #draw() {
    const { scrollTop, clientHeight } = this.#scroller;
    const first = Math.max(Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0);
    const last = Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + SPARE_ROWS;
    const groups = this.#selection.groups.slice(first, last);
    const old = this.#rows;
    this.#rows = new Map(groups.map(({ id }) => [id, old.get(id) ?? this.#newRow(id)]));
    for (const [id, row] of old) if (!this.#rows.has(id)) row.remove();
    groups.forEach((group, offset) => this.#fill(this.#rows.get(group.id), group, first + offset));
    byId("rows").setAttribute("aria-activedescendant", `site-${this.#selection.group?.id}`);

    // Rows that only fly past are not worth the server's time.
    clearTimeout(this.#thumbnailTimer);
    this.#thumbnailTimer = setTimeout(() => this.#loadThumbnails(groups), THUMBNAIL_DELAY_MS);
  }

  #newRow(id) {
    const row = byId("row").content.firstElementChild.cloneNode(true);
    row.id = `site-${id}`;
    row.addEventListener("click", () => this.#selection.travel(this.#selection.find(id)));
    return byId("rows").appendChild(row);
  }

  #fill(row, group, index) {
    const sure = group.changes.length && percent(group.confidence);
    const totals = totalsOf(group, this.#review);
    const facts = joined(
      periodOf(group, this.#review.result),
      group.isZone && totals,
      sure,
      !group.isZone && [zoneOf(group), remarkOn(group)],
    );
    const heading = group.isZone ? joined(group.name, group.details) : totals;
    row.style.top = `${index * ROW_HEIGHT}px`;
    row.dataset.status = group.status;
    row.ariaSelected = String(group.id === this.#selection.group?.id);
    row.ariaPosInSet = index + 1;
    row.ariaSetSize = this.#selection.groups.length;
    row.title = `${group.name}: ${heading}\n${facts}`;
    row.querySelector(".caption").textContent = heading;
    row.querySelector(".meta span").textContent = facts;
    row.querySelector(".meta i").style.background =
      this.#review.result.colours[group.direction] ?? "";
    Object.assign(row.querySelector(".mark"), {
      textContent: MARKS[group.status] ?? "",
      ariaLabel: group.status,
    });
  }

  #loadThumbnails(groups) {
    for (const group of groups) {
      const picture = this.#rows.get(group.id).querySelector("img");
      const url = thumbnailUrl(group, this.#review.result);
      if (picture.getAttribute("src") !== url) picture.src = url;
    }
  }
}

/** Its name, if all of the site's objects lie in one. */
const zoneOf = ({ zone, changes }) => changes.every((each) => each.zone === zone) && zone;

function thumbnailUrl({ bounds, span }, { grid, edition }) {
  const [left, top, right, bottom] = bounds;
  const wanted = Math.ceil(Math.max(right - left, bottom - top, LEAST_THUMBNAIL));
  const side = Math.min(wanted, MOST_THUMBNAIL, grid.width, grid.height);
  const start = (low, high, length) =>
    Math.round(Math.min(Math.max((low + high - side) / 2, 0), length - side));
  const [col, row] = [start(left, right, grid.width), start(top, bottom, grid.height)];
  return `thumbnails/${col}/${row}/${side}?edition=${edition}${span ? `&span=${span}` : ""}`;
}
