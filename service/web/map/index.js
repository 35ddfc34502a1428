// Stops drawn to scale from their coordinates. There are no tiles, so it needs no internet.

import { legend } from "../charts/chart.js";
import { go } from "../lib/address.js";
import { element, fill } from "../lib/dom.js";
import { largest } from "../lib/lists.js";
import { icon } from "../parts/icons.js";
import { fitted, isLocated, lineSegments, projection } from "./geometry.js";
import { listen } from "./gestures.js";
import { nameLabels, scaleBar } from "./labels.js";
import { paint } from "./painting.js";

const REACH_PIXELS = 12;
const FINEST_KILOMETRES_PER_PIXEL = 0.0005;

/**
 * Make it once; `show({ label, stops, layers, named, height })` returns its element.
 * A layer is `{ stops, symbol, tone, label, tip, riders?, least? }`: a marker's area follows
 * `riders(stop)`, and `tip(stop)` gives the lines under its name. `named` stops get a label.
 */
export function stopMap() {
  const canvas = element("canvas", { role: "img", tabindex: 0 });
  const [writing, tip] = [element("div"), element(".map-tip", { hidden: true })];
  const buttons = element(
    ".map-zoom",
    zoomButton("plus", "Zoom in", () => zoom(0.5)),
    zoomButton("minus", "Zoom out", () => zoom(2)),
    zoomButton("fit", "Show the whole network", () => look(null)),
  );
  const [node, frame] = [element("figure"), element(".map", canvas, writing, buttons, tip)];
  let figure;
  let scene;
  let moved = null; // Where the reader has gone, which a refresh keeps.

  const size = () => ({ width: canvas.clientWidth, height: canvas.clientHeight });
  const view = () => moved ?? scene.whole;

  function redraw() {
    if (!canvas.clientWidth) return;
    scene = sceneOf(figure, size());
    look(moved);
  }

  function look(newView) {
    moved = newView;
    const toPixels = camera(view(), size());
    paint(canvas, scene, toPixels);
    const named = scene.named.map((mark) => ({ ...mark, ...toPixels(mark) }));
    fill(writing, nameLabels(named, size()), scaleBar(view().perPixel));
    frame.classList.toggle("moved", moved !== null);
    tip.hidden = true;
  }

  function pan(right, down) {
    const { x, y, perPixel } = view();
    look({ x: x - right * perPixel, y: y + down * perPixel, perPixel });
  }

  function zoom(factor) {
    const perPixel = Math.max(view().perPixel * factor, FINEST_KILOMETRES_PER_PIXEL);
    look(perPixel < scene.whole.perPixel ? { ...view(), perPixel } : null);
  }

  function zoomAt({ x, y }) {
    pan(size().width / 2 - x, size().height / 2 - y);
    zoom(0.5);
  }

  const markAt = (at) => at && nearest(scene.marks, at, camera(view(), size()));

  function point(at) {
    const mark = markAt(at);
    tip.hidden = !mark;
    if (mark) showTip(tip, mark, at, size());
  }

  function choose(at) {
    const mark = markAt(at);
    if (mark) go("forecast", { stop: mark.stop.stop });
  }

  listen(canvas, { pan, point, choose, zoomAt });
  new ResizeObserver(() => {
    (canvas.isConnected ? addEventListener : removeEventListener)("themechange", redraw);
    redraw();
  }).observe(canvas);

  return {
    show(newFigure) {
      figure = newFigure;
      canvas.setAttribute("aria-label", figure.label);
      canvas.style.height = `${figure.height}px`;
      fill(
        node,
        frame,
        legend(figure.layers.map(({ symbol, tone, label }) => [symbol, tone, label])),
      );
      redraw();
      return node;
    },
  };
}

const zoomButton = (symbol, label, onclick) =>
  element(
    "button.button",
    { onclick, name: symbol, title: label, "aria-label": label },
    icon(symbol),
  );

function camera({ x, y, perPixel }, { width, height }) {
  return (point) => ({
    x: width / 2 + (point.x - x) / perPixel,
    y: height / 2 - (point.y - y) / perPixel,
  });
}

/** Everything to draw, in kilometres. The more stops there are, the smaller their markers. */
function sceneOf({ stops, layers, named, largestMarker = 17 }, { width, height }) {
  const located = stops.filter(isLocated);
  const place = projection(located);
  const points = located.map((stop) => ({ ...place(stop), lines: stop.lines }));
  const widest = Math.max(
    6,
    Math.min(largestMarker, (0.6 * Math.min(width, height)) / Math.sqrt(points.length)),
  );
  const busiest =
    largest(layers.flatMap(({ stops, riders }) => (riders ? stops.map(riders) : []))) || 1;
  const marks = layers.flatMap((layer) => {
    const { least = widest / 3.5, riders = () => 0 } = layer;
    const size = (stop) => Math.max(least, widest * Math.sqrt(riders(stop) / busiest));
    return layer.stops
      .filter(isLocated)
      .map((stop) => ({ ...place(stop), stop, layer, size: size(stop) }));
  });
  return {
    marks,
    segments: lineSegments(points),
    named: named.filter(isLocated).map((stop) => ({ ...place(stop), stop })),
    whole: fitted(points, width, height),
  };
}

/** Of two that are as near, the one drawn on top. */
function nearest(marks, at, toPixels) {
  let [best, reach] = [null, REACH_PIXELS];
  for (const mark of marks) {
    const { x, y } = toPixels(mark);
    const distance = Math.hypot(x - at.x, y - at.y);
    if (distance <= reach) [best, reach] = [mark, distance];
  }
  return best;
}

function showTip(tip, { stop, layer }, { x, y }, { width, height }) {
  fill(
    tip,
    element("strong", stop.name),
    layer.tip(stop).map((line) => element("p", line)),
  );
  const side = (position, extent, near, far) =>
    position < extent / 2
      ? `${near}: ${position + REACH_PIXELS}px`
      : `${far}: ${extent - position + REACH_PIXELS}px`;
  tip.style.cssText = `${side(x, width, "left", "right")}; ${side(y, height, "top", "bottom")}`;
}
