/** Sends the chosen files to an import, and shows how far they have come. */

import { nameOf, SIGNED_OUT, sendFile } from "./send-file.js";

// Enough to fill a link with small files, and leaves connections free for the page.
const AT_ONCE = 3;
const LISTED_PROBLEMS = 5;
const INTERRUPTED =
  "An upload was interrupted. Choose the same folder or files again: what has arrived is skipped.";

let sending = 0;

/** One section of the page: its file inputs, its meter and its problems. */
class Step {
  /** @type {File[]} */
  #waiting = [];
  /** @type {string[]} */
  #problems = [];
  #senders = 0;
  #away = "";
  #signedOut = false;
  #files = { done: 0, total: 0 };
  #bytes = { done: 0, total: 0 };

  /** @param {HTMLElement} section */
  constructor(section) {
    this.section = section;
    // Only the page knows how many files were chosen, so it leaves itself a note until all are sent.
    this.unfinished = `unfinished ${section.dataset.upload}`;
    if (localStorage.getItem(this.unfinished)) {
      this.#problems = [INTERRUPTED];
      this.#draw();
    }
    for (const input of section.querySelectorAll("input")) {
      if (input.type !== "file") continue;
      const take = () => {
        if (input.files?.length) this.#add([...input.files]);
        // So that a mended file of the same name can be chosen again.
        input.value = "";
      };
      input.addEventListener("change", take);
      // On a slow link, files can be chosen before this script has arrived.
      setTimeout(take);
    }
  }

  /** @param {File[]} files */
  #add(files) {
    if (this.#senders === 0) {
      this.#problems = [];
      this.#signedOut = false;
      this.#files = { done: 0, total: 0 };
      this.#bytes = { done: 0, total: 0 };
    }
    this.#waiting = this.#waiting.concat(files);
    this.#files.total += files.length;
    this.#bytes.total += files.reduce((sum, file) => sum + file.size, 0);
    while (this.#senders < AT_ONCE && this.#waiting.length > 0) this.#work();
  }

  async #work() {
    this.#senders++;
    sending++;
    holdButtons();
    localStorage.setItem(this.unfinished, "1");
    for (let file = this.#waiting.pop(); file; file = this.#waiting.pop()) await this.#send(file);
    if (--this.#senders === 0 && !this.#signedOut) localStorage.removeItem(this.unfinished);
    this.#draw();
    if (--sending === 0 && !this.#signedOut) await refresh();
  }

  /** @param {File} file */
  async #send(file) {
    const { upload = "", limit, zipLimit } = this.section.dataset;
    const most = Number((/\.zip$/i.test(file.name) && zipLimit) || limit);
    let counted = 0;
    const count = (/** @type {number} */ bytes) => {
      this.#bytes.done += bytes - counted;
      counted = bytes;
      this.#draw();
    };
    const onAway = (/** @type {string} */ away) => {
      this.#away = away;
      this.#draw();
    };
    count(0);
    const problem = await (file.size > most
      ? "It is over the size limit."
      : sendFile(upload, file, Boolean(zipLimit), { onProgress: count, onAway }));
    if (problem === SIGNED_OUT) {
      [this.#signedOut, this.#waiting, this.#problems] = [true, [], [SIGNED_OUT]];
      return;
    }
    const name = nameOf(file);
    if (problem) this.#problems.push(problem.startsWith(name) ? problem : `${name}: ${problem}`);
    this.#files.done++;
    count(file.size);
  }

  #draw() {
    const meter = /** @type {HTMLElement} */ (this.section.querySelector(".meter"));
    const [bar, label] = meter.children;
    meter.hidden = this.#senders === 0;
    bar.setAttribute("value", String(this.#bytes.done / (this.#bytes.total || 1)));
    const { done, total } = this.#files;
    const state = this.#away || "Uploading";
    label.textContent = `${state}: ${done.toLocaleString("en")} of ${total.toLocaleString("en")}`;

    const texts = this.#problems.slice(0, LISTED_PROBLEMS);
    const more = this.#problems.length - texts.length;
    if (more > 0) texts.push(`${more.toLocaleString("en")} more files were not uploaded.`);
    const list = /** @type {HTMLElement} */ (this.section.querySelector(".problems"));
    // A screen reader announces every rewrite.
    if (list.textContent === texts.join("")) return;
    const note = (/** @type {string} */ textContent) =>
      Object.assign(document.createElement("p"), { className: "note error", textContent });
    list.replaceChildren(...texts.map(note));
  }
}

/** Leaving the page would end the uploads. */
function holdButtons() {
  for (const button of document.querySelectorAll("main button")) {
    button.toggleAttribute("disabled", true);
  }
}

/** Shows what the server now holds, and keeps the problems on the page. */
async function refresh() {
  const html = await (await fetch(location.href)).text();
  if (sending > 0) return;
  const fresh = new DOMParser().parseFromString(html, "text/html");
  for (const button of document.querySelectorAll("main button")) button.removeAttribute("disabled");
  for (const part of document.querySelectorAll("[data-fresh]")) {
    const next = fresh.getElementById(part.id);
    if (!next) return location.reload();
    part.replaceChildren(...next.childNodes);
  }
}

for (const section of document.querySelectorAll("section")) {
  if (section.dataset.upload) new Step(section);
}

addEventListener("beforeunload", (event) => {
  if (sending > 0) event.preventDefault();
});

// Each piece counts as activity, but on a slow link one can outlast the idle sign-out.
setInterval(() => {
  if (sending > 0) fetch(document.body.dataset.presence ?? "").catch(() => {});
}, 30_000);
