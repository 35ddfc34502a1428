// What stands in for content that is loading, empty or failed, and remarks beside it.

import { addressOf, here } from "../lib/address.js";
import { BAD_CHOICE, NOT_ENOUGH_DATA, NOT_FOUND, PAST_A_LIMIT, Refusal } from "../lib/api.js";
import { element } from "../lib/dom.js";
import { sentence } from "../lib/words.js";
import { icon } from "./icons.js";

const TOAST_MILLISECONDS = 6000;
let toastTimer;

export const loading = () => element(".loading", { role: "status" }, "Loading…");

export function state({ title, text, symbol = "info", tone = "", action }) {
  return element(`.state.${tone}`, icon(symbol), element("h3", title), text && prose(text), action);
}

export function failure(error, retry) {
  const text = sentence(error.message);
  if (error.status === NOT_ENOUGH_DATA)
    return state({ title: "Nothing to show", text, symbol: "clock" });
  if (error.status === NOT_FOUND) return state({ title: "Not found", text, symbol: "search" });
  if (error.status === BAD_CHOICE || error.status === PAST_A_LIMIT) {
    const action = element("a.button", { href: addressOf(here().view) }, "Start again");
    return state({ title: "These choices do not work", text, action });
  }
  if (!(error instanceof Refusal)) reportError(error);
  const action = element("button.button", { onclick: retry }, "Try again");
  return state({ title: "This could not be shown", text, symbol: "triangle", tone: "bad", action });
}

export function notice(text, tone = "") {
  return element(`.notice.${tone}`, icon(tone ? "triangle" : "info"), prose(text));
}

export function toast(text) {
  const node = document.getElementById("toast");
  node.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => node.replaceChildren(), TOAST_MILLISECONDS);
}

/** The service writes commands between backticks. */
export function prose(text) {
  const pieces = text.split(/`([^`]+)`/);
  return element(
    "p",
    pieces.map((piece, index) => (index % 2 ? element("code", piece) : piece)),
  );
}
