// Incidents in a list, and the words for their kinds and states.

import { element } from "../lib/dom.js";
import { date, duration, moment, secondsBetween } from "../lib/times.js";
import { capitalised } from "../lib/words.js";
import { icon } from "./icons.js";
import { badge } from "./marks.js";

export const KINDS = {
  drop: "Drop in riders",
  surge: "Surge in riders",
  network: "Network-wide change",
  feed: "Data feed problem",
  shift: "Lasting shift",
  opening: "New stops or routes",
};
const SEVERITIES = {
  critical: ["bad", "octagon"],
  major: ["warn", "triangle"],
  minor: ["", "info"],
};

const isLasting = ({ kind }) => kind === "shift" || kind === "opening";

/** What is happening this minute comes before any lasting shift. */
export function urgency({ kind, severity }) {
  const grades = Object.keys(SEVERITIES);
  return -grades.indexOf(severity) - (isLasting({ kind }) ? grades.length : 0);
}

export const severityBadge = ({ severity }) =>
  badge(capitalised(severity), ...SEVERITIES[severity]);

export const VERDICTS = { "false-alarm": "False alarm", "data-fault": "Data fault" };

export function stateBadge(incident) {
  if (incident.mark && incident.resolved_at) return badge(VERDICTS[incident.mark.verdict]);
  if (incident.found_afterwards) return badge("Found afterwards", "", "clock");
  if (incident.resolved_at)
    return badge(incident.accepted ? "Accepted" : "Resolved", "good", "check");
  return incident.acknowledged_at ? badge("Acknowledged", "", "check") : badge("Open");
}

/** Whether one of an incident's stops has its usual riders again. */
export const isBack = (stop) => stop.back_at !== null;

export const backBadge = (stop) => badge(`Back since ${moment(stop.back_at)}`, "good", "check");

export const lasted = (incident) =>
  duration(secondsBetween(incident.since, incident.resolved_at ?? incident.updated_at));

export const incidentList = (incidents) => element("ul.incidents", incidents.map(item));

function item(incident) {
  const length = `${lasted(incident)}${incident.resolved_at ? "" : " so far"}`;
  const facts = `${KINDS[incident.kind]} · from ${(isLasting(incident) ? date : moment)(incident.since)} · ${length}`;
  const link = element(
    "a",
    { href: `#/incident/${encodeURIComponent(incident.id)}` },
    severityBadge(incident),
    element("div", element("strong", incident.summary), element("span.soft.small", facts)),
    stateBadge(incident),
    icon("forward"),
  );
  return element("li", link);
}
