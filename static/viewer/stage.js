/** Two light boxes: one on screen, and one behind it in which the next case is drawn. */

import { LightBox, overview } from "../renderer/index.js";
import { isSpread } from "./display.js";
import { endHeadStart, store } from "./store.js";

/** @import {Case} from "./types.js" */

const RETRY_MS = 5000;

/**
 * The site or its proxy said that it is away, or neither answered.
 * @param {import("../renderer/types.js").Failure} failure
 */
const mayPass = ({ kind, status = 0 }) => kind === "network" || [502, 503, 504].includes(status);

/** Passes on "statechange" and "viewchange" from the light box that is on screen. */
export class Stage extends EventTarget {
  store = store;
  /** @type {LightBox} */
  box;
  /** @type {LightBox} */
  #behind;
  /** @type {Case | undefined} */
  #waiting;
  /** @type {Case | undefined} */
  #hung;

  /** @param {HTMLElement} host */
  constructor(host) {
    super();
    [this.box, this.#behind] = [0, 1].map(() => {
      const box = new LightBox(host, this.store, { visible: false });
      for (const type of ["statechange", "viewchange"]) {
        box.addEventListener(type, () => box.visible && this.dispatchEvent(new Event(type)));
      }
      return box;
    });
    const split = () => {
      this.box.split = this.#behind.split = isSpread();
    };
    split();
    addEventListener("resize", split);
    addEventListener("online", () => this.store.retry());
    setInterval(() => this.store.retry(mayPass), RETRY_MS);
  }

  /**
   * Draws a case off screen.
   * @param {Case | undefined} next
   */
  prepare(next) {
    if (next && next.url === this.#waiting?.url) return;
    this.#waiting = next;
    this.#behind.clear();
    if (next) this.#behind.show(overview(next.current));
  }

  /**
   * Puts the first case on screen, and gets the others ready.
   * @param {Case[]} cases
   * @param {boolean} stay Whether its images are those on screen, which then stay as they are.
   * @returns {Case} The first, with the very images that the panes hold.
   */
  present([due, next, ...later], stay) {
    if (!stay) {
      this.prepare(due);
      this.#hung = this.#waiting;
      [this.box, this.#behind] = [this.#behind, this.box];
      this.box.linked = true;
      this.#behind.visible = false;
      this.box.visible = true;
    }
    endHeadStart();
    this.prepare(next);
    this.store.prefetch({
      // In the order of hanging, so that a prior's CC pair, which is shown first, comes first.
      decoded: due.priors.flatMap((prior) => overview(prior).flatMap((slot) => slot.images)),
      compressed: later.flatMap((each) => each.current.images),
    });
    const { current, priors } = this.#hung ?? due;
    return { ...due, current, priors };
  }

  /** Takes every image off the screen, and stops fetching. */
  close() {
    endHeadStart();
    this.box.close();
    this.#behind.close();
    this.store.prefetch({});
  }
}
