// Orders of demand that held in one period and broke in the other.

import { chart, namedAxis, plain } from "../../charts/chart.js";
import { addressOf } from "../../lib/address.js";
import { element, fill } from "../../lib/dom.js";
import { indexBy, largest, smallest } from "../../lib/lists.js";
import { colour } from "../../lib/theme.js";
import { shortDay } from "../../lib/times.js";
import {
  capitalised,
  count,
  counted,
  decimal,
  kindName,
  plural,
  pValue,
  shortened,
  wrapped,
} from "../../lib/words.js";
import { card, csvButton } from "../../parts/card.js";
import { change } from "../../parts/marks.js";
import { prose, state } from "../../parts/states.js";
import { numbers, table } from "../../parts/table.js";
import { choicesOfWatch, spelled } from "./periods.js";
import { PERIODS, placeColumn } from "./shared.js";

const PAGE = 4;
const LOG_SCALE_RATIO = 4;
const AXIS_PIXELS = 70;
const LETTER_PIXELS = 6.5;
const FEWEST_LETTERS = 9;

export function patternsPart() {
  const [patternsCard, moversCard, watchesCard, movers] = [card(), card(), card(), table()];
  const [gallery, charts] = [element(".gallery"), []];
  let [limit, shown] = [PAGE, null];

  function patternGallery(found, options) {
    const places = indexBy(found.places, "stop");
    const drawn = found.patterns.slice(0, limit).map((pattern, index) => {
      charts[index] ??= chart();
      return charts[index].show(figure(pattern, places, found));
    });
    function onclick() {
      limit += PAGE;
      patternGallery(found, options);
    }
    fill(gallery, drawn);
    const left = found.patterns.length - drawn.length;
    const heading = {
      title: counted(found.patterns.length, "pattern"),
      about:
        `A pattern is an order of ${plural(kindName(found.by))}, from quietest to busiest, that held in one period and not in the other. ` +
        "Each line is one day. The lines of the pattern's own period are strong and climb; the others are pale.",
      actions: csvButton("patterns", options, "the patterns"),
    };
    const more = element(
      "button.button.more",
      { name: "more", onclick },
      `Show more (${count(left)} left)`,
    );
    return patternsCard.show(heading, gallery, left > 0 && more);
  }

  function show(found, options, { watches }) {
    if (found !== shown) [limit, shown] = [PAGE, found];
    const about = `${found.summary} “Against the rest” is the change beyond a typical ${kindName(found.by)}'s.`;
    return [
      found.movers.length
        ? moversCard.show(
            { title: "Which changed rank", about },
            movers.show(moverColumns(found.by), found.movers),
          )
        : element(".card", nothingFound(found)),
      found.patterns.length > 0 && patternGallery(found, options),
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

const moverColumns = (by) => [
  placeColumn(by),
  numbers("Baseline", "baseline_riders"),
  numbers("Current", "current_riders"),
  numbers("Against the rest", "relative_change", (share) => change(share)),
  numbers("Swapped with", "swaps", (swaps) => counted(swaps, kindName(by)), { detail: true }),
  numbers("Adjusted p", "p_value", pValue, { detail: true }),
];

function watchLine(watch) {
  const href =
    watch.current_days.length > 0 && addressOf("compare/patterns", choicesOfWatch(watch));
  const summary = watch.summary.replace(/(\d{4}-\d\d-\d\d)\.\.(\d{4}-\d\d-\d\d)/g, (_, ...days) =>
    spelled(days.slice(0, 2)),
  );
  return element(
    ".row",
    element("strong", capitalised(watch.name)),
    prose(summary),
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

function figure(pattern, places, found) {
  const order = pattern.order.map((stop) => places.get(stop));
  const held = ({ period }) =>
    `${pattern[`${period}_support`]} of ${counted(found[`${period}_days`].length, `${period} day`)}`;
  const caption = element(
    "figcaption",
    element(
      "h3",
      `The ${pattern.period === "baseline" ? "old" : "new"} order around ${places.get(pattern.mover).name}`,
    ),
    element(
      "p.soft.small",
      `Held on ${PERIODS.map(held).join(" and ")}. Balanced lift ${decimal(pattern.balanced_lift)}, p ${pValue(pattern.p_value)}.`,
    ),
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
    label: pattern.sentence,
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
