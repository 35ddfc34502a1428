// Whether the data is arriving.

import { element } from "../../lib/dom.js";
import { ago, duration, moment, secondsSince } from "../../lib/times.js";
import { count, percent } from "../../lib/words.js";
import { card, csvButton } from "../../parts/card.js";
import { badge } from "../../parts/marks.js";
import { numbers, table } from "../../parts/table.js";

const QUIET_AFTER_SECONDS = 15 * 60;
const REASONS_SHOWN = 3;
const FILES = "file";

const isLive = (source) => source.source !== FILES;
const isArriving = (source) =>
  source.last_arrival && secondsSince(source.last_arrival) < QUIET_AFTER_SECONDS;

/** The feed in a word, as a headline figure. */
export function feedFigure({ sources }, incidents) {
  const live = sources.filter(isLive);
  const ages = live.map((source) => source.freshness_seconds).filter(Number.isFinite);
  const remark = ages.length
    ? `newest tap ${duration(Math.min(...ages))} ago`
    : "no live taps so far";
  if (incidents.some((incident) => incident.kind === "feed")) return ["Feed", "Disrupted", remark];
  if (!live.length) return ["Feed", "Files only", remark];
  return ["Feed", live.some(isArriving) ? "Receiving" : "Quiet", remark];
}

export function feedCard() {
  const [panel, rows] = [card(), table()];
  return {
    show({ sources, gaps }) {
      const heading = {
        title: "Feed health",
        about: "What each source has sent in all. Repeats are counted once.",
        actions: csvButton("status", {}, "the sources"),
      };
      const gap = gaps.at(-1);
      return panel.show(
        heading,
        rows.show(columnsFor(sources), sources),
        sources.filter((source) => source.rejected).map(rejections),
        gap &&
          element(
            "p.soft.small",
            `Kafka's log of ${gap.topic} was last found ${gap.cause} on ${moment(gap.time)}.`,
          ),
      );
    },
  };
}

const columnsFor = (sources) => [
  {
    title: "Source",
    field: "source",
    cell: (source) => (isLive(source) ? source.source : "Loaded files"),
  },
  { title: "Last heard", field: "last_arrival", cell: lastHeard },
  numbers("Counted", "counted"),
  numbers("Repeats", "repeated", count, { detail: true }),
  numbers("Rejected", "rejected"),
  sources.some((source) => source.lag !== null) && numbers("Backlog", "lag"),
];

function lastHeard(source) {
  if (!source.last_arrival) return badge("Never", "warn", "clock");
  if (!isLive(source)) return badge(ago(source.last_arrival));
  return badge(
    ago(source.last_arrival),
    ...(isArriving(source) ? ["good", "check"] : ["warn", "clock"]),
  );
}

function rejections({ source, rejected, received, reasons }) {
  const commonest = Object.entries(reasons)
    .sort(([, a], [, b]) => b - a)
    .slice(0, REASONS_SHOWN);
  const causes = commonest.map(([reason, records]) => `${reason} (${count(records)})`).join(", ");
  return element(
    "p.soft.small",
    `${percent(rejected / received)} of ${source} was rejected: ${causes}.`,
  );
}
