// Stops drawn to scale from their coordinates. There are no tiles, so it needs no internet.

import { element } from "../lib/dom.js";
import { largest, pluck } from "../lib/lists.js";
import { colour } from "../lib/theme.js";
import { shortened } from "../lib/words.js";
import { icon } from "../parts/icons.js";
import { chart, isTouch, plain } from "./chart.js";
import { fitted, isLocated, lineSegments, projection } from "./geometry.js";

const SCALE_BAR_PIXELS = 110;
const LETTER_PIXELS = 6.2;
const LONGEST_LABEL = 22;
const MARKER_PIXELS = 16;
const LABEL_PIXELS = 16;

/**
 * Make it once; `show({ label, stops, layers, named, height })` returns its element.
 * A layer is `{ stops, symbol, tone, label, riders?, least?, tip? }`: a marker's area follows
 * `riders(stop)`, and `tip(stop)` gives the lines under its name. `named` stops get a label.
 */
export function stopMap(onChoice) {
  const scaleBar = element(".map-scale");
  const buttons = element(
    ".map-zoom",
    zoomButton("plus", "Zoom in", () => zoom(0.5)),
    zoomButton("minus", "Zoom out", () => zoom(2)),
    zoomButton("fit", "Show the whole network", () => move(whole)),
  );
  const drawn = chart({
    frame: (drawing) => element(".map", drawing, buttons, scaleBar),
    events: {
      plotly_click: ({ points: [point] }) => isTouch || onChoice(point.customdata),
      plotly_relayout: () => {
        const { xaxis, yaxis } = drawn.drawing.layout;
        looking = xaxis.range[0] === whole.x[0] ? null : { x: xaxis.range, y: yaxis.range };
        drawn.show(figure);
      },
    },
  });
  let figure;
  let whole; // The ranges that show every stop.
  let looking = null; // Where the reader has moved to, which a refresh keeps.

  const move = ({ x, y }) =>
    window.Plotly.relayout(drawn.drawing, { "xaxis.range": [...x], "yaxis.range": [...y] });

  function zoom(factor) {
    const scaled = ([from, to]) =>
      [-1, 1].map((side) => (from + to + side * factor * (to - from)) / 2);
    const { x, y } = looking ?? whole;
    move({ x: scaled(x), y: scaled(y) });
  }

  function show({ label, stops, layers, named = [], height, largestMarker = 17 }) {
    const located = stops.filter(isLocated);
    const place = projection(located);
    const points = located.map((stop) => ({ ...place(stop), lines: stop.lines }));
    const segments = lineSegments(points);
    function plot({ width }) {
      whole = fitted(points, width, height);
      const view = toScale(looking ?? whole, width, height);
      const perPixel = (view.x[1] - view.x[0]) / width;
      const axis = (range) => ({ range, visible: false, fixedrange: false });
      const widest = Math.max(
        5,
        Math.min(largestMarker, (0.6 * Math.min(width, height)) / Math.sqrt(points.length)),
      );
      drawScale(scaleBar, perPixel);
      return {
        data: [linesTrace(segments), ...markerTraces(layers, place, widest)],
        layout: {
          xaxis: axis(view.x),
          yaxis: axis(view.y),
          margin: { l: 0, r: 0, t: 0, b: 0 },
          dragmode: isTouch && !looking ? false : "pan", // A finger should scroll the page.
          hovermode: "closest",
          annotations: labels(named.filter(isLocated), place, view, perPixel),
        },
      };
    }
    const legend = layers.map((layer) => [layer.symbol, layer.tone, layer.label]);
    figure = { label, height, legend, plot };
    return drawn.show(figure);
  }

  return { show };
}

const zoomButton = (symbol, label, onclick) =>
  element("button.button", { onclick, title: label, "aria-label": label }, icon(symbol));

