// Orders of demand that held in one period and broke in the other.

import { chart, namedAxis, plain } from "../../charts/chart.js";
import { addressOf } from "../../lib/address.js";
import { element, fill } from "../../lib/dom.js";
import { indexBy, largest, pick, pluck, smallest } from "../../lib/lists.js";
import { colour } from "../../lib/theme.js";
import { withDatesSpelled } from "../../lib/refusals.js";
import { shortDay } from "../../lib/times.js";
import {
  capitalised,
  count,
  counted,
  kindName,
  listed,
  plural,
  pValue,
  shortened,
  wrapped,
} from "../../lib/words.js";
import { card, csvButton } from "../../parts/card.js";
import { change } from "../../parts/marks.js";
import { prose, state } from "../../parts/states.js";
import { numbers, table } from "../../parts/table.js";
import { choicesOfWatch } from "./periods.js";
import { beforeAndAfter, changeOf, PERIODS, placeColumn, underKind } from "./shared.js";

const PAGE = 4;
const LOG_SCALE_RATIO = 4;
const AXIS_PIXELS = 70;
const LETTER_PIXELS = 6.5;
const FEWEST_LETTERS = 9;

export function patternsPart() {
  const [patternsCard, moversCard, watchesCard, movers] = [card(), card(), card(), table()];
  const [gallery, charts] = [element(".gallery"), []];
  let [limit, shown] = [PAGE, null];

  function patternGallery(found) {
    const places = indexBy(found.places, "stop");
    const drawn = found.patterns.slice(0, limit).map((pattern, index) => {
      charts[index] ??= chart();
      return charts[index].show(figure(pattern, places, found));
    });
    function onclick() {
      limit += PAGE;
      patternGallery(found);
    }
    fill(gallery, drawn);
    const left = found.patterns.length - drawn.length;
    const heading = {
      title: counted(found.patterns.length, "pattern"),
      about:
        `A pattern is an order of ${plural(kindName(found.by))}, from quietest to busiest, that held in one period and not in the other. ` +
        "Each line is one day. The lines of the pattern's own period are strong and climb; the others are pale.",
      actions: csvButton("the patterns", () =>
        found.patterns.map((pattern) => ({
          ...pick(
            [pattern],
            "mover",
            "period",
            "order",
            "baseline_support",
            "current_support",
            "p_value",
          )[0],
          sentence: inWords(pattern, places, found),
        })),
      ),
    };
    const more = element(
      "button.button.more",
      { name: "more", onclick },
      `Show more (${count(left)} left)`,
    );
    return patternsCard.show(heading, gallery, left > 0 && more);
  }

  function show(found, _options, { watches }) {
    if (found !== shown) [limit, shown] = [PAGE, found];
    const about =
      `${found.summary} Figures are mean riders a day. “Against the rest” is how far a usual day ` +
      `changed beyond a typical ${kindName(found.by)}'s.`;
    const rows = moverRows(found);
    return [
      found.movers.length
        ? moversCard.show(
            {
              title: "Which changed rank",
              about,
              actions: csvButton("the changes of rank", () => underKind(found.by, rows)),
            },
            movers.show(moverColumns(found.by), rows),
          )
        : element(".card", nothingFound(found)),
      found.patterns.length > 0 && patternGallery(found),
      watches.length > 0 &&
        watchesCard.show(
          {
            title: "Watches",
            about:
              "The service repeats these searches every day, and opens an incident for a lasting shift.",
          },
          watches.map(watchLine),
        ),
    ];
  }

  return { operation: "patterns", show };
}

const nothingFound = ({ conclusive, summary, by }) =>
  conclusive
    ? state({
        title: `The order of the ${plural(kindName(by))} held`,
        text: summary,
        symbol: "check",
        tone: "good",
      })
    : state({
        title: "Too little data to tell",
        text: `${summary} Try longer periods.`,
        symbol: "clock",
      });

function moverRows({ movers, places }) {
  const byId = indexBy(places, "stop");
  const rows = movers.map((mover) => ({ ...mover, ...byId.get(mover.stop) }));
  return pick(
    rows,
    "stop",
    "name",
    "baseline_mean",
    "current_mean",
    "change",
    "new",
    "relative_change",
    "swaps",
    "p_value",
  );
}

