// Saving decisions one at a time, in order, and fetching those that other tabs make.

import { byId } from "./dom.js";
import { getJson, postJson } from "./http.js";

const POLL_MS = 1500;

export class Sync {
  #review;
  #queue = Promise.resolve();
  #unsaved = 0;

  constructor(review) {
    this.#review = review;
    addEventListener("beforeunload", (event) => this.#unsaved && event.preventDefault());
    addEventListener("pagehide", () => this.refreshReport());
    this.#poll();
  }

  /**
   * Save what `makeAction` returns, if anything, and resolve to whether it was saved. It is called
   * once all earlier actions are saved, so that it sees their effect however fast keys are pressed.
   */
  save(makeAction) {
    this.#unsaved += 1;
    showState("Saving…");
    return this.#inTurn(async () => {
      try {
        const action = makeAction();
        const url = `/api/actions?edition=${this.#review.result.edition}`;
        if (action) this.#take(await postJson(url, action));
        if (this.#unsaved === 1) showState("Saved");
        return Boolean(action);
      } catch (error) {
        showState("Not saved", true);
        showError(`Not saved. ${error.message}`);
        return false;
      } finally {
        this.#unsaved -= 1;
      }
    });
  }

  /** Resolves when all that was asked for so far is saved. */
  settled() {
    return this.#queue;
  }

  refreshReport() {
    // A failure shows when the report is opened, and the server tries again as it stops.
    fetch("/report.html", { method: "POST", keepalive: true }).catch(() => {});
  }

  #inTurn(work) {
    this.#queue = this.#queue.then(work);
    return this.#queue;
  }

  #poll() {
    const fetchNews = async () => {
      try {
        if (document.hidden) return;
        this.#take(await getJson(`/api/standing?revision=${this.#review.standing.revision}`));
        if (byId("saved").textContent === "Offline") showState("");
      } catch {
        showState("Offline", true);
      } finally {
        this.#poll();
      }
    };
    setTimeout(() => this.#inTurn(fetchNews), POLL_MS);
  }

  #take(standing) {
    if (standing.edition !== this.#review.result.edition) location.reload();
    else if ("revision" in standing) this.#review.update(standing);
  }
}

export function showError(message) {
  byId("error-text").textContent = message;
  byId("error").hidden = !message;
}

function showState(text, failed = false) {
  byId("saved").textContent = text;
  byId("saved").classList.toggle("failed", failed);
}
