/** Decodes a display file while it arrives. docs/display-files.md describes the format. */

/** @import {Header, Raster} from "./types.js" */
/** @typedef {Uint8Array<ArrayBuffer>} Bytes */

const SIGNATURE = [0x52, 0x53, 0x44, 0x46, 1, 0, 0, 0]; // "RSDF", version 1
const LONGEST_HEADER = 1 << 25;
// As in cases/imaging/limits.py.
const MAX_PIXELS = 64_000_000;
const MAX_SIDE = 0xffff;
const CODES = 0x10000;

/** @typedef {(value: any) => boolean} Rule */

/** @type {(low: number, high: number) => Rule} */
const whole = (low, high) => (value) => Number.isInteger(value) && value >= low && value <= high;
/** @type {(...options: unknown[]) => Rule} */
const oneOf =
  (...options) =>
  (value) =>
    options.includes(value);
/** @type {(rule: Rule) => Rule} */
const listOf = (rule) => (value) => Array.isArray(value) && value.length > 0 && value.every(rule);
/** @type {(rules: Record<string, Rule>) => Rule} */
const having = (rules) => (value) =>
  Object.keys(value ?? {}).length === Object.keys(rules).length &&
  Object.entries(rules).every(([key, rule]) => rule(value[key]));

const stored = whole(-CODES / 2, CODES - 1);
const place = Number.isInteger;
/** @type {Rule} */
const label = (value) => typeof value === "string";
const isWindow = having({
  centre: Number.isFinite,
  width: (value) => Number.isFinite(value) && value > 0,
  function: oneOf("linear", "linear_exact", "sigmoid"),
  label,
});
const isTable = having({
  first: stored,
  bits: whole(1, 16),
  values: listOf(whole(0, CODES - 1)),
  label,
});
const isHeader = having({
  width: whole(1, MAX_SIDE),
  height: whole(1, MAX_SIDE),
  reduction: oneOf(1, 4),
  offset: oneOf(0, -CODES / 2),
  background: whole(0, CODES - 1),
  paletteLength: whole(1, CODES),
  bandRows: whole(1, MAX_SIDE),
  breast: having({ x: place, y: place, width: place, height: place }),
  greyscale: having({
    slope: Number.isFinite,
    intercept: Number.isFinite,
    inverted: oneOf(true, false),
    padding: (value) => value === null || (listOf(stored)(value) && value.length === 2),
    vois: listOf((voi) => isWindow(voi) || isTable(voi)),
  }),
});

/**
 * Memory is set aside by the header long before the checksum is known.
 * @param {any} header
 */
function checkHeader(header) {
  if (!isHeader(header) || header.width * header.height > MAX_PIXELS) {
    throw new Error("The header is not a display file's.");
  }
}

/**
 * Resolves only once gzip's CRC-32 and length, which cover header and pixels, have been checked.
 * @param {ReadableStream<Bytes>} file
 * @param {() => Promise<void> | void} [betweenBands] Lets the caller attend to other work.
 * @returns {Promise<Raster>}
 */
