/** Fetches a display file, and says in a reader's words why it could not. */

/** @import {Failure} from "./types.js" */
/** @import {Bytes} from "./display-file.js" */

const PATIENCE_MS = 30_000;

export class Download {
  /** @type {Bytes[]} */
  #chunks = [];
  #abort = new AbortController();
  /** @type {ReadableStreamDefaultReader<Bytes> | undefined} */
  #reader;
  #url;
  #reload;
  #complete = false;
  /** @type {Failure | null} */
  failure = null;

  /**
   * @param {string} url
   * @param {boolean} reload Whether to pass the browser's cache by, which may hold a bad copy.
   */
  constructor(url, reload) {
    this.#url = url;
    this.#reload = reload;
  }

  get byteLength() {
    return this.#chunks.reduce((sum, chunk) => sum + chunk.length, 0);
  }

  /**
   * The file from its start: first what is held, then the rest as it arrives.
   * @returns {ReadableStream<Bytes>}
   */
  stream() {
    let next = 0;
    return new ReadableStream({
      pull: async (output) => {
        if (next === this.#chunks.length && !this.#complete) await this.#receive();
        if (next < this.#chunks.length) output.enqueue(this.#chunks[next++]);
        else output.close();
      },
    });
  }

  async finish() {
    while (!this.#complete) await this.#receive();
  }

  cancel() {
    this.#abort.abort();
  }

  throwIfCancelled() {
    this.#abort.signal.throwIfAborted();
  }

  async #receive() {
    const stalled = setTimeout(() => this.cancel(), PATIENCE_MS);
    try {
      this.#reader ??= await this.#open();
      const { value } = await this.#reader.read();
      if (value) this.#chunks.push(value);
      else this.#complete = true;
    } catch (error) {
      this.failure ??= { kind: "network", message: "The connection to the server was lost." };
      throw error;
    } finally {
      clearTimeout(stalled);
    }
  }

  async #open() {
    const response = await fetch(this.#url, {
      // Loading images is no sign that a person is there.
      headers: { "X-Background": "1" },
      signal: this.#abort.signal,
      cache: this.#reload ? "reload" : "default",
    });
    const { ok, status, headers, body } = response;
    const isPage = headers.get("Content-Type")?.startsWith("text/html");
    if (ok && body && !isPage) return body.getReader();
    const outage = status === 503 ? await response.json().catch(() => null) : null;
    const message = ok
      ? "The server sent a page instead. You may have been signed out."
      : (outage?.detail ?? `The server answered with error ${status}.`);
    this.failure = { kind: "http", status, message };
    throw new Error(message);
  }
}
