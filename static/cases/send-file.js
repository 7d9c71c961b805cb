/** Gets one file to the server, however often the connection breaks. */

const PIECE_BYTES = 8 * 2 ** 20;
const SAMPLE_BYTES = 2 ** 15;
const STALLED_MS = 60_000;
const LONGEST_PAUSE_MS = 10_000;
// A server that answers with an error this often in a row is not merely restarting.
const SERVER_ERRORS = 5;
// No answer at all, or a proxy's while the site is away.
const AWAY = [0, 408, 429, 502, 503, 504];

export const SIGNED_OUT = "You were signed out. Reload the page, and choose the same files again.";

/**
 * @typedef {object} Watcher
 * @property {(bytes: number) => void} onProgress How much of the file has gone.
 * @property {(why: string) => void} onAway Why the upload waits, or nothing.
 */

/** @param {File} file */
export function nameOf(file) {
  return file.webkitRelativePath || file.name;
}

/**
 * @param {string} url
 * @param {File} file
 * @param {boolean} inPieces Whether the address takes pieces, and knows what it already has.
 * @param {Watcher} watcher
 * @returns {Promise<string>} Why it failed, or nothing.
 */
export async function sendFile(url, file, inPieces, { onProgress, onAway }) {
  /** @type {number | null} Unknown until the server has been asked, by an empty piece. */
  let received = null;
  let stamp = "";
  for (let failures = 0, errors = 0; ; ) {
    // After a failure too: a file that changed on disk fails just as a lost network does.
    if (received === null) stamp = await stampOf(file).catch(() => "");
    if (!stamp) return "It cannot be read, or it changed after it was chosen. Choose it again.";
    const offset = received ?? 0;
    const piece = inPieces
      ? file.slice(offset, received === null ? 0 : offset + PIECE_BYTES)
      : file;
    const headers = {
      "X-File-Name": encodeURIComponent(nameOf(file)),
      "X-File-Size": String(file.size),
      "X-File-Stamp": stamp,
      "X-Offset": String(offset),
    };
    /** @type {XMLHttpRequest} */
    const { status, response } = await post(url, headers, piece, (n) => onProgress(offset + n));
    const away = AWAY.includes(status) || (status === 500 && ++errors < SERVER_ERRORS);
    const cause = response?.detail ? `${response.detail} Waiting` : "Waiting for the connection";
    onAway(away ? cause : "");
    if (away) {
      const pause = Math.min(250 * 2 ** failures++, LONGEST_PAUSE_MS);
      await new Promise((resolve) => setTimeout(resolve, pause));
      received = null;
    } else if (status === 202) {
      if (piece.size > 0) failures = errors = 0;
      received = Number(response.received);
      onProgress(received);
    } else {
      return status === 204 ? "" : (response?.error ?? explain(status));
    }
  }
}

/** @param {number} status */
function explain(status) {
  // The sign-in page, or the refusal of a token from before another sign-in.
  if (status === 200 || status === 403) return SIGNED_OUT;
  if (status === 413) return "The web server refuses a request of this size.";
  return `The server answered with error ${status}. Choose it again.`;
}

/**
 * Tells apart files of one name and size by their time and by FNV-1a over three samples,
 * since reading all of a large zip would take as long as sending it.
 * @param {File} file
 */
async function stampOf(file) {
  let hash = 0x811c9dc5;
  for (const share of [0, 0.5, 1]) {
    const start = Math.floor(share * Math.max(0, file.size - SAMPLE_BYTES));
    const sample = new Uint8Array(await file.slice(start, start + SAMPLE_BYTES).arrayBuffer());
    for (const byte of sample) hash = Math.imul(hash ^ byte, 0x01000193);
  }
  return `${file.lastModified}-${hash >>> 0}`;
}

/**
 * Unlike fetch, XMLHttpRequest reports progress. It reads the body from disk as it sends.
 * @param {string} url
 * @param {Record<string, string>} headers
 * @param {Blob} body
 * @param {(bytes: number) => void} onProgress
 * @returns {Promise<XMLHttpRequest>}
 */
function post(url, headers, body, onProgress) {
  const token = /** @type {HTMLInputElement} */ (
    document.querySelector("[name=csrfmiddlewaretoken]")
  );
  const request = new XMLHttpRequest();
  request.open("POST", url);
  request.responseType = "json";
  request.setRequestHeader("Content-Type", "application/octet-stream");
  request.setRequestHeader("X-CSRFToken", token.value);
  for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
  // A pulled cable ends no connection: it only goes quiet.
  let watchdog = setTimeout(() => request.abort(), STALLED_MS);
  request.upload.addEventListener("progress", ({ loaded }) => {
    clearTimeout(watchdog);
    watchdog = setTimeout(() => request.abort(), STALLED_MS);
    onProgress(loaded);
  });
  request.send(body);
  return new Promise((resolve) => {
    request.addEventListener("loadend", () => {
      clearTimeout(watchdog);
      resolve(request);
    });
  });
}
