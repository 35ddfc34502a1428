// Lines and markers on a canvas, which draws 10,000 stops far sooner than SVG does.

import { colour } from "../lib/theme.js";

const MANY_SEGMENTS = 2000;

/** `toPixels` places a point. A mark is a point with a `size` and a `layer` that gives its style. */
export function paint(canvas, { segments, marks }, toPixels) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);

  pen.strokeStyle = colour("edge", 0.8);
  pen.lineWidth = segments.length > MANY_SEGMENTS ? 0.5 : 1.5;
  for (const segment of segments) {
    pen.beginPath();
    for (const { x, y } of segment.map(toPixels)) pen.lineTo(x, y);
    pen.stroke();
  }

  let style = null;
  for (const mark of marks) {
    const isRing = mark.layer.symbol === "circle-open";
    if (mark.layer !== style) {
      style = mark.layer;
      pen.fillStyle = colour(style.tone);
      pen.strokeStyle = colour(isRing ? style.tone : "sunken");
      pen.lineWidth = isRing ? 1.2 : 0.5;
    }
    outline(pen, style.symbol, toPixels(mark), mark.size / 2);
    if (!isRing) pen.fill();
    pen.stroke();
  }
}

function outline(pen, symbol, { x, y }, radius) {
  const apex = { "triangle-up": -radius, "triangle-down": radius }[symbol];
  pen.beginPath();
  if (apex) {
    pen.lineTo(x, y + apex * 1.1);
    pen.lineTo(x - radius * 1.15, y - apex * 0.75);
    pen.lineTo(x + radius * 1.15, y - apex * 0.75);
  } else {
    pen.arc(x, y, radius, 0, 2 * Math.PI);
  }
  pen.closePath();
}
