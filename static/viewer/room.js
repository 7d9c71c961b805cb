/** The course of a sitting: begin, show a case, store its read, and only then show the next. */

import { AnswerForm } from "./answer-form.js";
import { Band } from "./band.js";
import { CaseNotes } from "./case-notes.js";
import { contradiction } from "./contradictions.js";
import { describeDisplay } from "./display.js";
import { element, hint, say } from "./dom.js";
import { dropDraft, loadDraft, saveDraft } from "./drafts.js";
import { listenForFlags } from "./flag.js";
import { interlude } from "./interludes.js";
import { firstObstacle } from "./obstacles.js";
import { due } from "./rehearsal.js";
import { Refusal } from "./server.js";
import { Stage } from "./stage.js";
import { Toolbar } from "./toolbar.js";
import { Tools } from "./tools.js";
import { Viewing } from "./viewing.js";

/** @import {Curtain} from "./curtain.js" */
/** @import {Case, Feedback, Queue, Setup} from "./types.js" */

const SLOW_MS = 500;
// An Enter this soon after one that closed something, or drew a warning, is a doubled key.
const DOUBLED_MS = 300;
const SCALES = /** @type {const} */ (["screening", "forced", "suspicion"]);

export class Room {
  form;
  tools;
  #stage = new Stage(element("stage"));
  #toolbar = new Toolbar((act) => this.perform(act));
  #notes = new CaseNotes();
  #band;
  #ask;
  #setup;
  #curtain;
  #sitting = 0;
  /** @type {Viewing | null} */
  #viewing = null;
  #storing = false;
  #stopped = false;
  /** Whether the status line says why a submit was blocked, and so must follow the reason. */
  #blocked = false;
  /** The contradiction that the reader has been told of, so that Enter now confirms it. */
  #warned = "";
  #deafUntil = 0;
  /** @type {(() => void) | null} Ends the feedback that is on screen. */
  #dismiss = null;

