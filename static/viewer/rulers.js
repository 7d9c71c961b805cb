/** Distances on an image. They help the reader, and are not stored. */

import { caption, shape } from "../renderer/shapes.js";
import { follow } from "./drawing.js";

/** @import {Pane} from "../renderer/pane.js" */
/** @import {Mammogram, Point} from "../renderer/types.js" */
/** @typedef {{image: Mammogram, from: Point, to: Point}} Ruler In stored pixels. */

/** @type {Record<string, string>} */
const BASES = {
  calibrated: "calibrated",
  magnification: "corrected for magnification",
  detector: "at the detector",
};

export class Rulers {
  /** @type {Ruler[]} */
  #rulers = [];
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  /**
   * @param {Pane} pane
   * @param {PointerEvent} down
   */
  draw(pane, down) {
    const { image } = pane;
    const others = this.#rulers;
    follow(pane, down, (from, to) => {
      if (image) this.#rulers = [...others, { image, from, to }];
      this.#changed();
    });
  }

  removeLast() {
    this.#rulers = this.#rulers.slice(0, -1);
  }

  clear() {
    this.#rulers = [];
  }

  /** @param {Pane} pane */
  shapes(pane) {
    return this.#rulers.flatMap((ruler) => {
      if (ruler.image.id !== pane.image?.id) return [];
      const [a, b] = [pane.toOverlay(ruler.from), pane.toOverlay(ruler.to)];
      if (!a || !b) return [];
      const line = shape("ruler", { left: a.x, top: a.y, width: Math.hypot(b.x - a.x, b.y - a.y) });
      line.style.rotate = `${Math.atan2(b.y - a.y, b.x - a.x)}rad`;
      return [line, ...caption(pane, a, b, reading(ruler))];
    });
  }
}

/** @param {Ruler} ruler */
function reading({ image: { spacing }, from, to }) {
  const [across, down] = [to.x - from.x, to.y - from.y];
  if (!spacing) return `${Math.round(Math.hypot(across, down))} pixels · the file has no spacing`;
  const millimetres = Math.hypot(across * spacing.column, down * spacing.row);
  return `${millimetres.toFixed(1)} mm · ${BASES[spacing.basis]}`;
}
