// Two dates that make a period, which the address holds as FIRST..LAST.

import { choose } from "../lib/address.js";
import { element } from "../lib/dom.js";
import { pluck } from "../lib/lists.js";

const DATE = /^\d{4}-\d\d-\d\d$/;
const TYPING_MILLISECONDS = 600;

export const ends = (period) => {
  const [first, last = first] = period.split("..");
  return [first, last];
};

/** Kept between updates, so that the caret stays where the reader is typing. */
export function periodField(name, label) {
  let timer;
  let shown;
  function onchange() {
    clearTimeout(timer);
    timer = setTimeout(apply, TYPING_MILLISECONDS);
  }
  function apply() {
    if (node.isConnected && check()) choose({ [name]: pluck(inputs, "value").join("..") });
  }
  /** While a field is marked, the style sheet hides the results, which are for other dates. */
  function check() {
    const unreal = inputs.filter((input) => !input.validity.valid);
    const wrong = unreal.length || inputs[0].value <= inputs[1].value ? unreal : inputs;
    for (const input of inputs) input.setAttribute("aria-invalid", wrong.includes(input));
    const words = unreal.length ? "Enter a date that exists." : "It ends before it starts.";
    complaint.textContent = wrong.length ? words : "";
    return !wrong.length;
  }
  const complaint = element("p.complaint", { id: `${name}-complaint`, role: "alert" });
  // `min` keeps a half-typed year from being asked for.
  const inputs = ["first", "last"].map((end) =>
    element("input", {
      type: "date",
      required: true,
      min: "1970-01-01",
      "aria-label": `${label}, ${end} day`,
      "aria-describedby": complaint.id,
      onchange,
    }),
  );
  const legend = element("legend", element(`span.swatch.${name}`), `${label} period`);
  const node = element(
    "fieldset.field",
    legend,
    element(".dates", inputs[0], element("span.soft", "to"), inputs[1]),
    complaint,
  );
  return {
    show(period) {
      // An update for another choice must not undo a date that is being typed.
      if (period !== shown) {
        ends(period).forEach((day, index) => {
          if (inputs[index].value !== day) inputs[index].value = DATE.test(day) ? day : "";
        });
        check();
      }
      shown = period;
      return node;
    },
  };
}