  /**
   * @param {Setup} setup
   * @param {Curtain} curtain
   * @param {typeof import("./server.js").ask} ask
   */
  constructor(setup, curtain, ask) {
    this.#ask = ask;
    this.#setup = setup;
    this.#curtain = curtain;
    this.form = new AnswerForm(/** @type {HTMLFormElement} */ (element("answers")), setup.rules);
    this.#band = new Band(Boolean(setup.preview), (act) => this.perform(act));
    this.tools = new Tools(this.#stage, setup.rules.max_marks);
    this.#stage.prepare(setup.cases[0]);
    this.#listen();
  }

  async begin() {
    // The page says that beginning confirms the test pattern.
    const body = { ...describeDisplay(), pattern_attested: true };
    const onRetry = (/** @type {string} */ cause) => this.#curtain.say(`${cause} Trying again…`);
    try {
      const { number, protocol } = await this.#ask(this.#setup.urls.sittings, { body, onRetry });
      // Amended and agreed to in another tab, so this page has the old form.
      if (protocol !== this.#setup.protocol) throw new Refusal(409, { code: "stale_page" });
      this.#sitting = number;
    } catch (error) {
      return this.stop(error);
    }
    if (this.#stopped) return;
    this.#curtain.lift();
    this.#stage.store.retry();
    const viewing = this.#show(due(this.#setup.cases));
    const { lesson, cases } = this.#setup;
    if (!lesson) return;
    this.tools.marks.adopt(lesson.answer.marks);
    this.form.fill(lesson.answer);
    this.form.close();
    await this.#conclude(viewing, lesson.feedback, {
      locked: false,
      cases: cases.slice(1),
      held: null,
    });
  }

  /** @param {(viewing: Viewing) => void} act */
  perform(act) {
    if (this.#viewing) act(this.#viewing);
    this.#present();
  }

  submit() {
    const viewing = this.#viewing;
    if (performance.now() >= this.#deafUntil) this.#dismiss?.();
    if (!viewing || !this.form.isOpen) return;
    const obstacle = firstObstacle(viewing, this.form, this.#setup.rules);
    if (obstacle.text) {
      this.#blocked = true;
      if (viewing.fault) this.#stage.store.retry();
      if (obstacle.mark) viewing.edit(obstacle.mark);
      else this.form.focusProblem();
      return this.#present();
    }
    if (performance.now() < this.#deafUntil) return;
    const warning = contradiction(this.form.entries);
    const { answer, earlier } = viewing.case;
    const { answers } = this.form;
    // The reader has confirmed these once already.
    const kept = SCALES.every((name) => answers[name] === earlier?.[name]);
    if (warning && warning !== this.#warned && !kept) {
      this.#warned = warning;
      this.#deafUntil = performance.now() + DOUBLED_MS;
      return say(`${warning} Change an answer, or press Enter again to submit.`);
    }
    const read = { ...answers, ...viewing.record };
    if (answer) this.#finish(viewing, "amendments/", { ...read, replaces: answer.number });
    else this.#finish(viewing, "read/", read);
  }

  /** @param {string} reason */
  async #flag(reason) {
    const viewing = this.#viewing;
    if (!viewing || this.#storing) return;
    await this.#finish(viewing, "flag/", { reason });
    const went = this.#setup.preview ? "would go" : "went";
    if (this.#viewing !== viewing) hint(`${viewing.case.label} ${went} to the coordinator.`);
  }

  /**
   * Stores what ends the case, and only then goes on.
   * @param {Viewing} viewing
   * @param {string} path Below the case's address.
   * @param {object} body
   */
  async #finish(viewing, path, body) {
    try {
      const sent = { sitting: this.#sitting, ...body };
      // Before the submit, since its answer may be lost to the reload.
      if (viewing.case.training) this.#keepInAddress(`?lesson=${viewing.case.position}`);
      const { queue, feedback } = await this.#store(viewing, path, sent);
      await this.#conclude(viewing, feedback, queue);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (error.status === 404) return this.#askWhy(viewing, error);
      if (error.code !== "refused") return this.stop(error);
      // Such as an amendment that changes nothing: the reader can put it right.
      this.form.open(viewing.case, this.form.entries);
      say(error.message);
    }
  }

  /**
   * @param {Viewing} viewing Its case is stored.
   * @param {Feedback | null | undefined} feedback
   * @param {Queue} queue
   */
  async #conclude(viewing, feedback, queue) {
    if (feedback && !this.#stopped) await this.#teach(viewing, feedback);
    this.#leave(viewing);
    if (this.#stopped) return;
    if (viewing.case.training) this.#keepInAddress("");
    await this.#goOn(viewing, queue);
  }

  /** @param {string} query It tells the page, if that is loaded again, which feedback to show. */
  #keepInAddress(query) {
    if (!this.#setup.preview) history.replaceState(null, "", location.pathname + query);
  }

  /**
   * Leaves a training case on screen with its truth, until the reader goes on.
   * @param {Viewing} viewing
   * @param {Feedback} feedback
   */
  async #teach(viewing, feedback) {
    viewing.feedback = feedback;
    dropDraft(viewing.case);
    this.tools.marks.frozen = true;
    this.#deafUntil = performance.now() + DOUBLED_MS;
    element("submit").textContent = "Go on";
    this.#present();
    await new Promise((resolve) => (this.#dismiss = () => resolve(undefined)));
    this.#dismiss = null;
  }

  /**
   * Takes the case off the screen, and says why the sitting cannot go on.
   * @param {unknown} error
   */
  stop(error) {
    if (!(error instanceof Refusal)) throw error;
    if (this.#stopped) return;
    this.#stopped = true;
    this.#keepDraft();
    this.#viewing = null;
    this.form.close();
    this.#stage.close();
    // A read that is closed has no page to load again.
    const closed = error.code === "final_read";
    this.#curtain.explain(error, closed ? this.#setup.urls.reads : undefined);
  }

  #listen() {
    const stage = this.#stage;
    stage.addEventListener("viewchange", () => this.#present());
    stage.addEventListener("statechange", () => {
      this.#present();
      const refused = stage.box.panes.some((pane) => pane.failure?.kind === "http");
      if (refused && this.#viewing) this.#askWhy(this.#viewing);
    });
    this.form.addEventListener("change", () => {
      if (this.#warned) say("");
      this.#warned = "";
      this.#deafUntil = 0;
      this.#keepDraft();
      this.#present();
    });
    this.tools.addEventListener("change", () => {
      const left = !this.tools.marks.selected && !element("mark").hidden;
      this.#keepDraft();
      this.#present();
      if (left) this.#resume();
    });
    listenForFlags((reason) => this.#flag(reason));
    // A dialog's events do not bubble.
    document.addEventListener("close", () => this.#resume(), { capture: true });
    addEventListener("resize", () => this.#present());
    element("answers").addEventListener("submit", (event) => {
      event.preventDefault();
      this.submit();
    });
    document.getElementById("cancel")?.addEventListener("click", () => {
      if (this.#viewing) this.#leave(this.#viewing);
    });
    for (const type of ["pointermove", "pointerdown", "keydown", "wheel"]) {
      addEventListener(type, () => this.#viewing?.clock.touch(), { capture: true, passive: true });
    }
    document.addEventListener("visibilitychange", () => {
      this.#present();
      this.#keepDraft();
    });
    addEventListener("beforeunload", (event) => {
      this.#keepDraft();
      if (this.#storing && !this.#stopped) event.preventDefault();
    });
  }

  /**
   * @param {Case[]} cases The due one first.
   * @param {Viewing} [last] The one that is still on screen.
   */
  #show(cases, last) {
    const [{ earlier, current }] = cases;
    const first =
      earlier && current.images[0].url === last?.case.current.images[0].url ? last : undefined;
    const shown = this.#stage.present(cases, first !== undefined);
    const draft = loadDraft(shown) ?? {
      marks: shown.answer?.marks ?? [],
      seconds: 0,
      displayed: [],
    };
    const { tools, form } = this;
    this.#viewing = new Viewing({ stage: this.#stage, tools, form }, shown, draft, first);
    this.#warned = "";
    this.#notes.show(shown);
    this.#toolbar.offer(shown.priors);
    element("submit").textContent = shown.answer
      ? "Amend"
      : shown.final
        ? "Submit final"
        : "Submit";
    form.open(shown, draft.entries);
    this.#present();
    return this.#viewing;
  }

  /**
   * @param {Viewing} viewing
   * @param {string} path
   * @param {object} body
   * @returns {Promise<{queue: Queue, feedback?: Feedback | null}>}
   */
  async #store(viewing, path, body) {
    const onRetry = (/** @type {string} */ cause) =>
      say(`Not stored yet. ${cause} Retrying… Your answer is kept.`);
    this.#keepDraft();
    this.form.close();
    this.#setStoring(viewing, true);
    const slow = setTimeout(() => element("status").textContent || say("Storing…"), SLOW_MS);
    try {
      return await this.#ask(viewing.case.url + path, { body, onRetry });
    } finally {
      clearTimeout(slow);
      this.#setStoring(viewing, false);
    }
  }

  /**
   * @param {Viewing} viewing
   * @param {boolean} storing
   */
  #setStoring(viewing, storing) {
    this.tools.marks.select(null);
    this.#storing = this.tools.marks.frozen = storing;
    this.#blocked = false;
    viewing.clock.hold("storing", storing);
    say("");
    this.#present();
  }

  /**
   * The server's queue alone says what comes next.
   * @param {Viewing} last
   * @param {Queue} queue
   */
  async #goOn(last, queue) {
    const { urls, preview = false } = this.#setup;
    const { answer, label } = last.case;
    // A label ends in the case's number.
    if (answer) return location.assign(`${urls.reads}?case=${label.split(" ").at(-1)}`);
    const words = interlude(last.case, queue, preview);
    if (words) await this.#curtain.announce(words);
    // The room's address leads to what is due instead: a signature, the agreement, or the reads.
    if (queue.cases.length === 0) return location.assign(urls.room);
    if (words) this.#curtain.lift();
    this.#show(queue.cases, last);
  }

  /** @param {Viewing} viewing */
  #leave(viewing) {
    dropDraft(viewing.case);
    this.#viewing = null;
  }

  #present() {
    const viewing = this.#viewing;
    if (!viewing) return;
    viewing.observe();
    this.tools.annotations = viewing.annotations(Boolean(this.#setup.preview));
    this.tools.present();
    this.#band.present(viewing);
    this.#toolbar.present(viewing);
    const obstacle = firstObstacle(viewing, this.form, this.#setup.rules).text;
    const ready = viewing.feedback !== null || (obstacle === "" && this.form.isOpen);
    element("submit").ariaDisabled = String(!ready);
    if (this.#blocked) say(obstacle);
    this.#blocked &&= obstacle !== "";
  }

  /** Back to the answers from a dialog or a mark. */
  #resume() {
    this.#deafUntil = performance.now() + DOUBLED_MS;
    this.#present();
    if (!this.tools.marks.selected) this.form.resume();
  }

  #keepDraft() {
    const viewing = this.#viewing;
    if (!viewing || viewing.feedback || this.#setup.preview) return;
    saveDraft(viewing.case, { entries: this.form.entries, ...viewing.record });
  }

  /**
   * A refused image or answer may be the first sign of a sign-out, a lock or an exclusion.
   * @param {Viewing} viewing
   * @param {Refusal} [refusal] Of the answer.
   */
  async #askWhy(viewing, refusal) {
    const { answer, label, url } = viewing.case;
    try {
      /** @type {Queue} */
      const { locked, cases } = await this.#ask(this.#setup.urls.queue);
      if (locked) throw new Refusal(409, { code: "study_not_open" });
      if (this.#viewing !== viewing || this.#storing || viewing.feedback) return;
      if (!refusal && (answer || cases.some((each) => each.url === url))) return;
      const [code, state] = answer
        ? ["final_read", "closed"]
        : ["out_of_order", "not in your queue now"];
      throw new Refusal(409, { code, detail: `${label} is ${state}.` });
    } catch (error) {
      this.stop(error);
    }
  }
}
