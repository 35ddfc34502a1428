// What a change at some places did: the riders that came, against those that would have.

import { chart } from "../../charts/chart.js";
import { EXPECTED, OBSERVED, seriesFigure } from "../../charts/series.js";
import { choose, pin } from "../../lib/address.js";
import { getShared } from "../../lib/api.js";
import { element, fill } from "../../lib/dom.js";
import { distinct, indexBy, pluck } from "../../lib/lists.js";
import { withDatesSpelled } from "../../lib/refusals.js";
import { getStops } from "../../lib/stops.js";
import { addDays, DAY_MINUTES, daysBetween } from "../../lib/times.js";
import { capitalised, count, counted, kindName } from "../../lib/words.js";
import { card, columns, csvButton } from "../../parts/card.js";
import { dropDown } from "../../parts/fields.js";
import { figures, heading } from "../../parts/marks.js";
import { ends, periodField } from "../../parts/period.js";
import { stopSearch } from "../../parts/search.js";
import { slot } from "../../parts/slot.js";
import { notice, state } from "../../parts/states.js";
import { numbers, table } from "../../parts/table.js";
import { welcome } from "../../parts/welcome.js";
import { getWholeDays, reportTabs } from "./shared.js";

const [USUAL_DAYS, LEAST_DAYS_BEFORE] = [14, 56];

export function impactView() {
  const [frame, results, form, answer] = [slot(), slot(), controls(), answerCards()];
  results.node.classList.add("results");

  async function readStored({ by, current }) {
    const [days, { kinds }] = await Promise.all([getWholeDays(), getShared("kinds")]);
    if (!days.length) return null;
    const offered = pluck(kinds, "kind").filter((kind) => kind !== "category");
    const options = {
      by: by || offered[0] || "stop",
      current: current || `${days.at(-USUAL_DAYS) ?? days[0]}..${days.at(-1)}`,
    };
    return { options, kinds: offered, places: await getPlaces(options.by, days.at(-1)) };
  }

  function draw({ only = "" }, stored) {
    if (!stored) return welcome();
    const options = { ...stored.options, only };
    pin(options);
    const shown = form.show(options, stored);
    if (!only) {
      const title = "Choose the places that changed";
      const text = "Then set the period from the first day of the closure, opening or other change.";
      return [shown, element(".card", state({ title, text, symbol: "search" }))];
    }
    results.load(
      () => getShared("impact", options),
      (found) => answer.show(found, options),
    );
    return [shown, results.node];
  }

  const about = "The riders that came, against those that places untouched by a change imply.";
  return {
    node: element(".stack", heading("Reports", about), reportTabs("impact"), frame.node),
    update: ({ choices }) =>
      frame.load(
        () => readStored(choices),
        (stored) => draw(choices, stored),
      ),
  };
}

/** Rows of `stop` and `name`, whatever their kind. */
async function getPlaces(by, newest) {
  if (by === "stop") return getStops();
  const rows = await getShared("counts", { by, every: "month", from: addDays(newest, -365) });
  return distinct(pluck(rows, by))
    .sort((a, b) => a.localeCompare(b, undefined, { numeric: true }))
    .map((id) => ({ stop: id, name: id }));
}

function controls() {
  let chosen = [];
  const keep = (ids) => choose({ only: distinct(ids).join(",") });
  const search = stopSearch(getStops, (stop) => keep([...chosen, stop]));
  const field = periodField("current", "Change");
  const [fields, chips] = [element(".fields"), element(".chosen")];
  const node = element("section.card", { "aria-label": "What changed" }, fields, chips);

  function show({ by, only, current }, { kinds, places }) {
    const known = indexBy(places, "stop");
    chosen = split(only, known);
    const named = kinds.map((kind) => [kind, capitalised(kindName(kind))]);
    const others = [["", "Choose…"], ...places.map(({ stop, name }) => [stop, name])];
    const add = ({ place }) => keep([...chosen, place]);
    fill(
      fields,
      field.show(current),
      named.length > 1 &&
        dropDown("What changed", "by", named, by, (kind) => choose({ ...kind, only: "" })),
      by === "stop" ? search : dropDown(capitalised(kindName(by)), "place", others, "", add),
    );
    const chip = (id) => {
      const name = known.get(id)?.name ?? id;
      const onclick = () => keep(chosen.filter((other) => other !== id));
      return element("button.button.chip", { onclick, "aria-label": `Remove ${name}` }, name, " ×");
    };
    fill(chips, chosen.map(chip));
    return node;
  }

  return { show };
}

/** An id may itself hold commas. */
function split(text, known) {
  const [pieces, ids] = [text ? text.split(",") : [], []];
  while (pieces.length) {
    const last = pieces.findLastIndex((_, end) => known.has(pieces.slice(0, end + 1).join(",")));
    ids.push(pieces.splice(0, Math.max(last, 0) + 1).join(","));
  }
  return ids;
}

function answerCards() {
  const [main, went, basis] = [card(), card(), card()];
  const [plot, rows, pair] = [chart(), table(), columns()];

  function show(found, { current }) {
    const [first, last] = ends(current);
    const shownFrom = addDays(first, -Math.max(LEAST_DAYS_BEFORE, daysBetween(first, last)));
    const during = { from: noon(addDays(first, -1)), to: noon(last) };
    const figure = seriesFigure({
      label: "Riders a day, before the change and during it",
      rows: everyDay(found.series.filter((row) => row.day >= shownFrom)),
      lines: [OBSERVED, { ...EXPECTED, label: "Without a change" }],
      spans: [{ ...during, label: "The change", tone: "down" }],
      minutes: DAY_MINUTES,
    });
    const moved = [{ title: "Place", field: "name" }, numbers("Riders", "effect", signed)];
    return [
      found.notes.map((note) => notice(withDatesSpelled(note))),
      headline(found),
      main.show(
        {
          title: "Observed against what would have been",
          about: found.summary,
          actions: csvButton("the effect", () => found.series),
        },
        plot.show(figure),
      ),
      pair.show(
        found.elsewhere.length > 0 &&
          went.show(
            { title: found.effect < 0 ? "Where riders went" : "Where riders came from" },
            rows.show(moved, found.elsewhere),
          ),
        basis.show({ title: "Controls" }, element("p", found.method)),
      ),
    ];
  }

  return { show };
}

const headline = ({ observed, expected, lower, upper, effect, net, days, clear }) =>
  figures(
    ["Riders", count(observed), `in ${counted(days, "day")}`],
    ["Without a change", count(expected), `90% range ${count(lower)} to ${count(upper)}`],
    ["Effect", signed(effect), clear ? `${signed(effect / days)} a day` : "could be chance"],
    clear && ["For the network", signed(net), "less those who only changed places"],
  );

const signed = (riders) => `${riders > 0 ? "+" : ""}${count(riders)}`;
const noon = (day) => `${day}T12:00:00`;

/** A day without data is a gap in the lines. */
function everyDay(series) {
  const [known, first] = [indexBy(series, "day"), series[0].day];
  return Array.from({ length: daysBetween(first, series.at(-1).day) + 1 }, (_, index) => {
    const day = addDays(first, index);
    return { ...known.get(day), time: `${day}T00:00:00` };
  });
}
