// The network at this moment: open incidents first, then today against what was expected.

import { chart } from "../../charts/chart.js";
import { isLocated } from "../../map/geometry.js";
import { EXPECTED, OBSERVED, seriesFigure } from "../../charts/series.js";
import { get, getShared } from "../../lib/api.js";
import { element } from "../../lib/dom.js";
import { pluck, ranked, relativeChange, sum } from "../../lib/lists.js";
import { getStops } from "../../lib/stops.js";
import { addDays, clock, DAY_MINUTES, intervalName, longDay, zoneName } from "../../lib/times.js";
import { capitalised, count, counted } from "../../lib/words.js";
import { card, columns, csvButton } from "../../parts/card.js";
import { icon } from "../../parts/icons.js";
import { incidentList, urgency } from "../../parts/incidents.js";
import { badge, change, figures, heading } from "../../parts/marks.js";
import { slot } from "../../parts/slot.js";
import { notice } from "../../parts/states.js";
import { numbers, table } from "../../parts/table.js";
import { welcome } from "../../parts/welcome.js";
import { feedCard, feedFigure } from "./feed.js";
import { CHART_PIXELS, graded, mapCard, stopListCard } from "./stops.js";

const MOST_INCIDENTS = 5;
const DAILY_CONTEXT_DAYS = 28;
const NOTABLE_CHANGE = 0.1;

export function nowView() {
  const [results, incidentsCard, demandCard, demand] = [slot(), card(), card(), chart()];
  const [chartRow, tableRow, map, stopList] = [columns(), columns(), mapCard(), stopListCard()];
  const [groupsCard, groups, feed] = [card(), table(8), feedCard()];

  function draw([now, incidents, status, described]) {
    if (!now.day) {
      const open = incidents.length > 0 && openIncidents(incidentsCard, incidents);
      return [heading("Now"), open, welcome(), status.sources.length > 0 && feed.show(status)];
    }
    const stops = now.learning ? [] : graded(now.stops, incidents);
    const places = now.learning ? [] : groupRows(now);
    const when = recently(now);
    return [
      title(now, status.stored.timezone),
      now.learning && notice(now.learning),
      openIncidents(incidentsCard, incidents),
      figures(...demandFigures(now, stops), feedFigure(status, incidents)),
      chartRow.show(
        demandCard.show(demandHeading(now), demand.show(demandFigure(now))),
        stops.some(isLocated) && map.show(stops, described, when),
      ),
      tableRow.show(
        stops.length > 0 && stopList.show(stops, when),
        places.length > 0 &&
          groupsCard.show(
            { title: "Modes and lines", about: `Riders ${when}.` },
            groups.show(GROUP_COLUMNS, places),
          ),
      ),
      feed.show(status),
    ];
  }

  return { node: results.node, update: (_address, manner) => results.load(ask, draw, manner) };
}

async function ask() {
  const answers = await Promise.all([
    get("now"),
    get("alerts", { open: true }),
    get("status"),
    getStops(),
  ]);
  const [now] = answers;
  if (now.day && isDaily(now)) {
    // One day of daily counts is a single point, so the days before it are drawn too.
    const totals = await getShared("counts", { ...shownDays(now), to: addDays(now.day, -1) });
    now.earlier = totals.map(({ time, entries }) => ({ time, observed: entries }));
  }
  return answers;
}

const shownDays = (now) => ({
  by: "network",
  every: isDaily(now) ? "day" : "hour",
  from: isDaily(now) ? addDays(now.day, -DAILY_CONTEXT_DAYS) : now.day,
});

const isDaily = (now) => now.minutes === DAY_MINUTES;

function recently(now) {
  if (now.window_minutes === DAY_MINUTES) return "over the day";
  return `in the ${intervalName(now.window_minutes)}${now.as_of ? ` to ${clock(now.as_of)}` : ""}`;
}

function title(now, timezone) {
  const judgedTo = now.live && !isDaily(now) ? `Counted up to ${clock(now.as_of)}. ` : "";
  const old = now.live ? "" : "This is the newest day with data. ";
  const mark = now.live ? badge("Live", "good", "pulse") : badge("Not live", "", "clock");
  return heading(
    element("span.row", longDay(now.day), mark),
    `${old}${judgedTo}Times are in ${zoneName(timezone, now.as_of)}.`,
  );
}

function openIncidents(panel, incidents) {
  const all = element("a.button.quiet", { href: "#/incidents" }, "All incidents");
  if (!incidents.length)
    return panel.show({
      title: element("span.row.all-clear", icon("check"), "No open incidents"),
      actions: all,
    });
  const shown = ranked(incidents.toReversed(), urgency).slice(0, MOST_INCIDENTS);
  const others = incidents.length - shown.length;
  return panel.show(
    { title: counted(incidents.length, "open incident"), actions: all },
    incidentList(shown),
    others > 0 &&
      element("a.button.quiet.more", { href: "#/incidents?open=true" }, `${count(others)} more`),
  );
}

function demandFigures(now, stops) {
  const rows = now.network.filter((row) => row.observed !== null);
  const [observed, expected] = ["observed", "expected"].map((field) => sum(pluck(rows, field)));
  const share = relativeChange(observed, expected);
  const unusual = stops.filter((stop) => stop.level).length;
  return [
    [now.live ? "Riders so far today" : "Riders that day", count(observed), "entries at all stops"],
    !now.learning && [
      "Against expected",
      change(share, Math.abs(share) >= NOTABLE_CHANGE),
      `${count(expected)} expected`,
    ],
    stops.length > 0 && [
      "Unusual stops",
      count(unusual),
      `of ${count(stops.length)}, ${recently(now)}`,
    ],
  ];
}

const demandHeading = (now) => ({
  title: now.learning ? "Riders" : "Riders against expected",
  about: `Entries per ${intervalName(now.minutes)} across the network.`,
  actions: csvButton("counts", shownDays(now), "these riders"),
});

const demandFigure = (now) =>
  seriesFigure({
    label: "Entries across the network, observed against expected",
    rows: [...(now.earlier ?? []), ...now.network],
    minutes: now.minutes,
    height: CHART_PIXELS,
    lines: now.learning ? [OBSERVED] : [OBSERVED, EXPECTED],
    band: !now.learning && { label: "Usual range", tone: "faint" },
  });

const GROUP_COLUMNS = [
  { title: "Mode or line", field: "name" },
  numbers("Riders", "observed"),
  numbers("Expected", "expected"),
  numbers("Change", "deviation", (share) => change(share, Math.abs(share) >= NOTABLE_CHANGE)),
];

function groupRows({ modes, lines }) {
  const byGap = (rows) =>
    rows.length > 1 ? ranked(rows, (row) => Math.abs(row.observed - row.expected)) : [];
  return [
    ...byGap(modes).map((row) => ({
      ...row,
      name: `${capitalised(row.mode ?? "unassigned")}, all lines`,
    })),
    ...byGap(lines).map((row) => ({ ...row, name: row.line ?? "No line" })),
  ];
}
