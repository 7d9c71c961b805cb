/** What the tools that draw on a pane have in common. */

import { element } from "./dom.js";

/** @import {Pane} from "../renderer/pane.js" */
/** @import {Point} from "../renderer/types.js" */

// In CSS pixels. A shorter drag is a click.
const SHORTEST_DRAG = 4;

/**
 * Nothing is drawn on a preview or a failed image.
 * @param {Pane} pane
 */
export const isReadable = (pane) => pane.state === "ready" || pane.state === "moving";

/**
 * Follows a drag in stored pixels, for as long as the pane shows the same image.
 * @param {Pane} pane
 * @param {PointerEvent} down
 * @param {(from: Point, to: Point) => void} moved
 */
export function follow(pane, down, moved) {
  const { image } = pane;
  const from = pane.toStored(down);
  const stage = element("stage");
  const drag = new AbortController();
  const { signal } = drag;
  let begun = false;
  const move = (/** @type {PointerEvent} */ event) => {
    const to = pane.toStored(event);
    if (event.pointerId !== down.pointerId || pane.image !== image || !from || !to) return;
    const length = Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY);
    begun ||= length >= SHORTEST_DRAG;
    if (begun) moved(from, to);
  };
  stage.setPointerCapture(down.pointerId);
  stage.addEventListener("pointermove", move, { signal });
  for (const end of ["pointerup", "pointercancel", "lostpointercapture"]) {
    stage.addEventListener(end, () => drag.abort(), { signal });
  }
}
