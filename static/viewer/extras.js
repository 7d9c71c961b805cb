/** The study's own questions: their fields, and their answers as typed and as stored. */

import { element, make } from "./dom.js";

/** @import {Answer, Case, Entries, Extra, Rules} from "./types.js" */

export const SIDES = { R: "Right", L: "Left" };

// A list with more choices or letters than this opens upwards, and does not lie in the row.
const ROW_CHOICES = 7;
const ROW_LETTERS = 70;

/**
 * A question for the case, or for one breast.
 * @typedef {{question: Extra, side: string, name: string, fieldset: HTMLFieldSetElement}} Part
 */

export class Extras {
  /** @type {Part[]} */
  #parts;

  /** @param {Rules} rules */
  constructor(rules) {
    this.#parts = rules.questions.flatMap((question) =>
      (question.per_breast ? Object.entries(SIDES) : [["", ""]]).map(([side, word]) => {
        const name = `extra.${question.name}.${side}`;
        return { question, side, name, fieldset: build(question, name, word, rules) };
      }),
    );
    if (this.#parts.length === 0) return;
    const row = element("extras-row");
    row.append(...this.#parts.map(({ fieldset }) => fieldset));
    row.addEventListener("wheel", ({ deltaY }) => row.scrollBy(deltaY, 0), { passive: true });
    for (const type of ["focusin", "focusout"]) row.addEventListener(type, () => this.#count());
    // Until its turn it has no question to focus, so it takes the keyboard itself if it scrolls.
    new MutationObserver(() => {
      if (row.querySelector(":enabled") || row.scrollWidth <= row.clientWidth) {
        row.removeAttribute("tabindex");
      } else row.tabIndex = 0;
    }).observe(row, { subtree: true, childList: true, attributeFilter: ["disabled"] });
  }

  /**
   * Asks only about the breasts that the case has images of.
   * @param {Case} shown
   */
  show({ current, earlier }) {
    if (this.#parts.length === 0) return;
    const sides = new Set(["", ...current.images.map(({ side }) => side)]);
    const before = earlier && this.entriesOf(earlier.extras);
    for (const { side, name, fieldset } of this.#parts) {
      fieldset.hidden = !sides.has(side);
      const was = /** @type {HTMLElement} */ (fieldset.lastElementChild);
      was.title = was.textContent = before ? `Unaided: ${before[name] || "none"}` : "";
    }
    element("extras-row").scrollLeft = 0;
    this.#count();
  }

  /**
   * @param {Answer["extras"]} stored
   * @returns {Entries}
   */
  entriesOf(stored) {
    const given = new Map(Object.entries(stored));
    return Object.fromEntries(
      this.#parts.map(({ question, side, name }) => {
        const value = given.get(question.name);
        return [name, String((typeof value === "object" ? value[side] : value) ?? "")];
      }),
    );
  }

  /**
   * @param {Entries} entries Without problems.
   * @returns {Answer["extras"]}
   */
  answersOf(entries) {
    /** @type {Map<string, any>} */
    const answers = new Map();
    for (const { question, side, name } of this.#parts) {
      const typed = entries[name];
      if (!typed?.trim()) continue;
      const value = question.kind === "number" ? toNumber(typed) : typed;
      answers.set(question.name, side ? { ...answers.get(question.name), [side]: value } : value);
    }
    return Object.fromEntries(answers);
  }

  /** The row may be longer than the screen, so it says how many questions it has. */
  #count() {
    const asked = this.#parts.filter(({ fieldset }) => !fieldset.hidden);
    const at = asked.findIndex(({ fieldset }) => fieldset.contains(document.activeElement)) + 1;
    element("extras-count").textContent = at ? `${at} of ${asked.length}` : `${asked.length} more`;
  }
}

/**
 * NaN if it is no number. A comma is a decimal sign, unless it could be that of 1,500.
 * @param {string} typed
 */
export function toNumber(typed) {
  const text = typed.trim();
  const plain = /^-?(\d+[.,]?\d*|[.,]\d+)(e-\d+)?$/.test(text) && !/[1-9]\d*,\d{3}$/.test(text);
  return plain ? Number(text.replace(",", ".")) : NaN;
}

/**
 * @param {Extra} question
 * @param {string} name
 * @param {string} side In words, or nothing.
 * @param {Rules} rules
 */
function build(question, name, side, rules) {
  const label = `${side && `${side}: `}${question.label}${question.required ? "" : " (optional)"}`;
  const legend = make("legend", { title: label }, label);
  const fieldset = make("fieldset", { name, disabled: true, className: "extra" }, legend);
  fieldset.toggleAttribute("data-optional", !question.required);
  if (question.kind === "choice") fieldset.append(choices(question.choices, name));
  else if (question.kind === "number") fieldset.append(...number(question, label, rules));
  else {
    const field = make("input", { ariaLabel: label, maxLength: rules.max_text });
    field.dataset.prose = "";
    // A browser's spelling service may be another company's.
    field.spellcheck = false;
    fieldset.append(field);
  }
  fieldset.append(make("small", {}));
  return fieldset;
}

/**
 * Each has a number for its key: of two digits where there are ten or more.
 * @param {string[]} texts
 * @param {string} name
 */
function choices(texts, name) {
  const labels = texts.map((value, index) => {
    const key = String(index + 1).padStart(String(texts.length).length, "0");
    const radio = make("input", { type: "radio", name, value, tabIndex: -1, ariaLabel: value });
    radio.dataset.key = key;
    return make("label", { title: value }, radio, make("b", {}, key), make("span", {}, value));
  });
  const long = texts.length > ROW_CHOICES || texts.join("").length > ROW_LETTERS;
  return make("div", { className: long ? "choices long" : "choices" }, make("div", {}, ...labels));
}

/**
 * @param {Extra} question
 * @param {string} label
 * @param {Rules} rules
 */
function number({ minimum, maximum }, label, { max_number: most }) {
  const field = make("input", { ariaLabel: label, inputMode: "decimal" });
  Object.assign(field.dataset, { min: minimum ?? -most, max: maximum ?? most, decimal: "" });
  const limits = [minimum !== null && `from ${minimum}`, maximum !== null && `up to ${maximum}`];
  return [field, make("span", {}, limits.filter(Boolean).join(" "))];
}