export async function decodeDisplayFile(file, betweenBands) {
  const input = new ByteReader(
    file.pipeThrough(withoutSignature()).pipeThrough(new DecompressionStream("gzip")),
  );
  const headerLength = new DataView((await input.read(4)).buffer).getUint32(0, true);
  if (headerLength > LONGEST_HEADER) throw new Error("The header is too long.");
  const stated = JSON.parse(new TextDecoder().decode(await input.read(headerLength)));
  checkHeader(stated);
  const { paletteLength, bandRows, ...facts } = stated;
  const width = Math.ceil(facts.width / facts.reduction);
  const height = Math.ceil(facts.height / facts.reduction);
  const palette = await input.readWords(paletteLength);
  const backgroundRank = palette.indexOf(facts.background);
  if (backgroundRank < 0 || palette.some((code, rank) => code <= palette[rank - 1])) {
    throw new Error("The palette is out of order, or lacks the background.");
  }
  const starts = await input.readWords(height);
  const ends = await input.readWords(height);

  const rows = new Uint32Array(height + 1);
  for (let y = 0; y < height; y++) {
    if (starts[y] > ends[y] || ends[y] > width) throw new Error("A span leaves its row.");
    rows[y + 1] = rows[y] + ends[y] - starts[y];
  }
  /** @type {Header} */
  const header = { ...facts, lowest: palette[0], highest: palette[paletteLength - 1] };
  const codes = new Uint16Array(rows[height]);
  const raster = { header, width, height, starts, ends, rows, codes };

  const above = new Uint16Array(width).fill(backgroundRank);
  const planes = new Uint8Array(2 * width * Math.min(bandRows, height));
  for (let top = 0; top < height; top += bandRows) {
    const bottom = Math.min(top + bandRows, height);
    const count = rows[bottom] - rows[top];
    await input.fill(planes.subarray(0, 2 * count));
    for (let y = top; y < bottom; y++) {
      const low = planes.subarray(rows[y] - rows[top]);
      const row = codes.subarray(rows[y], rows[y + 1]);
      restoreRow(row, low, low.subarray(count), above.subarray(starts[y]), backgroundRank, palette);
      above.fill(backgroundRank, 0, starts[y]).fill(backgroundRank, ends[y]);
    }
    await betweenBands?.();
  }
  await input.finish();
  return raster;
}

/**
 * Undoes the zigzag, the predictor and the palette, and leaves this row's ranks in `above`.
 * @param {Uint16Array} row
 * @param {Uint8Array} low
 * @param {Uint8Array} high
 * @param {Uint16Array} above
 * @param {number} left
 * @param {Uint16Array} palette
 */
function restoreRow(row, low, high, above, left, palette) {
  for (let x = 0, length = row.length; x < length; x++) {
    const zigzag = low[x] | (high[x] << 8);
    left = (((left + above[x]) >> 1) + ((zigzag >> 1) ^ -(zigzag & 1))) & 0xffff;
    if (left >= palette.length) throw new Error("A pixel is not in the palette.");
    above[x] = left;
    row[x] = palette[left];
  }
}

/** @returns {TransformStream<Bytes, Bytes>} */
function withoutSignature() {
  let checked = 0;
  return new TransformStream({
    transform(chunk, output) {
      let at = 0;
      while (checked < SIGNATURE.length && at < chunk.length) {
        if (chunk[at++] !== SIGNATURE[checked++]) throw new Error("Not a display file.");
      }
      if (at < chunk.length) output.enqueue(chunk.subarray(at));
    },
  });
}

/** Reads exact lengths from a stream of chunks. */
class ByteReader {
  #reader;
  #chunk = new Uint8Array(0);

  /** @param {ReadableStream<Bytes>} stream */
  constructor(stream) {
    this.#reader = stream.getReader();
  }

  /** @param {Bytes} target */
  async fill(target) {
    for (let at = 0; at < target.length; ) {
      if (this.#chunk.length === 0) {
        const { value } = await this.#reader.read();
        if (!value) throw new Error("The file ends early.");
        this.#chunk = value;
      }
      const part = this.#chunk.subarray(0, target.length - at);
      target.set(part, at);
      this.#chunk = this.#chunk.subarray(part.length);
      at += part.length;
    }
    return target;
  }

  /** @param {number} length */
  read(length) {
    return this.fill(new Uint8Array(length));
  }

  /** @param {number} length */
  async readWords(length) {
    return new Uint16Array((await this.read(2 * length)).buffer);
  }

  /** Reading past the last byte is what makes the stream report a wrong checksum. */
  async finish() {
    if (this.#chunk.length > 0 || !(await this.#reader.read()).done) {
      throw new Error("The file runs on past its pixels.");
    }
  }
}
