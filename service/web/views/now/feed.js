// Whether the data is arriving.

import { element } from "../../lib/dom.js";
import { pick } from "../../lib/lists.js";
import { ago, clock, duration, moment, secondsSince } from "../../lib/times.js";
import { capitalised, count, listed, percent } from "../../lib/words.js";
import { card, csvButton } from "../../parts/card.js";
import { badge } from "../../parts/marks.js";
import { notice } from "../../parts/states.js";
import { numbers, table } from "../../parts/table.js";

const QUIET_AFTER_SECONDS = 15 * 60;
const REASONS_SHOWN = 3;
const FILES = "file";

const isLive = (source) => source.source !== FILES;
const isArriving = (source) =>
  source.last_arrival && secondsSince(source.last_arrival) < QUIET_AFTER_SECONDS;

export const ongoing = (outages) => outages.filter((outage) => outage.until === null);

const feedOf = ({ modes }) => (modes.length ? `${listed(modes)} feed` : "feed");

/** Whether taps are coming in, as a badge. */
export function liveBadge(now, { sources }) {
  const [outage, live] = [ongoing(now.outages)[0], sources.filter(isLive)];
  if (!now.live) return badge("Not live", "", "clock");
  if (outage) return badge(capitalised(`${feedOf(outage)} silent`), "bad", "triangle");
  if (!live.length) return badge("From files", "", "clock");
  return live.some(isArriving)
    ? badge("Live", "good.present", "pulse")
    : badge("No taps lately", "", "clock");
}

export function outageNotice(outage, isDaily) {
  const [feed, since] = [`the ${feedOf(outage)}`, clock(outage.since)];
  if (isDaily)
    return notice(`Nothing came from ${feed} that day, so its stops are shown as unknown.`, "warn");
  return outage.until === null
    ? notice(
        `Nothing has come from ${feed} since ${since}, so its stops are shown as unknown.`,
        "bad",
      )
    : notice(
        `Nothing came from ${feed} between ${since} and ${clock(outage.until)}. That time is left out of every comparison here.`,
      );
}

/** The feed in a word, as a headline figure. */
export function feedFigure({ sources }, incidents, outages) {
  const live = sources.filter(isLive);
  const ages = live.map((source) => source.freshness_seconds).filter(Number.isFinite);
  const remark = ages.length
    ? `newest tap ${duration(Math.min(...ages))} ago`
    : "no live taps so far";
  const figure = (word) => ["Feed", ...[word, remark].map((text) => element("span.present", text))];
  if (!live.length) return figure("Files only");
  if (ongoing(outages).length || incidents.some(({ kind }) => kind === "feed"))
    return figure("Disrupted");
  return figure(live.some(isArriving) ? "Receiving" : "Quiet");
}

export function feedCard() {
  const [panel, rows] = [card(), table()];
  return {
    show({ sources, gaps }) {
      const heading = {
        title: "Feed health",
        about:
          "The records that each source has sent in all: taps, or rows of counts. Repeats are counted once.",
        actions: csvButton("the sources", () =>
          pick(sources, "source", "last_arrival", "counted", "repeated", "rejected", "lag"),
        ),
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
    ...(isArriving(source) ? ["good.present", "check"] : ["warn", "clock"]),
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
