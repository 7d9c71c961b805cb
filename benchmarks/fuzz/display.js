/** For each line of base64, decodes and draws a display file as a page does, and answers in JSON. */

import { createHash } from "node:crypto";
import { createInterface } from "node:readline";
import { decodeDisplayFile } from "../../static/renderer/display-file.js";
import { DEFAULT_LOOK, fillLookupTable } from "../../static/renderer/greyscale.js";
import { resample } from "../../static/renderer/resample.js";

const SIDE = 32;
const table = new Int32Array(0x10000);

function draw(raster) {
  const { header } = raster;
  const scale = SIDE / Math.max(header.width, header.height);
  const placement = { x: 0, y: 0, scaleX: scale, scaleY: scale };
  resample(raster, { width: SIDE, height: SIDE, hanging: {}, placement });
  table.fill(0);
  for (let preset = 0; preset < Math.max(1, header.greyscale.vois.length); preset++) {
    fillLookupTable(header, { ...DEFAULT_LOOK, preset }, table);
  }
  if (!table[header.background] || raster.codes.some((code) => !table[code])) {
    throw new Error("A pixel has no colour.");
  }
  const hash = createHash("sha256").update(JSON.stringify(header));
  return hash.update(raster.starts).update(raster.ends).update(raster.codes).digest("hex");
}

async function outcome(bytes) {
  let raster;
  try {
    raster = await decodeDisplayFile(new Blob([bytes]).stream());
  } catch (error) {
    // Whatever the decoder throws, the worker tells the reader that the file is damaged.
    const isMemory = /allocation failed|typed array length/.test(error.message);
    return isMemory ? ["wrong", error.message] : ["refused", "The file is damaged."];
  }
  try {
    return ["accepted", draw(raster)];
  } catch (error) {
    return ["wrong", `It was accepted, but cannot be drawn: ${error.message.slice(0, 200)}`];
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await outcome(Buffer.from(line, "base64"))));
}
