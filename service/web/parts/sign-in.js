// Asking for the service's token.

import { token } from "../lib/api.js";
import { element } from "../lib/dom.js";
import { notice } from "./states.js";

export function signIn(wasRefused, onGiven) {
  const input = element("input", {
    type: "password",
    name: "token",
    required: true,
    autocomplete: "current-password",
  });
  function onsubmit(event) {
    event.preventDefault();
    token.set(input.value.trim());
    onGiven();
  }
  return element(
    "form.card.sign-in",
    { onsubmit },
    element("h1", "Sign in"),
    element(
      "p.soft",
      "Enter the access token from whoever runs Tapshift. It is kept in this tab only.",
    ),
    wasRefused && element("div", { role: "alert" }, notice("That token was not accepted.", "bad")),
    element("label", element(".field", element("span", "Access token"), input)),
    element("button.button.primary", "Continue"),
  );
}
