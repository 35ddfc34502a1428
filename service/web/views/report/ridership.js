// The ridership report of a period, as it would be sent, and its files.

import { choose, pin } from "../../lib/address.js";
import { getFile } from "../../lib/api.js";
import { saveFile } from "../../lib/csv.js";
import { element, fill } from "../../lib/dom.js";
import { distinct } from "../../lib/lists.js";
import { addDays, date } from "../../lib/times.js";
import { sentence } from "../../lib/words.js";
import { card } from "../../parts/card.js";
import { dropDown } from "../../parts/fields.js";
import { icon } from "../../parts/icons.js";
import { heading } from "../../parts/marks.js";
import { ends, periodField } from "../../parts/period.js";
import { slot } from "../../parts/slot.js";
import { toast } from "../../parts/states.js";
import { welcome } from "../../parts/welcome.js";
import { getWholeDays, reportTabs } from "./shared.js";

const [MONTHS_OFFERED, WEEKS_OFFERED] = [13, 5];

export function reportView() {
  const [frame, results, panel] = [slot(), slot(), card()];
  const [field, fields] = [periodField("period", "Report"), element(".fields")];
  const form = element("section.card", { "aria-label": "What to report on" }, fields);
  results.node.classList.add("results");

  function draw({ choices }, days) {
    if (!days.length) return welcome();
    const offered = suggestions(days);
    const period = choices.period || offered[0][0];
    if (!choices.period) pin({ period });
    const isOffered = offered.some(([value]) => value === period);
    const options = isOffered ? offered : [[period, "Your own dates"], ...offered];
    fill(fields, field.show(period), dropDown("Quick choice", "period", options, period, choose));
    const [from, to] = ends(period);
    const ask = async () => (await getFile("report", { from, to, format: "html" })).text();
    results.load(ask, (html) => preview(panel, html, { from, to }));
    return [form, results.node];
  }

  const about = "A week's or a month's ridership, ready to print or to send.";
  return {
    node: element(".stack", heading("Reports", about), reportTabs("report"), frame.node),
    update: (address) => frame.load(getWholeDays, (days) => draw(address, days)),
  };
}

function preview(panel, html, span) {
  const name = `ridership-${span.from}-to-${span.to}`;
  // No script runs in it. Its origin is ours, so that it can be measured and printed.
  const sheet = element("iframe.sheet", {
    title: "The report",
    sandbox: "allow-same-origin allow-modals",
    srcdoc: html,
    onload: fit,
  });
  function fit() {
    const body = sheet.contentDocument?.body;
    if (body) sheet.style.height = `${body.scrollHeight}px`;
  }
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(sheet);

  async function saveWorkbook({ currentTarget: button }) {
    button.disabled = true;
    try {
      saveFile(`${name}.xlsx`, await getFile("report", { ...span, format: "xlsx" }));
    } catch (error) {
      toast(sentence(error.message));
    }
    button.disabled = false;
  }
  const saveHtml = () => saveFile(`${name}.html`, new Blob([html], { type: "text/html" }));
  const actions = element(
    ".sheet-actions",
    element("button.button.quiet", { onclick: () => sheet.contentWindow.print() }, "Print"),
    element("button.button.quiet", { onclick: saveHtml }, icon("download"), "HTML"),
    element("button.button.quiet", { onclick: saveWorkbook }, icon("download"), "Workbook"),
  );
  return panel.show({ title: "The report", actions }, sheet);
}

/** `[period, label]` for the newest months and weeks. The first is the newest that has ended. */
function suggestions(days) {
  const newest = days.at(-1);
  const spans = (startOf, lengthOf, most) =>
    distinct(days.map(startOf))
      .map((first) => [first, addDays(first, lengthOf(first) - 1)])
      .filter(([, last]) => last <= newest)
      .toReversed()
      .slice(0, most);
  const months = spans(firstOfMonth, daysInMonth, MONTHS_OFFERED);
  const weeks = spans(monday, () => 7, WEEKS_OFFERED);
  const soFar = [firstOfMonth(newest), newest];
  return [
    ...months.map((span) => [span.join(".."), monthName(span[0])]),
    ...weeks.map((span) => [span.join(".."), `The week from ${date(span[0])}`]),
    ...(months[0]?.[1] === newest ? [] : [[soFar.join(".."), `${monthName(newest)} so far`]]),
  ];
}

const firstOfMonth = (day) => `${day.slice(0, 8)}01`;
const daysInMonth = (first) => 32 - Number(addDays(first, 31).slice(8));
const monday = (day) => addDays(day, -((new Date(day).getUTCDay() + 6) % 7));
const monthName = (day) => date(day).replace(/^\d+ /, "");
