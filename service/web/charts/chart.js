// A Plotly chart in the page's style, which follows its width and the theme.

import { element, fill } from "../lib/dom.js";
import { colour } from "../lib/theme.js";

const NARROW_PIXELS = 520;
const CONFIG = { displayModeBar: false, showTips: false };
const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", "%": "&#37;" };

const plotly = new Promise((resolve) => {
  if (window.Plotly) resolve(window.Plotly);
  document.getElementById("plotly").addEventListener("load", () => resolve(window.Plotly));
});
const mounted = new Map();
addEventListener("themechange", () => mounted.forEach((draw) => draw()));

/** Plotly reads tags and `%{...}` in its labels, so every name goes through this. */
export const plain = (text) => String(text).replace(/[&<>%]/g, (character) => ENTITIES[character]);

/**
 * Make it once; `show({ label, height, legend, plot })` draws it and returns its element.
 * `plot({ width, narrow })` returns Plotly's `{ data, layout }`. `label` is for screen readers.
 */
export function chart() {
  const drawing = element(".chart", { role: "img" });
  const node = element("figure");
  let figure;
  let drawnWidth;

  async function draw() {
    const Plotly = await plotly;
    const width = (drawnWidth = drawing.clientWidth);
    if (!width) return;
    const { data, layout } = figure.plot({ width, narrow: width < NARROW_PIXELS });
    await Plotly.react(drawing, data, styled({ width, height: figure.height, ...layout }), CONFIG);
    mounted.set(drawing, draw);
    drawing.removeAttribute("data-drawing");
  }

  new ResizeObserver(() => {
    if (drawing.isConnected && drawing.clientWidth !== drawnWidth) requestAnimationFrame(draw);
    else if (!drawing.isConnected && mounted.delete(drawing)) window.Plotly.purge(drawing);
    drawnWidth = drawing.clientWidth;
  }).observe(drawing);

  return {
    show(newFigure) {
      figure = newFigure;
      drawing.setAttribute("aria-label", figure.label);
      drawing.setAttribute("data-drawing", "");
      drawing.style.height = `${figure.height}px`;
      fill(node, figure.caption, drawing, figure.legend && legend(figure.legend));
      if (drawing.isConnected) draw();
      return node;
    },
  };
}

/** Entries of `[shape, colour, label]`, with the shapes of charts.css. */
export function legend(entries) {
  const entry = ([shape, tone, label]) =>
    element("li", element(`i.${shape}`, { style: `color: var(--${tone})` }), label);
  return element("ul.legend", entries.filter(Boolean).map(entry));
}

function styled(layout) {
  const family = getComputedStyle(document.body).fontFamily;
  const axis = (own, showgrid) => ({
    automargin: true,
    fixedrange: true,
    gridcolor: colour("rule"),
    separatethousands: true,
    showgrid,
    spikecolor: colour("faint"),
    spikedash: "solid",
    spikethickness: -2,
    ticklabelstandoff: 6,
    zeroline: false,
    ...own,
    title: { text: own?.title, standoff: 10, font: { size: 11.5 } },
  });
  return {
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { family, size: 11.5, color: colour("soft") },
    hoverlabel: {
      align: "left",
      bgcolor: colour("surface"),
      bordercolor: colour("edge"),
      font: { family, size: 12, color: colour("ink") },
    },
    margin: { l: 8, r: 8, t: 8, b: 8 },
    showlegend: false,
    dragmode: false,
    ...layout,
    xaxis: axis(layout.xaxis, false),
    yaxis: axis(layout.yaxis, true),
  };
}

/** A tick for each name, or list of its lines. Positions stand for them, as two may share a name. */
export const namedAxis = (names) => ({
  tickmode: "array",
  tickvals: names.map((_, position) => position),
  ticktext: names.map((name) => [name].flat().map(plain).join("<br>")),
  ticklabeloverflow: "allow",
  range: [-0.5, names.length - 0.5],
  showgrid: false,
});

/** The same, to be read from the top down. */
export const namedRows = (names) => ({ ...namedAxis(names), range: [names.length - 0.5, -0.5] });
