/** A case's lesion marks: boxes in stored pixels, and how they are drawn, moved and resized. */

import { clamp } from "../renderer/greyscale.js";
import { caption, cornersOf, outline, shape } from "../renderer/shapes.js";
import { hint } from "./dom.js";
import { follow, isReadable } from "./drawing.js";

/** @import {Pane} from "../renderer/pane.js" */
/** @import {Box, Point} from "../renderer/types.js" */
/** @import {Mark} from "./types.js" */

// In CSS pixels, so that zooming in makes both finer.
const KEY_STEP = 8;
const FIRST_SIZE = 64;

/** @param {Mark} mark */
export const isComplete = (mark) => mark.finding !== "" && mark.suspicion !== null;

/** @param {Pane} pane */
export const takesMarks = (pane) => isReadable(pane) && !pane.slot.prior;

export class Marks {
  /** @type {Mark[]} */
  all = [];
  /** @type {Mark | null} */
  selected = null;
  /** While a read is on its way to the server, what it holds must not change. */
  frozen = false;
  #most;
  #changed;

  /**
   * @param {number} most
   * @param {() => void} changed
   */
  constructor(most, changed) {
    this.#most = most;
    this.#changed = changed;
  }

  /** @param {Mark | null} mark */
  select(mark) {
    if (this.frozen) return;
    this.selected = mark;
    this.#changed();
  }

  /**
   * Those that the reader has drawn no mark over.
   * @param {Mark[]} others
   */
  lacking(others) {
    return others.filter((other) => !this.all.some((mark) => overlap(mark, other)));
  }

  /**
   * Adds copies, and leaves what the reader has drawn since.
   * @param {Mark[]} others
   */
  adopt(others) {
    if (this.frozen) return;
    this.all = [...this.all, ...structuredClone(this.lacking(others))].slice(0, this.#most);
    this.select(null);
  }

  removeSelected() {
    this.all = this.all.filter((mark) => mark !== this.selected);
    this.select(null);
  }

  /**
   * @param {Pane} pane
   * @param {PointerEvent} down
   */
  draw(pane, down) {
    this.select(null);
    if (!this.#mayAdd(pane)) return;
    /** @type {Mark | undefined} */
    let mark;
    follow(pane, down, (from, to) => {
      mark ??= this.#add();
      this.#put(mark, pane, spanning(pane, from, to));
    });
  }

  /**
   * A new mark without a drag.
   * @param {Pane} pane
   * @param {Point | null} centre In stored pixels; by default, in the part of the breast on view.
   */
  place(pane, centre) {
    if (!this.#mayAdd(pane)) return;
    const size = (FIRST_SIZE * devicePixelRatio) / (pane.placement?.scaleX ?? 1);
    this.#put(this.#add(), pane, around(pane, centre ?? middleOf(pane), size, size));
  }

  /** @param {Pane} pane Where the selected mark goes. */
  carryTo(pane) {
    const mark = this.selected;
    if (mark) this.#put(mark, pane, around(pane, middleOf(pane), mark.width, mark.height));
  }

  /**
   * Moves the selected mark one step, or grows it to the right or downwards.
   * @param {Pane} pane
   * @param {Point} direction On the screen.
   * @param {boolean} resizing
   */
  nudge(pane, direction, resizing) {
    const { selected: mark } = this;
    const { hung, placement } = pane;
    if (!mark || !hung || !placement) return;
    const step = Math.max(1, Math.round((KEY_STEP * devicePixelRatio) / placement.scaleX));
    const [x, y] = [direction.x * step, direction.y * step];
    const centre = centreOf(mark);
    if (resizing) {
      const [wider, taller] = hung.hanging.transpose ? [2 * y, 2 * x] : [2 * x, 2 * y];
      return this.#put(mark, pane, around(pane, centre, mark.width + wider, mark.height + taller));
    }
    const at = hung.hang(centre);
    const moved = hung.unhang({ x: at.x + x, y: at.y + y });
    this.#put(mark, pane, around(pane, moved, mark.width, mark.height));
  }

  /** @param {Pane} pane */
  shapes(pane) {
    return this.all.flatMap((mark, index) => {
      const drawn = mark.image === pane.image?.id && outline(pane, mark, "mark");
      if (!drawn) return [];
      const { frame: box, corners: shown } = drawn;
      const corners = cornersOf(mark);
      const [a, , b] = shown;
      box.classList.toggle("selected", mark === this.selected);
      box.classList.toggle("unfinished", !isComplete(mark));
      const { width, height } = mark;
      const centre = centreOf(mark);
      this.#dragBy(box, mark, pane, (from, to) =>
        around(pane, { x: centre.x + to.x - from.x, y: centre.y + to.y - from.y }, width, height),
      );
      const handles = (mark === this.selected ? shown : []).map(({ x, y }, corner) => {
        const handle = shape("mark-handle", { left: x, top: y });
        this.#dragBy(handle, mark, pane, (_, to) => spanning(pane, corners[(corner + 2) % 4], to));
        return handle;
      });
      const text = `${index + 1} · ${mark.finding || "finding?"} · ${mark.suspicion ?? "suspicion?"}`;
      return [box, ...handles, ...caption(pane, a, b, text)];
    });
  }

  /**
   * @param {HTMLElement} grip
   * @param {Mark} mark
   * @param {Pane} pane
   * @param {(from: Point, to: Point) => Box} boxFor
   */
  #dragBy(grip, mark, pane, boxFor) {
    grip.onpointerdown = (down) => {
      if (down.button !== 0 || this.frozen) return;
      down.stopPropagation();
      down.preventDefault();
      follow(pane, down, (from, to) => this.#put(mark, pane, boxFor(from, to)));
      this.select(mark);
    };
  }

  /** @param {Pane} pane */
  #mayAdd(pane) {
    if (pane.slot.prior) hint("Marks go on the current exam, not on a prior.");
    else if (this.all.length >= this.#most) hint(`A read can have at most ${this.#most} marks.`);
    else return takesMarks(pane) && !this.frozen;
    return false;
  }

  /** It has no finding and no suspicion until the reader gives them. */
  #add() {
    /** @type {Mark} */
    const mark = { image: 0, x: 0, y: 0, width: 1, height: 1, finding: "", suspicion: null };
    this.all = [...this.all, mark];
    return mark;
  }

  /**
   * @param {Mark} mark
   * @param {Pane} pane
   * @param {Box} box
   */
  #put(mark, pane, box) {
    if (this.frozen || !this.all.includes(mark)) return;
    this.select(Object.assign(mark, box, { image: Number(pane.image?.id) }));
  }
}

