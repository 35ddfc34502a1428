// Outline icons on a grid of 24.

const SVG = "http://www.w3.org/2000/svg";
const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";
const PATHS = {
  back: "M15 6l-6 6 6 6",
  bell: "M6 16v-5a6 6 0 0 1 12 0v5l2 2H4zM10 21h4",
  calendar: "M4 6h16v14H4zM4 10h16M8 3v4M16 3v4",
  check: "M5 12.5l4.5 4.5L19 7.5",
  clock: `${RING}M12 7v5l3 2`,
  compare: "M6 20V10M12 20V4M18 20v-7",
  cross: "M7 7l10 10M17 7L7 17",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  forward: "M9 6l6 6-6 6",
  info: `${RING}M12 11v5M12 8v0`,
  layers: "M12 4l9 4-9 4-9-4zM3 12l9 4 9-4M3 16l9 4 9-4",
  minus: "M6 12h12",
  moon: "M20 14a8 8 0 1 1-10-10 7 7 0 0 0 10 10z",
  octagon: "M8 3h8l5 5v8l-5 5H8l-5-5V8zM12 8v5M12 16v0",
  page: "M6 3h8l4 4v14H6zM9 12h6M9 16h6",
  plus: "M6 12h12M12 6v12",
  pulse: "M3 12h4l3-8 4 16 3-8h4",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l4 4",
  trend: "M3 17l6-6 4 4 8-8M15 7h6v6",
  triangle: "M12 3l10 18H2zM12 10v4M12 17v0",
};

export function icon(name) {
  const drawing = document.createElementNS(SVG, "svg");
  drawing.setAttribute("class", "icon");
  drawing.setAttribute("viewBox", "0 0 24 24");
  drawing.setAttribute("aria-hidden", "true");
  drawing.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return drawing;
}
