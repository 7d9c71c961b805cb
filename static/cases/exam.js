/** Hangs one exam as a reader would see it, with its lesions' boxes. */

import { ImageStore, LightBox, overview } from "../renderer/index.js";
import { outline } from "../renderer/shapes.js";

/** @import {Box, Mammogram} from "../renderer/types.js" */

/** @type {{shown: Mammogram[], aside: Mammogram[], boxes: (Box & {image: number, number: number})[]}} */
const { shown, aside, boxes } = JSON.parse(document.getElementById("hung")?.textContent ?? "");
const viewport = /** @type {HTMLElement} */ (document.getElementById("viewport"));
const box = new LightBox(viewport, new ImageStore());
const toggle = document.querySelector("input#aside");
const withBoxes = document.querySelector("input#boxes");

function hang() {
  const setAside = toggle instanceof HTMLInputElement ? toggle.checked : shown.length === 0;
  box.show(
    overview(setAside ? { label: "Set aside", images: aside } : { label: "", images: shown }),
  );
}

function drawLesions() {
  const wanted = withBoxes instanceof HTMLInputElement && withBoxes.checked ? boxes : [];
  for (const pane of box.panes) {
    const own = wanted.filter(({ image }) => image === pane.image?.id);
    const frames = own.flatMap((lesion) => {
      const frame = outline(pane, lesion, "lesion-box")?.frame;
      if (frame) frame.dataset.number = String(lesion.number);
      return frame ?? [];
    });
    pane.overlay.replaceChildren(...frames);
  }
}

box.addEventListener("viewchange", drawLesions);
withBoxes?.addEventListener("change", drawLesions);
toggle?.addEventListener("change", hang);
document.getElementById("reset")?.addEventListener("click", () => {
  box.clear();
  hang();
});
hang();