/** @param {Box} box */
const centreOf = ({ x, y, width, height }) => ({ x: x + width / 2, y: y + height / 2 });

/**
 * Whether they stand for one finding: each holds the other's centre.
 * @param {Mark} a
 * @param {Mark} b
 */
function overlap(a, b) {
  const [p, q] = [centreOf(a), centreOf(b)];
  return (
    a.image === b.image &&
    2 * Math.abs(p.x - q.x) <= Math.min(a.width, b.width) &&
    2 * Math.abs(p.y - q.y) <= Math.min(a.height, b.height)
  );
}

/** @param {Pane} pane */
const sizeOf = (pane) => pane.hung?.stored ?? { width: 1, height: 1 };

/**
 * A box of whole pixels, pushed inside the image.
 * @param {Pane} pane
 * @param {Point} centre
 * @param {number} across
 * @param {number} down
 */
function around(pane, centre, across, down) {
  const image = sizeOf(pane);
  const width = clamp(Math.round(across), 1, image.width);
  const height = clamp(Math.round(down), 1, image.height);
  const x = clamp(Math.round(centre.x - width / 2), 0, image.width - width);
  const y = clamp(Math.round(centre.y - height / 2), 0, image.height - height);
  return { x, y, width, height };
}

/**
 * The box between two corners, cut off at the image's edges.
 * @param {Pane} pane
 * @param {Point[]} corners
 */
function spanning(pane, ...corners) {
  const { width, height } = sizeOf(pane);
  const [a, b] = corners.map(({ x, y }) => ({
    x: clamp(Math.round(x), 0, width),
    y: clamp(Math.round(y), 0, height),
  }));
  const centre = { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 };
  return around(pane, centre, Math.abs(a.x - b.x), Math.abs(a.y - b.y));
}

/**
 * The stored pixel a little way out from the middle of the pane's chest wall edge.
 * @param {Pane} pane
 */
function middleOf(pane) {
  const { left, right, top, width, height } = pane.element.getBoundingClientRect();
  const out = Math.min(width / 3, height / 5);
  const clientX = pane.slot.side === "R" ? right - out : left + out;
  return pane.toStored({ clientX, clientY: top + height / 2 }) ?? { x: 0, y: 0 };
}
