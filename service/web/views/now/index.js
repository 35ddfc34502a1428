// The network at this moment: open incidents first, then today against what was expected.

import { chart } from "../../charts/chart.js";
import { EXPECTED, OBSERVED, seriesFigure } from "../../charts/series.js";
import { get, getShared } from "../../lib/api.js";
import { element } from "../../lib/dom.js";
import { pluck, ranked, relativeChange, sum } from "../../lib/lists.js";
import { clock, DAY_MINUTES, intervalName, longDay } from "../../lib/times.js";
import { capitalised, count, counted } from "../../lib/words.js";
import { card, columns, csvButton } from "../../parts/card.js";
import { incidentList, urgency } from "../../parts/incidents.js";
import { badge, change, figures, heading } from "../../parts/marks.js";
import { slot } from "../../parts/slot.js";
import { notice } from "../../parts/states.js";
import { numbers, table } from "../../parts/table.js";
import { welcome } from "../../parts/welcome.js";
import { feedCard, feedFigure } from "./feed.js";
import { isUnusual, stopCards } from "./stops.js";

const MOST_INCIDENTS = 5;
const NOTABLE_CHANGE = 0.1;

export function nowView() {
  const [results, incidentsCard, demandCard, demand] = [slot(), card(), card(), chart()];
  const [stops, feed, lastRow, groupsCard, groups] = [stopCards(), feedCard(), columns(), card(), table(6)];
  const ask = () => Promise.all([get("now"), get("alerts", { open: true }), get("status"), getShared("stops")]);

  function draw([now, incidents, status, described]) {
    if (!now.day) {
      const open = incidents.length > 0 && openIncidents(incidentsCard, incidents);
      return [heading("Now"), open, welcome(), status.sources.length > 0 && feed.show(status)];
    }
    const judged = now.stops.length > 0 && !now.learning;
    const places = groupRows(now);
    return [
      title(now, status.stored.timezone),
      openIncidents(incidentsCard, incidents),
      now.learning && notice(now.learning),
      figures(...demandFigures(now, judged), feedFigure(status, incidents)),
      now.network.length > 0 && demandCard.show(demandHeading(now), demand.show(demandFigure(now))),
      judged && stops.show(now.stops, described, recently(now)),
      lastRow.show(
        judged &&
          places.length > 0 &&
          groupsCard.show(
            { title: "Modes and lines", about: `Riders against expected, ${recently(now)}.` },
            groups.show(GROUP_COLUMNS, places),
          ),
        feed.show(status),
      ),
    ];
  }

  return { node: results.node, update: (_address, manner) => results.load(ask, draw, manner) };
}

const isDaily = (now) => now.minutes === DAY_MINUTES;

function recently(now) {
  if (isDaily(now)) return "over the day";
  return `in the ${intervalName(now.window_minutes)}${now.as_of ? ` to ${clock(now.as_of)}` : ""}`;
}

function title(now, timezone) {
  const judgedTo = now.as_of && !isDaily(now) ? `Judged up to ${clock(now.as_of)}. ` : "";
  const old = now.live ? "" : "This is the newest day with data. ";
  const mark = now.live ? badge("Live", "good", "pulse") : badge("Not live", "", "clock");
  return heading(element("span.row", longDay(now.day), mark), `${old}${judgedTo}Times are in ${timezone}.`);
}

function openIncidents(panel, incidents) {
  const all = element("a.button.quiet", { href: "#/incidents" }, "All incidents");
  if (!incidents.length) return panel.show({ title: [badge("", "good", "check"), " No open incidents"], actions: all });
  const shown = ranked(incidents.toReversed(), urgency).slice(0, MOST_INCIDENTS);
  const others = incidents.length - shown.length;
  return panel.show(
    { title: counted(incidents.length, "open incident"), actions: all },
    incidentList(shown),
    others > 0 && element("a.button.quiet.more", { href: "#/incidents?open=true" }, `${count(others)} more`),
  );
}

function demandFigures(now, judged) {
  const rows = isDaily(now) ? now.network.slice(-1) : now.network.filter((row) => row.observed !== null);
  const [observed, expected] = ["observed", "expected"].map((field) => sum(pluck(rows, field)));
  const share = relativeChange(observed, expected);
  const unusual = now.stops.filter(isUnusual).length;
  return [
    [now.live ? "Riders so far today" : "Riders that day", count(observed), "entries at all stops"],
    judged && ["Against expected", change(share, Math.abs(share) >= NOTABLE_CHANGE), `${count(expected)} expected`],
    judged && ["Unusual stops", count(unusual), `of ${count(now.stops.length)}, ${recently(now)}`],
  ];
}

const demandHeading = (now) => ({
  title: "Riders against expected",
  about: `Entries per ${intervalName(now.minutes)} across the network.`,
  actions: csvButton("counts", { by: "network", every: isDaily(now) ? "day" : "hour", from: now.day }, "the day's riders"),
});

const demandFigure = (now) =>
  seriesFigure({
    label: "Entries across the network, observed against expected",
    rows: now.network,
    minutes: now.minutes,
    height: 240,
    lines: [OBSERVED, EXPECTED],
    band: { label: "Usual range", tone: "faint" },
  });

const GROUP_COLUMNS = [
  { title: "Mode or line", field: "name" },
  numbers("Riders", "observed"),
  numbers("Expected", "expected"),
  numbers("Change", "deviation", (share) => change(share, Math.abs(share) >= NOTABLE_CHANGE)),
];

function groupRows({ modes, lines }) {
  const byGap = (rows) => (rows.length > 1 ? ranked(rows, (row) => Math.abs(row.observed - row.expected)) : []);
  return [
    ...byGap(modes).map((row) => ({ ...row, name: `${capitalised(row.mode ?? "unassigned")}, all lines` })),
    ...byGap(lines).map((row) => ({ ...row, name: row.line ?? "No line" })),
  ];
}
