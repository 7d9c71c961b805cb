/** One case of the gallery: its images, whose boxes are shown, and the keys. */

import { againstPrior, ImageStore, LightBox, overview, pair } from "../renderer/index.js";
import { scoreText } from "../viewer/annotations.js";
import { element } from "../viewer/dom.js";
import { drawOn } from "./gallery-marks.js";

/** @import {Box, Exam} from "../renderer/types.js" */
/** @import {Feedback} from "../viewer/types.js" */
/** @import {Drawn} from "./gallery-marks.js" */

/** @typedef {{image: number | null, box: Box, score: number}} Mark */
/**
 * @type {{
 *   exams: Exam[],
 *   truth: {lesions: Feedback["lesions"]},
 *   reads: {reader: string, arm: string, marks: Mark[]}[],
 *   models: {name: string, marks: Mark[]}[],
 * }}
 */
const { exams, truth, reads, models } = JSON.parse(element("dossier").textContent ?? "");
const box = new LightBox(element("viewport"), new ImageStore());
const prior = document.querySelector("select");
// The layout and the layers carry over to the next case.
const KEPT = "gallery:";
let layout = sessionStorage.getItem(`${KEPT}layout`) ?? "all";

/** @param {string} selector */
const isOn = (selector) => document.querySelector(`${selector}:checked`) !== null;

/** @returns {Drawn[]} */
function wanted() {
  /** @type {Drawn[]} */
  const drawn = [];
  for (const lesion of truth.lesions) {
    const { image, box } = lesion;
    const text = lesion.malignant === false ? "Truth, benign" : "Truth";
    if (box) drawn.push({ image, box, layer: "truth", line: "truth", text });
  }
  for (const [index, { reader, arm, marks }] of reads.entries()) {
    const [line, text] = arm === "aided" ? ["aided", `${reader} aided`] : ["reader", reader];
    for (const mark of isOn(`[data-read="${index}"]`) ? marks : []) {
      drawn.push({ ...mark, layer: "reader", line, text });
    }
  }
  for (const [index, { name, marks }] of models.entries()) {
    for (const mark of isOn(`[data-model="${index}"]`) ? marks : []) {
      drawn.push({ ...mark, layer: "ai", line: "ai", text: `${name} ${scoreText(mark.score)}` });
    }
  }
  return drawn.filter(({ layer }) => isOn(`[data-layer="${layer}"]`));
}

function draw() {
  const drawn = wanted();
  for (const pane of box.panes) drawOn(drawn, pane);
}

function hang() {
  const earlier = prior?.selectedIndex ? exams[prior.selectedIndex] : null;
  const current = { ...exams[0], label: "" };
  if (layout === "CC" || layout === "MLO") {
    box.show(earlier ? againstPrior(current, earlier, layout) : pair(current, layout));
  } else {
    const below = earlier ? overview(earlier, { prior: true }) : [];
    box.show([...overview(current), ...below], { columns: 4 });
  }
  for (const button of document.querySelectorAll("[data-layout]")) {
    button.ariaPressed = String(button.getAttribute("data-layout") === layout);
  }
}

for (const button of document.querySelectorAll("[data-layout]")) {
  button.addEventListener("click", () => {
    layout = button.getAttribute("data-layout") ?? "all";
    sessionStorage.setItem(`${KEPT}layout`, layout);
    hang();
  });
}

for (const toggle of document.querySelectorAll("input")) {
  const { layer } = toggle.dataset;
  if (layer) toggle.checked = sessionStorage.getItem(KEPT + layer) !== "false";
  toggle.addEventListener("change", () => {
    if (layer) sessionStorage.setItem(KEPT + layer, String(toggle.checked));
    draw();
  });
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const control = document.querySelector(`[data-keys="${CSS.escape(key)}"]`);
  if (!(control instanceof HTMLElement)) return;
  event.preventDefault();
  if (prior && control === prior) {
    prior.selectedIndex = (prior.selectedIndex + 1) % prior.length;
    hang();
  } else control.click();
});

box.addEventListener("viewchange", draw);
prior?.addEventListener("change", hang);
element("reset").addEventListener("click", () => {
  box.clear();
  hang();
});
hang();
