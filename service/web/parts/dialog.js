// A form over the page, which has to be answered first.

import { element, fill } from "../lib/dom.js";
import { sentence } from "../lib/words.js";
import { notice } from "./states.js";

/** It closes once `submit()` has succeeded, and otherwise stays open with the cause. */
export function ask({ title, content, action, submit }) {
  async function onsubmit(event) {
    event.preventDefault();
    confirm.disabled = true;
    await submit().then(
      () => dialog.close(),
      (error) => fill(complaint, notice(sentence(error.message), "bad")),
    );
    confirm.disabled = false;
    if (dialog.open) confirm.focus();
  }
  const complaint = element("div", { role: "alert" });
  const cancel = element(
    "button.button",
    { type: "button", onclick: () => dialog.close() },
    "Cancel",
  );
  const confirm = element("button.button.primary", action);
  const form = element(
    "form.stack",
    { onsubmit },
    element("h2", title),
    content,
    complaint,
    element(".row.answers", cancel, confirm),
  );
  const dialog = element("dialog", { onclose: () => dialog.remove(), "aria-label": title }, form);
  addEventListener("hashchange", () => dialog.close(), { once: true });
  document.body.appendChild(dialog).showModal();
  return new Promise((resolve) => dialog.addEventListener("close", resolve));
}
