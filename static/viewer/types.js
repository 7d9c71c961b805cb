/** What the server and the room say to each other. viewer/blind/room.py builds the server's side. */

/** @import {Box, Exam} from "../renderer/types.js" */

/**
 * A box in stored pixels. Until the reader gives them, its finding is empty and its suspicion null.
 * @typedef {Box & {image: number, finding: string, suspicion: number | null}} Mark
 */

/**
 * @typedef {object} Case
 * @property {number} position
 * @property {string} label Such as "Round 2, case 37".
 * @property {string} heading The label, and of how many.
 * @property {string} url
 * @property {boolean} training
 * @property {boolean} final Whether its read cannot be amended.
 * @property {Advice | null} advice Null in an unaided arm.
 * @property {Answer | null} earlier The unaided read, in the second step of a sequential case.
 * @property {number | null} age
 * @property {string} context
 * @property {Exam} current
 * @property {(Exam & {brief: string})[]} priors The newest first.
 * @property {Answer} [answer] Present when the case is opened to be amended.
 */

/**
 * @typedef {object} Answer
 * @property {number} number Of the revision.
 * @property {number} screening
 * @property {string} forced
 * @property {number} suspicion
 * @property {Record<string, string | number | Record<string, string | number>>} extras
 * @property {Mark[]} marks
 */

/**
 * @typedef {object} Advice
 * @property {number | null} score Null if the AI gave no result.
 * @property {Record<string, number>} breasts By side.
 * @property {boolean | null} recall Null without a threshold.
 * @property {(Box & {image: number, score: number})[]} marks
 */

/**
 * @typedef {object} Feedback
 * @property {string} outcome
 * @property {{side: string, kind: string, malignant: boolean | null, box: Box | null, image: number | null}[]} lesions
 */

/**
 * A case of a preview. It `follows` the step before it if it is that case's second look, and has
 * `washout_days` if it begins the second round.
 * @typedef {Case & {follows: boolean, feedback: Feedback | null, washout_days: number | null}} Step
 */

/**
 * @typedef {object} Queue
 * @property {boolean} locked
 * @property {Case[]} cases The due one first.
 * @property {string | null} held Why there is none, though cases are left.
 */

/**
 * One of the study's own questions.
 * @typedef {object} Extra
 * @property {string} name
 * @property {string} label
 * @property {"choice" | "number" | "text"} kind
 * @property {boolean} per_breast
 * @property {boolean} required
 * @property {string[]} choices
 * @property {number | null} minimum
 * @property {number | null} maximum
 */

/**
 * @typedef {object} Rules
 * @property {boolean} localization Whether a recall needs a mark.
 * @property {Extra[]} questions
 * @property {number} max_marks
 * @property {number} max_text
 * @property {number} max_number
 * @property {number} min_megapixels
 * @property {boolean} enforce_display
 */

/**
 * @typedef {object} Setup
 * @property {Record<"room" | "queue" | "sittings" | "reads" | "presence", string>} urls
 * @property {number} [protocol] The version that the page shows.
 * @property {boolean} [preview] Whether the team is trying the study out.
 * @property {Rules} rules
 * @property {Case[]} cases
 * @property {{answer: Answer, feedback: Feedback} | null} [lesson] If the first is answered.
 */

/** @typedef {Record<string, string>} Entries The form's values as typed, by question. */

/**
 * All that the reader has done on a case that is not stored yet.
 * @typedef {object} Draft
 * @property {Entries} [entries]
 * @property {Mark[]} marks
 * @property {number} seconds
 * @property {(string | number)[]} displayed
 */

export {};
