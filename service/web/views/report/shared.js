// What the report and the effect of a change have in common.

import { addressOf } from "../../lib/address.js";
import { getShared } from "../../lib/api.js";
import { element } from "../../lib/dom.js";
import { pluck } from "../../lib/lists.js";

const TABS = [
  ["report", "Ridership report"],
  ["impact", "What a change did"],
];

export const reportTabs = (current) =>
  element(
    "nav.tabs",
    { "aria-label": "Parts of this view" },
    TABS.map(([view, label]) =>
      element("a", { href: addressOf(view), "aria-current": view === current && "page" }, label),
    ),
  );

export async function getWholeDays() {
  const days = await getShared("coverage");
  return pluck(
    days.filter((row) => row.state === "whole"),
    "day",
  );
}
