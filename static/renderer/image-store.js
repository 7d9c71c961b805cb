/**
 * Decides which display files are fetched, decoded and kept, in what order and by which worker.
 *
 * Nobody loads or frees a file: light boxes and the page say what they want now, and the store
 * works towards that. What nobody wants any more is cancelled, and in time dropped.
 */

import { WorkerLine } from "./worker-line.js";

/** @import {Failure, Framing, Header, Mammogram, Picture} from "./types.js" */

/** Most urgent first. All but the last are decoded, and the last two give way to the budget. */
export const Need = Object.freeze({ ON_SCREEN: 0, OFF_SCREEN: 1, SOON: 2, LATER: 3 });

/** @typedef {{url: string, need: number}} Wish */

// Two transfers keep a link full, and leave connections free for the page's own requests.
const BACKGROUND_LOADS = 2;

class Entry {
  /** @type {WorkerLine | null} The worker that holds or is fetching the file. */
  worker = null;
  /** @type {Promise<unknown> | null} */
  loading = null;
  fetched = false;
  /** @type {Header | null} Set while the pixels are decoded. */
  header = null;
  /** @type {Failure | null} */
  failure = null;
  failedBefore = false;
  need = Infinity;
  // Sizes outlive the data, so that a file that does not fit is not fetched over and over.
  compressedBytes = 0;
  decodedBytes = 0;

  /** @param {string} url */
  constructor(url) {
    this.url = url;
  }

  get heldBytes() {
    return (this.fetched ? this.compressedBytes : 0) + (this.header ? this.decodedBytes : 0);
  }

  get wantedBytes() {
    return this.compressedBytes + (this.need < Need.LATER ? this.decodedBytes : 0);
  }

  get unfinished() {
    return !this.failure && !(this.need < Need.LATER ? this.header : this.fetched);
  }
}

/** Dispatches "change" when a file has been decoded, has failed or is tried again. */
export class ImageStore extends EventTarget {
  /** @type {Map<string, Entry>} The longest unwanted first. */
  #entries = new Map();
  /** @type {Map<object, Wish[]>} */
  #wishes = new Map();
  #workers;
  #turn = 0;
  #budget;
  #planned = false;

  /** @param {{budget?: number, workers?: number}} [options] The budget is in bytes. */
  constructor({ budget = 800e6, workers = Math.min(4, navigator.hardwareConcurrency) } = {}) {
    super();
    this.#budget = budget;
    this.#workers = Array.from({ length: workers }, () => new WorkerLine());
  }

  /**
   * Replaces the list of images to get ready, each part in its order of importance.
   * @param {{decoded?: Mammogram[], compressed?: Mammogram[]}} images
   */
  prefetch({ decoded = [], compressed = [] }) {
    this.want(this, [
      ...decoded.map(({ url }) => ({ url, need: Need.SOON })),
      ...compressed.map(({ url }) => ({ url, need: Need.LATER })),
    ]);
  }

  /**
   * @param {string} url
   * @returns {"absent" | "loading" | "compressed" | "decoded" | "failed"}
   */
  state(url) {
    const entry = this.#entries.get(url);
    if (entry?.failure) return "failed";
    if (entry?.header) return "decoded";
    if (entry?.fetched) return "compressed";
    return entry?.loading ? "loading" : "absent";
  }

  /** @param {string} url */
  failure(url) {
    return this.#entries.get(url)?.failure ?? null;
  }

  /** @param {string} url */
  header(url) {
    return this.#entries.get(url)?.header ?? null;
  }

