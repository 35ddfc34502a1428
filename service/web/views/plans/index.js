// Planned closures, events and holidays: what is coming, and what has been.

import { choose } from "../../lib/address.js";
import { get, getShared, mayChange, post } from "../../lib/api.js";
import { element, fill } from "../../lib/dom.js";
import { distinct, indexBy, pluck } from "../../lib/lists.js";
import { getStops } from "../../lib/stops.js";
import { secondsSince } from "../../lib/times.js";
import { count, listed } from "../../lib/words.js";
import { card, csvButton } from "../../parts/card.js";
import { ask } from "../../parts/dialog.js";
import { dropDown } from "../../parts/fields.js";
import { icon } from "../../parts/icons.js";
import { badge, heading } from "../../parts/marks.js";
import { slot } from "../../parts/slot.js";
import { state, toast } from "../../parts/states.js";
import { table } from "../../parts/table.js";
import { editPlan, importWarning, KINDS, ownStops } from "./form.js";
import { spanInWords } from "./spans.js";

const MOST_NAMED = 4;
const nothingPlanned = (kind) => ({
  title: Object.hasOwn(KINDS, kind) ? `No ${kind} is planned` : "Nothing is planned",
  symbol: "calendar",
  text: "Add a closure, an event or a holiday. For a whole calendar of them, run `tapshift plans import FILE`.",
});

export function plansView() {
  const [results, tools] = [slot(), element(".fields")];
  const [comingCard, coming, pastCard, past] = [card(), table(), card(), table()];

  function update(address, manner) {
    const again = () => update(address, { quiet: true });
    return results.load(read, (answer) => draw(answer, address.choices.kind ?? "", again), manner);
  }

  function draw({ plans, network }, kind, again) {
    const add = () => editPlan(null, network).then(again);
    fill(
      tools,
      plans.length > 0 &&
        dropDown("Show", "kind", [["", "Every kind"], ...Object.entries(KINDS)], kind, choose),
      mayChange() && element("button.button.primary", { onclick: add }, icon("plus"), "Add a plan"),
    );
    const known = indexBy(network.stops, "stop");
    const rows = plans
      .filter((plan) => !kind || plan.kind === kind)
      .map((plan) => ({ ...plan, where: whereInWords(plan, known) }));
    const [ahead, over] = [false, true].map((isOver) =>
      rows.filter((row) => row.isOver === isOver),
    );
    const headed = (title, shown) => ({
      title: `${title} (${count(shown.length)})`,
      actions:
        shown.length > 0 && csvButton(`the plans ${title.toLowerCase()}`, () => shown.map(asRow)),
    });
    const columns = columnsFor(network, again);
    return [
      comingCard.show(
        headed("Under way and to come", ahead),
        ahead.length ? coming.show(columns, ahead) : state(nothingPlanned(kind)),
      ),
      over.length > 0 && pastCard.show(headed("Over", over), past.show(columns, over.toReversed())),
    ];
  }

  const about = "Closures, events and holidays that forecasts and alerts take into account.";
  return { node: element(".stack", heading("Plans", about, tools), results.node), update };
}

async function read() {
  const [plans, status, stops, { lines, routes }] = await Promise.all([
    get("plans"),
    getShared("status"),
    getStops(),
    getShared("kinds"),
  ]);
  const network = {
    stops,
    lines: distinct([...lines, ...routes]),
    types: distinct(pluck(plans, "type").filter(Boolean)),
    dayStartsAt: status.stored.day_starts_at,
  };
  const timed = (plan) => ({
    ...plan,
    hasBegun: secondsSince(plan.start) >= 0,
    isOver: secondsSince(plan.end) >= 0,
  });
  return { plans: plans.map(timed), network };
}

const asRow = ({ start, end, stops, lines, kind, type, note }) => ({
  start,
  end,
  stops,
  lines,
  kind,
  type,
  name: note,
});

function whereInWords(plan, known) {
  const names = [
    ...plan.lines.map((line) => `Line ${line}`),
    ...ownStops(plan).map((stop) => known.get(stop)?.name ?? stop),
  ];
  if (names.length > MOST_NAMED + 1)
    names.splice(MOST_NAMED, Infinity, `${count(names.length - MOST_NAMED)} more`);
  return listed(names) || "The whole network";
}

const nameOf = (plan) => plan.note || KINDS[plan.kind];

const columnsFor = (network, again) => [
  {
    title: "What",
    field: "note",
    cell: (plan) => [
      element(
        ".row",
        element("strong", nameOf(plan)),
        plan.hasBegun && !plan.isOver && badge("Under way", "warn"),
      ),
      element(
        "p.soft.small",
        [plan.note && KINDS[plan.kind], plan.type].filter(Boolean).join(" · "),
      ),
    ],
  },
  { title: "When", field: "start", cell: (plan) => spanInWords(plan, network.dayStartsAt) },
  { title: "Where", field: "where" },
  mayChange() && {
    title: "Actions",
    field: "id",
    cell: (plan) =>
      element(
        ".row",
        action("Change", plan, () => editPlan(plan, network).then(again)),
        action("Remove", plan, () => removePlan(plan, network).then(again)),
      ),
  },
];

const action = (label, plan, onclick) =>
  element(
    "button.button.quiet",
    { onclick, name: `${label}-${plan.id}`, "aria-label": `${label} ${nameOf(plan)}` },
    label,
  );

const removePlan = (plan, { dayStartsAt }) =>
  ask({
    title: `Remove “${nameOf(plan)}”?`,
    content: [
      element(
        "p.soft",
        `${plan.where}, ${spanInWords(plan, dayStartsAt)}. Forecasts and alerts will no longer take it into account.`,
      ),
      importWarning(plan),
    ],
    action: "Remove",
    submit: () => post("plans/remove", { id: plan.id }).then(() => toast("The plan is removed.")),
  });
