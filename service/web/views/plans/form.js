// Adding a plan, or changing one.

import { post } from "../../lib/api.js";
import { element, fill } from "../../lib/dom.js";
import { indexBy } from "../../lib/lists.js";
import { ask } from "../../parts/dialog.js";
import { dropDown } from "../../parts/fields.js";
import { icon } from "../../parts/icons.js";
import { stopSearch } from "../../parts/search.js";
import { toast } from "../../parts/states.js";
import { wholeDays } from "./spans.js";

export const KINDS = { closure: "Closure", event: "Event", holiday: "Holiday" };
const EFFECTS = {
  closure: "No riders are expected there, and nobody is alerted.",
  event: "Its crowd is expected, as earlier events of the same type have shown it.",
  holiday: "Whole days across the network, which are judged against other holidays.",
};

const field = (label, control) => element("label.field", element("span", label), control);

/** Resolves when the form is closed. Without a `plan`, it adds one. */
export function editPlan(plan, network) {
  let kind = plan?.kind ?? "closure";
  const note = element("input", { name: "note", value: plan?.note, maxlength: 500 });
  const types = element(
    "datalist",
    { id: "plan-types" },
    network.types.map((value) => element("option", { value })),
  );
  const type = element("input", {
    name: "type",
    value: plan?.type,
    list: types.id,
    placeholder: "Such as football",
  });
  const [when, where] = [spanFields(plan, network.dayStartsAt), placeFields(plan, network)];
  const [effect, typeField] = [element("p.soft.small"), field("Type", [type, types])];

  function become(choice) {
    ({ kind } = choice);
    effect.textContent = EFFECTS[kind];
    typeField.hidden = kind !== "event";
    where.node.hidden = kind === "holiday";
    when.requireWholeDays(kind === "holiday");
  }

  async function submit() {
    await post("plans/add", {
      kind,
      note: note.value.trim(),
      ...when.chosen(),
      ...(kind !== "holiday" && where.chosen()),
      ...((kind === "event" || kind === plan?.kind) && { type: type.value.trim() }),
      ...(plan && { replaces: plan.id }),
    });
    toast("The plan is saved.");
  }

  become({ kind });
  const kindField = dropDown("Kind", "kind", Object.entries(KINDS), kind, become);
  const content = [
    kindField,
    effect,
    field("Name", note),
    typeField,
    when.node,
    where.node,
    importWarning(plan),
  ];
  return ask({ title: plan ? "Change the plan" : "Add a plan", content, action: "Save", submit });
}

function spanFields(plan, dayStartsAt) {
  const days = plan && wholeDays(plan, dayStartsAt);
  const given = plan ? [plan.start, plan.end] : [];
  const inputs = (type, values) =>
    [0, 1].map((end) => element("input", { type, required: true, value: values[end] }));
  const dates = inputs("date", days ?? given.map((time) => time.slice(0, 10)));
  const times = inputs(
    "datetime-local",
    given.map((time) => time.slice(0, 16)),
  );
  const isWhole = element("input", {
    type: "checkbox",
    checked: !plan || days !== null,
    onchange: draw,
  });
  const pair = element(".fields");

  function draw() {
    const [inUse, labels] = isWhole.checked
      ? [dates, ["First day", "Last day"]]
      : [times, ["From", "To"]];
    fill(
      pair,
      inUse.map((input, end) => field(labels[end], input)),
    );
  }

  dates[0].addEventListener("blur", () => (dates[1].value ||= dates[0].value));
  return {
    node: element(".stack", element("label.row", isWhole, "Whole days"), pair),
    requireWholeDays(required) {
      [isWhole.checked, isWhole.disabled] = [isWhole.checked || required, required];
      draw();
    },
    chosen() {
      // An untouched time keeps its offset, which tells apart the two hours as summer time ends.
      const exact = (input, end) =>
        given[end]?.startsWith(input.value) ? given[end] : input.value;
      const [from, to] = isWhole.checked ? dates.map((input) => input.value) : times.map(exact);
      return { from, to };
    },
  };
}

function placeFields(plan, { stops, lines }) {
  const known = indexBy(stops, "stop");
  const chosen = { line: new Set(plan?.lines), stop: new Set(plan ? ownStops(plan) : []) };
  const chips = element(".row");

  function draw() {
    const chip = (kind, id, label) => {
      const onclick = () => chosen[kind].delete(id) && draw();
      return element(
        "button.button.chip",
        { type: "button", onclick, "aria-label": `Remove ${label}` },
        label,
        icon("cross"),
      );
    };
    const all = [
      ...[...chosen.line].map((line) => chip("line", line, `Line ${line}`)),
      ...[...chosen.stop].map((stop) => chip("stop", stop, known.get(stop)?.name ?? stop)),
    ];
    fill(
      chips,
      all.length ? all : element("span.soft", "The whole network, unless you add stops or lines."),
    );
  }

  const add = (kind, id) => id && chosen[kind].add(id) && draw();
  const lineSelect = element(
    "select",
    {
      "aria-label": "Add a line",
      onchange: ({ target }) => (add("line", target.value), (target.value = "")),
    },
    element("option", { value: "" }, "Add a line or route…"),
    lines.map((line) => element("option", { value: line }, line)),
  );
  draw();
  const search =
    stops.length > 0 &&
    stopSearch(
      async () => stops,
      (stop) => add("stop", stop),
    );
  return {
    node: element(
      "fieldset.field",
      element("legend", "Where"),
      chips,
      search,
      lines.length > 0 && lineSelect,
    ),
    chosen: () => ({ stop: [...chosen.stop], line: [...chosen.line] }),
  };
}

/** A plan's stops, without those that it has only through its lines. */
export const ownStops = ({ stops, lines, named }) => (lines.length ? named : stops);

export const importWarning = (plan) =>
  Boolean(plan?.source) &&
  element(
    "p.soft.small",
    `This came from ${plan.source.replace(/#[^#]*$/, "")}. Change it there too, or the next import will put it back as it was.`,
  );
