// Stops drawn to scale from their coordinates. There are no tiles, so it needs no internet.

import { element } from "../lib/dom.js";
import { largest, pluck } from "../lib/lists.js";
import { colour } from "../lib/theme.js";
import { shortened } from "../lib/words.js";
import { icon } from "../parts/icons.js";
import { chart, isTouch, plain } from "./chart.js";
import { fitted, isLocated, lineSegments, projection } from "./geometry.js";

const SCALE_BAR_PIXELS = 110;
const LETTER_PIXELS = 6.5;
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
    const scaled = ([from, to]) => [-1, 1].map((side) => (from + to + side * factor * (to - from)) / 2);
    const { x, y } = looking ?? whole;
    move({ x: scaled(x), y: scaled(y) });
  }

  function show({ label, stops, layers, named = [], height = 440 }) {
    const located = stops.filter(isLocated);
    const place = projection(located);
    const points = located.map((stop) => ({ ...place(stop), lines: stop.lines }));
    const segments = lineSegments(points);
    function plot({ width }) {
      whole = fitted(points, width, height);
      const view = toScale(looking ?? whole, width, height);
      const perPixel = (view.x[1] - view.x[0]) / width;
      const axis = (range) => ({ range, visible: false, fixedrange: false });
      const widest = Math.max(5, Math.min(20, (0.5 * Math.min(width, height)) / Math.sqrt(points.length)));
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
    const legend = layers.map((layer) => layer.label && [layer.symbol, layer.tone, layer.label]);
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
  const busiest = largest(layers.flatMap(({ stops, riders }) => (riders ? stops.map(riders) : []))) || 1;
  return layers.map(({ symbol, tone, riders, tip, least = widest / 4, ...layer }) => {
    const stops = layer.stops.filter(isLocated);
    const points = stops.map(place);
    const size = (stop) => Math.max(least, riders ? widest * Math.sqrt(riders(stop) / busiest) : 0);
    const describe = (stop) => [`<b>${plain(stop.name)}</b>`, ...tip(stop).map(plain)].join("<br>");
    const outline = symbol.endsWith("-open") ? { width: 1.2 } : { width: 0.6, color: colour("surface") };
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

/** Names beside their stops, on whichever side is free, leaving out those with no room. */
function labels(stops, place, view, perPixel) {
  const taken = [];
  const isFree = (box) =>
    box.left > view.x[0] &&
    box.right < view.x[1] &&
    taken.every(
      (other) =>
        box.right < other.left || box.left > other.right || Math.abs(box.y - other.y) > LABEL_PIXELS * perPixel,
    );
  return stops.flatMap((stop) => {
    const [{ x, y }, name] = [place(stop), shortened(stop.name, 22)];
    const length = (name.length * LETTER_PIXELS + LABEL_PIXELS) * perPixel;
    const sides = [
      { left: x, right: x + length, y, xanchor: "left", xshift: 9 },
      { left: x - length, right: x, y, xanchor: "right", xshift: -9 },
    ];
    const side = sides.find(isFree);
    if (!side) return [];
    taken.push(side);
    const { xanchor, xshift } = side;
    const style = { font: { color: colour("ink"), size: 11, weight: 550 }, bgcolor: colour("sunken", 0.75) };
    return [{ x, y, xanchor, xshift, text: plain(name), showarrow: false, ...style }];
  });
}
