// What is written on a map: the names of a few stops, and the scale.

import { addressOf } from "../lib/address.js";
import { element } from "../lib/dom.js";
import { shortened } from "../lib/words.js";

const LETTER_PIXELS = 6.2;
const LINE_PIXELS = 16;
const MARKER_PIXELS = 16;
const LONGEST_NAME = 22;
const SCALE_BAR_PIXELS = 110;

/** Links beside `{ stop, x, y }` in pixels, where they cover no other. Some may find no room. */
export function nameLabels(points, { width, height }) {
  const taken = points.map(({ x, y }) => ({ x, y, width: MARKER_PIXELS }));
  const isFree = (box) =>
    Math.min(box.x, width - box.x) > box.width / 2 &&
    Math.min(box.y, height - box.y) > LINE_PIXELS / 2 &&
    taken.every((other) => isApart(box, other));
  return points.flatMap(({ stop, x, y }) => {
    const name = shortened(stop.name, LONGEST_NAME);
    const length = name.length * LETTER_PIXELS;
    const [aside, above] = [(length + MARKER_PIXELS) / 2 + 2, LINE_PIXELS + 1];
    const shifts = [
      [aside, 0],
      [-aside, 0],
      [0, -above],
      [0, above],
      [aside, -above],
      [-aside, above],
    ];
    const box = shifts
      .map(([right, down]) => ({ x: x + right, y: y + down, width: length }))
      .find(isFree);
    if (!box) return [];
    taken.push(box);
    const href = addressOf("forecast", { stop: stop.stop });
    return element("a.map-label", { href, style: `left: ${box.x}px; top: ${box.y}px` }, name);
  });
}

const isApart = (a, b) =>
  Math.abs(a.x - b.x) >= (a.width + b.width) / 2 || Math.abs(a.y - b.y) >= LINE_PIXELS;

export function scaleBar(kilometresPerPixel) {
  const most = SCALE_BAR_PIXELS * kilometresPerPixel;
  const power = 10 ** Math.floor(Math.log10(most));
  const length = [5, 2, 1].find((step) => step * power <= most) * power;
  const text = length < 1 ? `${Math.round(length * 1000)} m` : `${length} km`;
  return element(".map-scale", { style: `width: ${length / kilometresPerPixel}px` }, text);
}
