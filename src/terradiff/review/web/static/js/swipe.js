// The divider between the dates: the earlier on its left, the later on its right.

import { byId } from "./dom.js";

const KEY_STEP = 5;
const GAP = 8; // Pixels of the screen.
const KEYS = { ArrowLeft: -KEY_STEP, ArrowRight: KEY_STEP, Home: -100, End: 100 };

export class Swipe {
  #percent;

  constructor() {
    const handle = byId("handle");
    handle.addEventListener("pointerdown", (event) => handle.setPointerCapture(event.pointerId));
    handle.addEventListener("pointermove", (event) => {
      if (!handle.hasPointerCapture(event.pointerId)) return;
      const { left, width } = byId("stage").getBoundingClientRect();
      this.#moveTo((100 * (event.clientX - left)) / width);
    });
    handle.addEventListener("keydown", (event) => {
      if (!(event.key in KEYS)) return;
      event.stopPropagation();
      this.#moveTo(this.#percent + KEYS[event.key]);
    });
    this.#moveTo(50);
  }

  /** Show all of one date, and the next time all of the other. */
  blink() {
    this.#moveTo(this.#percent > 50 ? 0 : 100);
  }

  /** Stand beside something, so that it shows on the date that has it. A blink is left as it is. */
  uncover([left, right], direction) {
    if (this.#percent % 100 === 0) return;
    const x = direction === "removed" ? right + GAP : left - GAP;
    this.#moveTo(Math.min(Math.max((100 * x) / byId("stage").clientWidth, 1), 99));
  }

  centre() {
    this.#moveTo(50);
  }

  #moveTo(percent) {
    this.#percent = Math.min(Math.max(percent, 0), 100);
    byId("stage").style.setProperty("--swipe", `${this.#percent}%`);
    byId("handle").ariaValueNow = Math.round(this.#percent);
  }
}
