// Acknowledging an incident, accepting it as the new normal, and marking it as no real one.

import { mayChange, post } from "../../lib/api.js";
import { element } from "../../lib/dom.js";
import { sentence } from "../../lib/words.js";
import { ask } from "../../parts/dialog.js";
import { select } from "../../parts/fields.js";
import { VERDICTS } from "../../parts/incidents.js";
import { icon } from "../../parts/icons.js";
import { toast } from "../../parts/states.js";

const NAME_KEY = "tapshift-name";
const CONSEQUENCE =
  "The incident ends, and the present level becomes what Tapshift expects from now on. " +
  "This cannot be undone. For a passing disruption, acknowledge it instead.";
const LEARNING =
  "Tapshift learns from a false alarm's counts, and never from a data fault's. Nobody is notified.";

/** Each refresh draws it anew, so what is typed is kept at once. */
const nameField = () =>
  element("input", {
    name: "user",
    value: localStorage.getItem(NAME_KEY),
    maxlength: 80,
    placeholder: "Your name",
    "aria-label": "Your name",
    autocomplete: "name",
    oninput: ({ target }) => localStorage.setItem(NAME_KEY, target.value),
  });

export function incidentActions(incident, onChange) {
  if (!mayChange()) return null;
  const name = nameField();

  async function perform(operation, confirmation, more = {}) {
    await post(operation, { id: incident.id, user: name.value.trim() || "the web page", ...more });
    toast(confirmation);
  }

  function mark() {
    const verdict = select("as", Object.entries(VERDICTS), "false-alarm", () => {}, "Verdict");
    const note = element("input", { name: "note", maxlength: 500 });
    ask({
      title: "Mark this incident",
      content: element(
        ".stack",
        element("p.soft", LEARNING),
        element("label.field", element("span", "Verdict"), verdict),
        element("label.field", element("span", "Note"), note),
      ),
      action: "Mark",
      submit: () => perform("alerts/mark", "Marked.", { as: verdict.value, note: note.value }),
    }).then(onChange);
  }
  const marking = element("button.button", { name: "mark", onclick: mark }, "Mark as mistaken");
  if (incident.resolved_at) return element(".row", name, marking);

  const acknowledge = () =>
    perform("alerts/ack", "Acknowledged. It stays open until riders are back to normal.")
      .catch((error) => toast(sentence(error.message)))
      .then(onChange);
  const accept = () =>
    ask({
      title: "Accept as the new normal?",
      content: element("p.soft", CONSEQUENCE),
      action: "Accept",
      submit: () => perform("alerts/accept", "Accepted as the new normal."),
    }).then(onChange);
  // Once pressed it stays, and can still hold the focus, which a `disabled` button cannot.
  const [selector, attributes, label] = incident.acknowledged_at
    ? ["button.button", { "aria-disabled": "true" }, "Acknowledged"]
    : ["button.button.primary", { onclick: acknowledge }, "Acknowledge"];
  return element(
    ".row",
    name,
    element(selector, { name: "acknowledge", ...attributes }, icon("check"), label),
    incident.kind !== "feed" &&
      element("button.button", { onclick: accept }, "Accept as the new normal"),
    marking,
  );
}
