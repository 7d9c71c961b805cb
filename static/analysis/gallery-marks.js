/** The truth's, the readers' and the AI's boxes on a pane, drawn as the reading room draws them. */

import { caption, outline } from "../renderer/shapes.js";

/** @import {Pane} from "../renderer/pane.js" */
/** @import {Box} from "../renderer/types.js" */

/** @typedef {"truth" | "reader" | "ai"} Layer */
/** @typedef {{image: number | null, box: Box, layer: Layer, line: string, text: string}} Drawn */

/**
 * @param {Box} a
 * @param {Box} b
 */
const overlap = (a, b) =>
  a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

/**
 * @param {Box} a
 * @param {Box} b
 * @returns {Box}
 */
function around(a, b) {
  const [x, y] = [Math.min(a.x, b.x), Math.min(a.y, b.y)];
  const width = Math.max(a.x + a.width, b.x + b.width) - x;
  return { x, y, width, height: Math.max(a.y + a.height, b.y + b.height) - y };
}

/**
 * Boxes that overlap share one caption: twenty readers on one lesion would bury it in words.
 * @param {Drawn[]} drawn
 */
function gathered(drawn) {
  /** @type {{box: Box, members: Drawn[]}[]} */
  let groups = [];
  for (const one of drawn) {
    const met = groups.filter(({ box }) => overlap(box, one.box));
    groups = groups.filter((group) => !met.includes(group));
    groups.push({
      box: met.map(({ box }) => box).reduce(around, one.box),
      members: [...met.flatMap(({ members }) => members), one],
    });
  }
  return groups;
}

/**
 * The truth's caption matters most, and then a reader's.
 * @param {Drawn[]} members
 */
const weight = (members) =>
  Math.max(...members.map(({ layer }) => ({ truth: 2, reader: 1, ai: 0 })[layer]));

/**
 * @param {Drawn[]} members
 * @param {Layer} layer
 */
function words(members, layer) {
  const texts = new Set(members.filter((one) => one.layer === layer).map(({ text }) => text));
  const line = Object.assign(document.createElement("div"), { className: `${layer}-caption` });
  line.textContent = [...texts].join(", ");
  return texts.size > 0 ? [line] : [];
}

/**
 * @param {Drawn[]} drawn
 * @param {Pane} pane
 */
function shapes(drawn, pane) {
  const own = drawn.filter(({ image }) => image === pane.image?.id);
  const frames = own.flatMap(({ box, line }) => outline(pane, box, `${line}-box`)?.frame ?? []);
  const groups = gathered(own).sort((a, b) => weight(b.members) - weight(a.members));
  const captions = groups.flatMap(({ box, members }) => {
    const [a, , b] = outline(pane, box, "")?.corners ?? [];
    const made = a ? caption(pane, a, b, "", true) : [];
    const layers = /** @type {const} */ (["truth", "ai", "reader"]);
    made[0]?.append(...layers.flatMap((layer) => words(members, layer)));
    return made;
  });
  return [...frames, ...captions];
}

/**
 * A caption that would lie on a weightier one is left out, until zooming makes room for it.
 * @param {Drawn[]} drawn
 * @param {Pane} pane
 */
export function drawOn(drawn, pane) {
  pane.overlay.replaceChildren(...shapes(drawn, pane));
  const captions = [...pane.overlay.querySelectorAll(".shape-caption")];
  /** @type {Box[]} */
  const taken = [];
  for (const [index, place] of captions.map((one) => one.getBoundingClientRect()).entries()) {
    if (taken.some((other) => overlap(other, place))) captions[index].remove();
    else taken.push(place);
  }
}
