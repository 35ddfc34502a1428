// Acknowledging an incident, and accepting it as the new normal.

import { mayChange, post } from "../../lib/api.js";
import { element } from "../../lib/dom.js";
import { sentence } from "../../lib/words.js";
import { icon } from "../../parts/icons.js";
import { toast } from "../../parts/states.js";

const NAME_KEY = "tapshift-name";

/** Each refresh draws it anew, so what is typed is kept at once and the caret returns to the end. */
const nameField = () =>
  element("input", {
    name: "user",
    value: localStorage.getItem(NAME_KEY),
    maxlength: 80,
    placeholder: "Your name",
    "aria-label": "Your name",
    autocomplete: "name",
    oninput: ({ target }) => localStorage.setItem(NAME_KEY, target.value),
    onfocus: ({ target }) => target.setSelectionRange(target.value.length, target.value.length),
  });

export function incidentActions(incident, onChange) {
  if (incident.resolved_at || !mayChange()) return null;
  const name = nameField();

  async function perform(operation, confirmation) {
    await post(operation, { id: incident.id, user: name.value.trim() || "the web page" }).then(
      () => toast(confirmation),
      (error) => toast(sentence(error.message)),
    );
    onChange();
  }

  const acknowledge = () =>
    perform("alerts/ack", "Acknowledged. It stays open until riders are back to normal.");
  const accept = () =>
    confirmAcceptance(() => perform("alerts/accept", "Accepted as the new normal."));
  // Once pressed it stays, and can still hold the focus, which a `disabled` button cannot.
  const [selector, attributes, label] = incident.acknowledged_at
    ? ["button.button", { "aria-disabled": "true" }, "Acknowledged"]
    : ["button.button.primary", { onclick: acknowledge }, "Acknowledge"];
  return element(
    ".row",
    name,
    element(selector, { name: "acknowledge", ...attributes }, icon("check"), label),
    element("button.button", { onclick: accept }, "Accept as the new normal"),
  );
}

function confirmAcceptance(onConfirmed) {
  function onclose() {
    dialog.remove();
    if (dialog.returnValue === "accept") onConfirmed();
  }
  const buttons = element(
    ".row",
    element("button.button", { autofocus: true }, "Cancel"),
    element("button.button.primary", { value: "accept" }, "Accept"),
  );
  const consequence =
    "The incident ends, and the present level becomes what Tapshift expects from now on. " +
    "This cannot be undone. For a passing disruption, acknowledge it instead.";
  const title = "Accept as the new normal?";
  const form = element(
    "form.stack",
    { method: "dialog" },
    element("h2", title),
    element("p.soft", consequence),
    buttons,
  );
  const dialog = element("dialog", { onclose, "aria-label": title }, form);
  document.body.appendChild(dialog).showModal();
}
