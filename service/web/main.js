// The frame of the page: it shows the view that the address names, and keeps it fresh.

import { addressOf, here } from "./lib/address.js";
import { forgetShared, token } from "./lib/api.js";
import { element, fill } from "./lib/dom.js";
import { switchTheme } from "./lib/theme.js";
import { showHealth } from "./parts/health.js";
import { icon } from "./parts/icons.js";
import { signIn } from "./parts/sign-in.js";
import { compareView } from "./views/compare/index.js";
import { dataView } from "./views/data/index.js";
import { forecastView } from "./views/forecast/index.js";
import { incidentView } from "./views/incident/index.js";
import { incidentsView } from "./views/incidents.js";
import { missingView } from "./views/missing.js";
import { nowView } from "./views/now/index.js";
import { plansView } from "./views/plans/index.js";
import { impactView } from "./views/report/impact.js";
import { reportView } from "./views/report/ridership.js";

const REFRESH_MILLISECONDS = 10_000;

// `create()` returns `{ node, update(address, { quiet }) }`. Those that `refresh` follow the feed.
const VIEWS = new Map([
  ["now", { title: "Now", symbol: "pulse", create: nowView, refresh: true }],
  ["incidents", { title: "Incidents", symbol: "bell", create: incidentsView, refresh: true }],
  ["incident", { title: "Incident", within: "incidents", create: incidentView, refresh: true }],
  ["compare", { title: "Compare", symbol: "compare", create: compareView }],
  ["forecast", { title: "Forecast", symbol: "trend", create: forecastView, refresh: true }],
  ["report", { title: "Reports", symbol: "page", create: reportView }],
  ["impact", { title: "Impact", within: "report", create: impactView }],
  ["plans", { title: "Plans", symbol: "calendar", create: plansView, refresh: true }],
  ["data", { title: "Data", symbol: "layers", create: dataView }],
]);
const MISSING = { title: "Not found", create: missingView };

const main = document.getElementById("view");
let current = null; // Null while the token is being asked for.
let updating = 0;

function show() {
  const address = here();
  if (address.view === "incident" && !address.part) return location.replace(addressOf("incidents"));
  const kind = VIEWS.get(address.view) ?? MISSING;
  if (current?.kind !== kind) {
    const isFirst = current === null;
    forgetShared();
    current = { kind, view: kind.create() };
    document.title = `${kind.title} · Tapshift`;
    drawMasthead(kind.within ?? address.view);
    main.replaceChildren(current.view.node);
    if (!isFirst) main.focus({ preventScroll: true });
  }
  const subject = `${address.part} ${address.choices.stop}`;
  const tabsAreInSight = main.querySelector(".tabs")?.getBoundingClientRect().top > 0;
  if (subject !== current.subject && !tabsAreInSight) scrollTo(0, 0);
  current.subject = subject;
  update({ quiet: false });
}

async function update(manner) {
  updating += 1;
  await current.view.update(here(), manner).finally(() => (updating -= 1));
}

function refresh() {
  if (!document.hidden) showHealth();
  if (current?.kind.refresh && !document.hidden && !updating) update({ quiet: true });
}

function askForToken() {
  if (current === null) return;
  const wasRefused = token.get() !== null;
  token.forget();
  current = null;
  drawMasthead();
  main.replaceChildren(signIn(wasRefused, show));
  main.querySelector("input").focus();
}

function signOut() {
  token.forget();
  location.reload();
}

function drawMasthead(section) {
  const link = ([name, { title, symbol }]) =>
    symbol &&
    element(
      "a",
      { href: addressOf(name), "aria-current": name === section && "page" },
      icon(symbol),
      title,
    );
  const themeLabel = "Switch between light and dark";
  fill(document.getElementById("sections"), current && [...VIEWS].map(link));
  fill(
    document.getElementById("tools"),
    token.get() && element("button.button.quiet", { onclick: signOut }, "Sign out"),
    element(
      "button.button.quiet",
      { onclick: switchTheme, title: themeLabel, "aria-label": themeLabel },
      icon("moon"),
    ),
  );
}

addEventListener("hashchange", () => current && show());
addEventListener("needstoken", askForToken);
document.addEventListener("visibilitychange", refresh);
document.getElementById("skip").addEventListener("click", () => main.focus());
setInterval(refresh, REFRESH_MILLISECONDS);
showHealth();
show();
