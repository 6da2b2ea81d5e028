// The contact sheet: the objects to review, a page at a time and the least sure first.

import { byId } from "./dom.js";
import { area, count, joined, percent, tally } from "./words.js";

const PAGE = 20;
const FATES = ["accept", "reject", "later"];
const MARKS = { accept: "", reject: "✕ Reject", later: "? Later" };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class ContactSheet {
  #review;
  #selection;
  #decider;
  #queue = []; // The objects that no page has dealt with yet.
  #chips = [];
  #pages = []; // For each page that was saved, the queue before it and its entries.

  constructor(review, selection, decider) {
    this.#review = review;
    this.#selection = selection;
    this.#decider = decider;
    byId("sheet-save").addEventListener("click", ({ detail }) => detail > 1 || this.#save());
    byId("sheet-undo").addEventListener("click", () => this.#undo());
    byId("sheet").addEventListener("keydown", (event) => this.#onKey(event));
  }

  /** On the objects that pass the list's filters. */
  open() {
    const listed = new Set(this.#selection.groups.flatMap(({ changes }) => changes));
    this.#queue = [...listed].filter((each) => this.#selection.filter.admits(each));
    this.#queue.sort((a, b) => a.confidence - b.confidence);
    this.#pages = [];
    byId("sheet").showModal();
    this.#turn();
  }

  #isOpen({ id }) {
    return this.#review.change(id)?.status === "unreviewed";
  }

  #turn() {
    this.#queue = this.#queue.filter((each) => this.#isOpen(each));
    this.#chips = this.#queue.slice(0, PAGE).map((change) => this.#chip(change));
    byId("chips").replaceChildren(...this.#chips.map(({ button }) => button));
    (this.#chips[0]?.button ?? byId("sheet-close")).focus();
    this.#show();
  }

  #chip(change) {
    // A picture that still belongs to the template cannot be decoded.
    const button = document.importNode(byId("chip").content.firstElementChild, true);
    const chip = { change, button, fate: "accept", isSettled: false };
    const direction = !this.#review.result.isInventory && change.direction;
    const facts = joined(direction, area(change.area), `${percent(change.confidence)} sure`);
    button.querySelector("span").textContent = facts;
    button.addEventListener("click", () => {
      chip.fate = FATES[(FATES.indexOf(chip.fate) + 1) % FATES.length];
      this.#show();
    });
    const picture = button.querySelector("img");
    picture.src = `chips/${encodeURIComponent(change.id)}?edition=${this.#review.result.edition}`;
    picture
      .decode()
      .catch(() => {
        chip.fate = "later"; // Nothing is accepted unseen.
        button.disabled = true;
      })
      .then(() => {
        chip.isSettled = true;
        this.#show();
      });
    return chip;
  }

  #withFate(fate) {
    return this.#chips.filter((chip) => chip.fate === fate).map(({ change }) => change);
  }

  #show() {
    for (const { button, fate } of this.#chips) {
      button.dataset.fate = fate;
      button.querySelector("b").textContent = MARKS[fate];
    }
    const [accepted, rejected, later] = FATES.map((fate) => this.#withFate(fate).length);
    const left = this.#queue.length;
    byId("sheet-left").textContent = left ? `${count(left, "object")} to go` : "Nothing is left";
    byId("sheet-plan").textContent = joined(
      tally({ "to accept": accepted, "to reject": rejected, "for later": later }),
    );
    byId("sheet-save").disabled = !left || !this.#chips.every(({ isSettled }) => isSettled);
    byId("sheet-undo").disabled = !this.#pages.length;
  }

  #save() {
    if (byId("sheet-save").disabled) return;
    const entries = ["reject", "accept"].flatMap((verdict) => {
      const open = this.#withFate(verdict).filter((each) => this.#isOpen(each));
      return open.length ? this.#decider.judgeObjects(verdict, open, {}) : [];
    });
    this.#pages.push({ queue: this.#queue, entries });
    this.#queue = this.#queue.slice(PAGE);
    this.#turn();
  }

  #undo() {
    const { queue, entries } = this.#pages.pop() ?? {};
    if (!queue) return;
    for (const { action } of entries.reverse()) {
      this.#decider.retrace("undo", { name: action.token, words: action.words });
    }
    this.#queue = queue;
    this.#turn();
  }

  #onKey(event) {
    if (event.key in ARROWS) {
      const [across, down] = ARROWS[event.key];
      const buttons = this.#chips.map(({ button }) => button);
      const columns = buttons.filter(({ offsetTop }) => offsetTop === buttons[0].offsetTop).length;
      buttons[buttons.indexOf(event.target) + across + down * columns]?.focus();
    } else if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    else if (event.key.toLowerCase() === "a") this.#save();
    else if (event.key.toLowerCase() === "u") this.#undo();
    else return;
    event.preventDefault();
  }
}
