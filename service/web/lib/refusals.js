// The service words a refusal for the command line, as "cause: remedy". This is it for the page.

import { date } from "./times.js";
import { kindName, sentence } from "./words.js";

// The page's own remedy, by the flag or command that the service's names.
const REMEDIES = {
  "--day-type": "Choose other days, or longer periods.",
  "--every day": "Choose “All day” for the hours.",
  "--by route": "Choose one mode or line, or compare routes.",
  "--stops": "Compare another kind of place.",
  "--to": "Choose a later end.",
  "--kind event": "For less, plan an event.",
  "tapshift plans add": "Acknowledge it, or plan a closure if the service has stopped.",
  "tapshift serve": "It is made in the background, and this page then fills in by itself.",
};
const COMMAND_LINE = /`|--[a-z]/;
const COMPLAINT = /^(\w+)(?:\.\d+)?: /;

/** `options` are those of the request that was refused. */
export function inPageWords(message, options) {
  const [, name] = message.match(COMPLAINT) ?? [];
  if (name in options) return `“${options[name]}” cannot be used as the ${kindName(name)}.`;
  const at = message.lastIndexOf(": ", message.search(COMMAND_LINE));
  const [cause, remedy] = at > 0 ? [message.slice(0, at), message.slice(at)] : [message, ""];
  const [, ours] = Object.entries(REMEDIES).find(([theirs]) => remedy.includes(theirs)) ?? [];
  return [sentence(withDatesSpelled(cause)), ours].filter(Boolean).join(" ");
}

/** Leaves alone the digits within an id, and a date that does not exist. */
export const withDatesSpelled = (text) =>
  text.replace(/(?<=^|\s)(\d{4}-\d\d-\d\d)(?:\.\.(\d{4}-\d\d-\d\d))?(?![\w-])/g, (all, ...ends) => {
    const days = [...new Set(ends.slice(0, 2).filter(Boolean))];
    return days.every((day) => Date.parse(day) >= 0) ? days.map(date).join(" to ") : all;
  });