const moverColumns = (by) => [
  placeColumn(by),
  numbers("Baseline", "baseline_mean"),
  numbers("Current", "current_mean"),
  numbers("Change", "change", (_, place) => changeOf(place, true), { detail: true }),
  numbers("Against the rest", "relative_change", (share, place) =>
    place.new ? changeOf(place) : change(share),
  ),
  numbers("Swapped with", "swaps", (swaps) => counted(swaps, kindName(by)), { detail: true }),
  numbers("Adjusted p", "p_value", pValue, { detail: true }),
];

function watchLine(watch) {
  const href =
    watch.current_days.length > 0 && addressOf("compare/patterns", choicesOfWatch(watch));
  return element(
    ".row",
    element("strong", capitalised(watch.name)),
    prose(withDatesSpelled(watch.summary)),
    href && element("a", { href }, "Show"),
  );
}

/** When one period dwarfs the other, a linear scale would flatten the smaller one's order. */
function needsLogScale(order) {
  const riders = PERIODS.map(({ period }) =>
    order.flatMap((place) => place[period]).filter(Number.isFinite),
  );
  const peaks = riders.map(largest);
  return smallest(riders.flat()) > 0 && largest(peaks) > LOG_SCALE_RATIO * smallest(peaks);
}

function nameAxis(order, width) {
  const letters = Math.floor((width - AXIS_PIXELS) / order.length / LETTER_PIXELS);
  const fits = letters >= FEWEST_LETTERS;
  const names = order.map(({ name }) => (fits ? wrapped(name, letters, 3) : shortened(name, 14)));
  return { ...namedAxis(names), showgrid: true, tickangle: fits ? 0 : -45 };
}

/** What became of a pattern's mover, where it stands in the order, and how often that held. */
function inWords(pattern, places, found) {
  const order = pattern.order.map((stop) => places.get(stop));
  const at = pattern.order.indexOf(pattern.mover);
  const sides = [
    ["busier", order.slice(0, at)],
    ["quieter", order.slice(at + 1)],
  ]
    .filter(([, others]) => others.length)
    .map(([side, others]) => `${side} than ${listed(pluck(others, "name"))}`);
  const held = ({ period }) =>
    `${pattern[`${period}_support`]} of ${counted(found[`${period}_days`].length, `${period} day`)}`;
  return (
    `${order[at].name} went from ${beforeAndAfter(order[at])}. ` +
    `It ${pattern.period === "baseline" ? "used to be" : "is now"} ${sides.join(", and ")}. ` +
    `This order held on ${PERIODS.map(held).join(" and ")}.`
  );
}

function figure(pattern, places, found) {
  const order = pattern.order.map((stop) => places.get(stop));
  const caption = element(
    "figcaption",
    element(
      "h3",
      `The ${pattern.period === "baseline" ? "old" : "new"} order around ${places.get(pattern.mover).name}`,
    ),
    element("p.soft.small", inWords(pattern, places, found)),
  );
  const isOwn = ({ period }) => period === pattern.period;
  const toneOf = (period) => (period.period === "current" ? "accent" : "ink");
  // One trace a period, with a gap after each day, stays quick for a year of days.
  function trace(period) {
    const days = found[`${period.period}_days`];
    const along = (value) =>
      days.flatMap((day, index) => [...order.map((place, x) => value(place, x, day, index)), null]);
    const riders = (place, index) => place[period.period][index];
    const color = colour(toneOf(period), isOwn(period) ? 0.75 : 0.26);
    return {
      x: along((_place, x) => x),
      y: along((place, _x, _day, index) => riders(place, index)),
      text: along(
        (place, _x, day, index) =>
          `<b>${plain(place.name)}</b><br>${shortDay(day)}: ${count(riders(place, index))}`,
      ),
      mode: "lines",
      line: { color, width: isOwn(period) ? 1.5 : 1.2 },
      hoverinfo: "text",
    };
  }
  const key = (period) => [
    isOwn(period) ? "line" : "line.pale",
    toneOf(period),
    `${period.label} days`,
  ];
  return {
    label: "A line for each day, through the places in the pattern's order",
    caption,
    height: 270,
    legend: PERIODS.map(key),
    plot: ({ width }) => ({
      data: PERIODS.toSorted((a, b) => isOwn(a) - isOwn(b)).map(trace),
      layout: {
        xaxis: nameAxis(order, width),
        yaxis: needsLogScale(order)
          ? {
              title: "Riders a day, log scale",
              type: "log",
              dtick: "D2",
              minorloglabels: "complete",
              exponentformat: "none",
            }
          : { title: "Riders a day", rangemode: "tozero", nticks: 5 },
      },
    }),
  };
}