function toScale({ x, y }, width, height) {
  const half = ((x[1] - x[0]) * height) / width / 2;
  return { x: [...x], y: [-half, half].map((offset) => (y[0] + y[1]) / 2 + offset) };
}

function drawScale(bar, perPixel) {
  const most = SCALE_BAR_PIXELS * perPixel;
  const power = 10 ** Math.floor(Math.log10(most));
  const kilometres = [5, 2, 1].find((step) => step * power <= most) * power;
  bar.style.width = `${kilometres / perPixel}px`;
  bar.textContent = kilometres < 1 ? `${Math.round(kilometres * 1000)} m` : `${kilometres} km`;
}

function linesTrace(segments) {
  const along = (axis) => segments.flatMap(([from, to]) => [from[axis], to[axis], null]);
  const line = { color: colour("edge", 0.8), width: segments.length > 2000 ? 0.5 : 1.5 };
  return { x: along("x"), y: along("y"), mode: "lines", line, hoverinfo: "skip" };
}

function markerTraces(layers, place, widest) {
  const busiest =
    largest(layers.flatMap(({ stops, riders }) => (riders ? stops.map(riders) : []))) || 1;
  return layers.map(({ symbol, tone, riders, tip, least = widest / 3.5, ...layer }) => {
    const stops = layer.stops.filter(isLocated);
    const points = stops.map(place);
    const size = (stop) => Math.max(least, riders ? widest * Math.sqrt(riders(stop) / busiest) : 0);
    const describe = (stop) => [`<b>${plain(stop.name)}</b>`, ...tip(stop).map(plain)].join("<br>");
    const outline = symbol.endsWith("-open")
      ? { width: 1.2 }
      : { width: 0.5, color: colour("sunken") };
    return {
      x: pluck(points, "x"),
      y: pluck(points, "y"),
      customdata: pluck(stops, "stop"),
      text: tip && stops.map(describe),
      hoverinfo: tip ? "text" : "skip",
      mode: "markers",
      marker: { symbol, size: stops.map(size), color: colour(tone), opacity: 1, line: outline },
    };
  });
}

/** Names beside their stops, where they cover no other named stop. Those with no room are left out. */
function labels(stops, place, view, perPixel) {
  const inPixels = ({ x, y }) => ({ x: (x - view.x[0]) / perPixel, y: (y - view.y[0]) / perPixel });
  const corner = inPixels({ x: view.x[1], y: view.y[1] });
  const taken = stops.map((stop) => ({ ...inPixels(place(stop)), width: MARKER_PIXELS }));
  const isApart = (a, b) =>
    Math.abs(a.x - b.x) >= (a.width + b.width) / 2 || Math.abs(a.y - b.y) >= LABEL_PIXELS;
  const isFree = (box) =>
    Math.min(box.x, corner.x - box.x) > box.width / 2 &&
    Math.min(box.y, corner.y - box.y) > LABEL_PIXELS / 2 &&
    taken.every((other) => isApart(box, other));
  return stops.flatMap((stop) => {
    const name = shortened(stop.name, LONGEST_LABEL);
    const [point, width] = [place(stop), name.length * LETTER_PIXELS];
    const { x, y } = inPixels(point);
    const [aside, above] = [(width + MARKER_PIXELS) / 2 + 2, LABEL_PIXELS + 1];
    const shifts = [
      [aside, 0],
      [-aside, 0],
      [0, above],
      [0, -above],
      [aside, above],
      [-aside, -above],
    ];
    const box = shifts.map(([right, up]) => ({ x: x + right, y: y + up, width })).find(isFree);
    if (!box) return [];
    taken.push(box);
    const style = {
      font: { color: colour("ink"), size: 11, weight: 550 },
      bgcolor: colour("sunken", 0.7),
      borderpad: 0,
    };
    return [
      {
        ...point,
        xshift: box.x - x,
        yshift: box.y - y,
        text: plain(name),
        showarrow: false,
        ...style,
      },
    ];
  });
}
