/** Boxes that are not the reader's to move: the AI's, their own unaided ones, and true lesions. */

import { caption, outline } from "../renderer/shapes.js";

/** @import {Pane} from "../renderer/pane.js" */
/** @import {Box} from "../renderer/types.js" */
/** @import {Advice, Feedback, Mark} from "./types.js" */

/**
 * Each kind has a line and a first word of its own, so that colour is never all that differs.
 * @typedef {Box & {image: number | null, kind: "ai" | "earlier" | "truth", text: string}} Annotation
 */

/**
 * Scores are on the scorer's own scale, whatever that is.
 * @param {number} score
 */
export const scoreText = (score) =>
  String(Math.abs(score) >= 100 ? Math.round(score) : Number(score.toPrecision(3)));

/** @param {Feedback["lesions"][number]} lesion */
export function lesionText({ kind, malignant }) {
  const nature = malignant === null ? "" : malignant ? "malignant " : "benign ";
  return nature + (kind || "lesion");
}

/**
 * @param {Advice} advice
 * @param {boolean} example
 * @returns {Annotation[]}
 */
export const ofAdvice = ({ marks }, example) =>
  marks.map((mark) => {
    const text = `${example ? "Example AI" : "AI"} ${scoreText(mark.score)}`;
    return { ...mark, kind: "ai", text };
  });

/**
 * @param {Mark[]} marks
 * @returns {Annotation[]}
 */
export const ofEarlier = (marks) =>
  marks.map((mark) => {
    return { ...mark, kind: "earlier", text: `Unaided · ${mark.finding} · ${mark.suspicion}` };
  });

/**
 * @param {Feedback} feedback
 * @param {boolean} example
 * @returns {Annotation[]}
 */
export const ofFeedback = ({ lesions }, example) =>
  lesions.flatMap((lesion) => {
    const text = `${example ? "Example truth" : "Truth"} · ${lesionText(lesion)}`;
    return lesion.box ? { ...lesion.box, image: lesion.image, kind: "truth", text } : [];
  });

/**
 * @param {Annotation[]} annotations
 * @param {Pane} pane
 */
export function annotationShapes(annotations, pane) {
  return annotations.flatMap((each) => {
    const drawn = each.image === pane.image?.id && outline(pane, each, `${each.kind}-box`);
    if (!drawn) return [];
    const [a, , b] = drawn.corners;
    // The reader's own marks have their words above, so both can be read on one finding.
    const words = caption(pane, a, b, each.text, each.kind !== "earlier");
    for (const word of words) word.classList.add(`${each.kind}-caption`);
    return [drawn.frame, ...words];
  });
}
