/** The contact sheet: loads thumbnails in order, and checks an exam with one key. */

// Leaves the browser connections to spare, so that a check never waits behind pictures.
const LOADS_AT_ONCE = 3;

const strips = [...document.forms].filter((form) => form.classList.contains("strip"));
const waiting = [...document.querySelectorAll(".plate")];
let current = strips[0];
/** @type {Set<Promise<void>>} */
const saving = new Set();

/** The current exam's pictures come first, then those after it. */
async function loadPictures() {
  while (waiting.length > 0) {
    const ahead = (/** @type {Element} */ plate) =>
      current.compareDocumentPosition(plate) & Node.DOCUMENT_POSITION_FOLLOWING;
    const [plate] = waiting.splice(Math.max(0, waiting.findIndex(ahead)), 1);
    const image = /** @type {SVGImageElement} */ (plate.querySelector("image"));
    const outcome = await new Promise((ended) => {
      image.addEventListener("load", () => ended("loaded"));
      image.addEventListener("error", () => ended("failed"));
      image.setAttribute("href", image.dataset.href ?? "");
    });
    plate.classList.add(outcome);
  }
}

/** @param {HTMLFormElement} strip */
function goTo(strip) {
  strip.focus({ preventScroll: true });
  strip.scrollIntoView({ block: "nearest" });
}

/** @param {1 | -1} direction */
async function step(direction) {
  const next = strips[strips.indexOf(current) + direction];
  if (next) return goTo(next);
  await Promise.all(saving);
  const unsaved = strips.find((strip) => strip.querySelector(".problem")?.textContent);
  const page = document.querySelector(`.pager [rel=${direction > 0 ? "next" : "prev"}]`);
  if (unsaved && unsaved !== current) goTo(unsaved);
  else if (page instanceof HTMLElement) page.click();
}

/**
 * @param {HTMLFormElement} strip
 * @param {string} text
 */
function complain(strip, text) {
  /** @type {Element} */ (strip.querySelector(".problem")).textContent = text;
}

/** @param {HTMLFormElement} strip */
async function save(strip) {
  try {
    const response = await fetch(strip.action, { method: "POST", body: new FormData(strip) });
    if (response.status === 204) return strip.classList.add("checked");
    const { error, detail } = await response.json();
    complain(strip, error ?? `The check was not saved. ${detail}`);
    if (!error) goTo(strip);
  } catch {
    complain(strip, "The check was not saved. Reload the page.");
    goTo(strip);
  }
}

/** @param {HTMLFormElement} strip */
function check(strip) {
  if (strip.querySelector(".plate:not(.loaded)")) {
    return complain(strip, "Not checked: an image has not been shown yet.");
  }
  complain(strip, "");
  const saved = save(strip).finally(() => saving.delete(saved));
  saving.add(saved);
  current = strip;
  step(1);
}

/** An exam with more images than fit on the screen takes one press for each further row. */
function showRestOrCheck() {
  const floor = document.querySelector(".keys")?.getBoundingClientRect().top ?? innerHeight;
  const pictures = [...current.querySelectorAll("svg")];
  const hidden = pictures.find((picture) => picture.getBoundingClientRect().bottom > floor);
  if (hidden) hidden.scrollIntoView({ block: "end" });
  else check(current);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === "ArrowDown" || key === "ArrowUp") step(key === "ArrowDown" ? 1 : -1);
  // A held key must not check exams that nobody has seen.
  else if (event.repeat) return;
  else if (key === "Enter" && target === current) showRestOrCheck();
  else if (/^[1-9]$/.test(key)) {
    const plate = current.querySelectorAll(".plate")[Number(key) - 1];
    if (plate instanceof HTMLElement) plate.click();
  } else if (key.toLowerCase() === "z") {
    document.body.classList.toggle("larger");
    current.scrollIntoView({ block: "start" });
  } else return;
  event.preventDefault();
}

for (const strip of strips) {
  strip.addEventListener("focusin", () => {
    current = strip;
  });
  strip.addEventListener("submit", (event) => {
    event.preventDefault();
    check(strip);
  });
}

if (current) {
  document.addEventListener("keydown", onKey);
  goTo(strips.find((strip) => `#${strip.id}` === location.hash) ?? current);
  for (let load = 0; load < LOADS_AT_ONCE; load++) loadPictures();
}