  get heldBytes() {
    return [...this.#entries.values()].reduce((sum, entry) => sum + entry.heldBytes, 0);
  }

  /**
   * Fetches failed files again.
   * @param {(failure: Failure) => boolean} [which] By default, all.
   */
  retry(which = () => true) {
    const failed = [...this.#entries.values()].filter(({ failure }) => failure && which(failure));
    for (const entry of failed) entry.failure = null;
    if (failed.length > 0) this.#changed();
  }

  /**
   * Replaces all that one owner wants.
   * @param {object} owner
   * @param {Wish[]} wishes
   */
  want(owner, wishes) {
    if (wishes.length > 0) this.#wishes.set(owner, wishes);
    else this.#wishes.delete(owner);
    for (const { url, need } of wishes) {
      const entry = this.#entries.get(url);
      // A prefetch that failed some time ago deserves another try before the reader is told.
      if (entry?.failure && need < entry.need) entry.failure = null;
    }
    this.#planSoon();
  }

  /**
   * @param {string} url
   * @param {Framing} framing
   * @returns {Promise<Picture | null>} Null if the file is not decoded, or has just failed.
   */
  async resample(url, framing) {
    const entry = this.#entries.get(url);
    if (!entry?.header || !entry.worker) return null;
    const { result, failure } = await entry.worker.ask({ do: "resample", url, framing });
    if (failure) this.#fail(entry, failure);
    return result ?? null;
  }

  #changed() {
    this.#planSoon();
    this.dispatchEvent(new Event("change"));
  }

  /** Waits for the caller to finish, so that a file passed between owners is never let go. */
  #planSoon() {
    if (this.#planned) return;
    this.#planned = true;
    queueMicrotask(() => {
      this.#planned = false;
      const granted = this.#grant();
      this.#evict(granted);
      this.#startLoads([...granted].filter((entry) => entry.unfinished));
    });
  }

  /** The wanted files that the budget has room for, most urgent first. */
  #grant() {
    for (const entry of this.#entries.values()) entry.need = Infinity;
    /** @type {Set<Entry>} */
    const granted = new Set();
    let bytes = 0;
    for (const { url, need } of [...this.#wishes.values()].flat().sort((a, b) => a.need - b.need)) {
      const entry = this.#entries.get(url) ?? new Entry(url);
      if (entry.need <= need) continue;
      entry.need = need;
      this.#entries.delete(url);
      this.#entries.set(url, entry);
      bytes += entry.wantedBytes;
      if (need < Need.SOON || bytes <= this.#budget) granted.add(entry);
    }
    return granted;
  }

  /**
   * What is no longer wanted makes a step back quick, and stays while the store is mostly empty.
   * @param {Set<Entry>} granted
   */
  #evict(granted) {
    let excess = this.heldBytes - this.#budget / 4;
    for (const entry of this.#entries.values()) {
      const held = entry.heldBytes;
      if (!granted.has(entry)) {
        if (entry.loading || excess > 0) this.#drop(entry);
        if (entry.need === Infinity && !entry.worker && !entry.failure) {
          this.#entries.delete(entry.url);
        }
      } else if (entry.need === Need.LATER && entry.header && excess > 0) {
        entry.worker?.ask({ do: "drop", url: entry.url, keepCompressed: true });
        entry.header = null;
      }
      excess -= held - entry.heldBytes;
    }
  }

  /** @param {Entry[]} unfinished */
  #startLoads(unfinished) {
    const onScreen = unfinished.filter((entry) => entry.need === Need.ON_SCREEN);
    const background = unfinished.filter((entry) => entry.need !== Need.ON_SCREEN);
    for (const entry of onScreen) if (!entry.loading) this.#load(entry);
    if (onScreen.some((entry) => !entry.fetched)) {
      // The reader is waiting, and gets the whole link.
      for (const entry of background) if (entry.loading && !entry.fetched) this.#drop(entry);
    }
    if (onScreen.length > 0) return;
    const idle = background.filter((entry) => !entry.loading);
    const free = BACKGROUND_LOADS - (background.length - idle.length);
    for (const entry of idle.slice(0, Math.max(0, free))) this.#load(entry);
  }

  /** @param {Entry} entry */
  async #load(entry) {
    const { url, need, failedBefore: reload } = entry;
    entry.worker ??= this.#workers[this.#turn++ % this.#workers.length];
    const loading = entry.worker.ask({ do: "load", url, decode: need < Need.LATER, reload });
    entry.loading = loading;
    const { result, failure } = await loading;
    if (entry.loading !== loading) return;
    if (failure) return this.#fail(entry, failure);
    entry.loading = null;
    entry.fetched = true;
    entry.header = result.header;
    entry.compressedBytes = result.compressedBytes;
    entry.decodedBytes ||= result.decodedBytes;
    this.#changed();
  }

  /**
   * @param {Entry} entry
   * @param {Failure} failure
   */
  #fail(entry, failure) {
    this.#drop(entry);
    entry.failure = failure;
    entry.failedBefore = true;
    this.#changed();
  }

  /** @param {Entry} entry */
  #drop(entry) {
    entry.worker?.ask({ do: "drop", url: entry.url, keepCompressed: false });
    entry.worker = entry.loading = entry.header = null;
    entry.fetched = false;
  }
}
