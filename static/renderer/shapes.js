/** Boxes and words for a pane's overlay. */

/** @import {Pane} from "./pane.js" */
/** @import {Box, Point} from "./types.js" */

/**
 * @param {string} className
 * @param {Record<string, number>} lengths Such as `left` and `width`, in CSS pixels.
 * @param {(Node | string)[]} children
 */
export function shape(className, lengths, ...children) {
  const made = Object.assign(document.createElement("div"), { className });
  made.append(...children);
  for (const [name, length] of Object.entries(lengths)) made.style.setProperty(name, `${length}px`);
  return made;
}

/** @param {Box} box */
export const cornersOf = ({ x, y, width, height }) => [
  { x, y },
  { x: x + width, y },
  { x: x + width, y: y + height },
  { x, y: y + height },
];

/**
 * A box of stored pixels as the pane hangs it, with its corners in the order of `cornersOf`.
 * @param {Pane} pane
 * @param {Box} box
 * @param {string} className
 */
export function outline(pane, box, className) {
  const corners = cornersOf(box).flatMap((corner) => pane.toOverlay(corner) ?? []);
  if (corners.length === 0) return null;
  const [a, , b] = corners;
  const place = { left: Math.min(a.x, b.x), top: Math.min(a.y, b.y) };
  const size = { width: Math.abs(b.x - a.x), height: Math.abs(b.y - a.y) };
  return { frame: shape(className, { ...place, ...size }), corners };
}

/**
 * Words over or under a stretch of a pane. They run towards its middle, so no edge cuts them off.
 * @param {Pane} pane
 * @param {Point} a In the overlay, as is `b`.
 * @param {Point} b
 * @param {string} text
 * @param {boolean} [below] Whether they go under it where there is room.
 */
export function caption(pane, a, b, text, below = false) {
  const size = pane.hung?.pane ?? { width: 0, height: 0 };
  const [width, height] = [size.width / devicePixelRatio, size.height / devicePixelRatio];
  const [left, right] = [Math.min(a.x, b.x), Math.max(a.x, b.x)];
  const [top, bottom] = [Math.min(a.y, b.y), Math.max(a.y, b.y)];
  if (right < 0 || left > width || bottom < 0 || top > height) return [];
  const over = below ? bottom > 0.9 * height && top > height / 10 : top > height / 10;
  /** @type {Record<string, number>} */
  const place = over ? { bottom: height - top } : { top: bottom };
  if (left + right < width) place.left = Math.max(0, left);
  else place.right = Math.max(0, width - right);
  return [shape("shape-caption", place, text)];
}
