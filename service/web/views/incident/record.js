// What has happened to an incident, and who was told.

import { element } from "../../lib/dom.js";
import { pluck, ranked } from "../../lib/lists.js";
import { moment } from "../../lib/times.js";
import { capitalised, counted } from "../../lib/words.js";
import { card, columns } from "../../parts/card.js";
import { isBack } from "../../parts/incidents.js";
import { badge } from "../../parts/marks.js";
import { state } from "../../parts/states.js";
import { table } from "../../parts/table.js";

const DELIVERY_STATES = {
  delivered: ["Delivered", "good", "check"],
  pending: ["Waiting", "warn", "clock"],
  held: ["Held", "", "clock"],
  dropped: ["Not sent", "bad", "octagon"],
};
const DELIVERY_COLUMNS = [
  { title: "To", field: "target" },
  { title: "Message", field: "change", cell: (row) => capitalised(row.change) },
  { title: "Queued", field: "queued_at", cell: (row) => moment(row.queued_at), detail: true },
  { title: "State", field: "state", cell: outcome },
];
const FOUND_AFTERWARDS = {
  title: "Found afterwards",
  symbol: "clock",
  text: "This incident was found in loaded history, so nobody was notified.",
};
const NOBODY_TOLD = {
  title: "Nobody was notified",
  symbol: "bell",
  text: "Messages go out for incidents under way, once `--webhook`, `--alertmanager` or `--notify` is set.",
};

export function recordCards() {
  const [row, history, deliveries, messages] = [columns(), card(), card(), table()];
  return {
    show(incident) {
      if (incident.found_afterwards) return element(".card", state(FOUND_AFTERWARDS));
      return row.show(
        history.show({ title: "History" }, element("ol.timeline", events(incident).map(event))),
        deliveries.show(
          {
            title: "Deliveries",
            about: "Messages about this incident to other systems and people.",
          },
          incident.deliveries.length
            ? messages.show(DELIVERY_COLUMNS, incident.deliveries)
            : state(NOBODY_TOLD),
        ),
      );
    },
  };
}

/** What was recorded, and the return of each stop that did not wait for the end. */
function events({ history, stops, accepted, resolved_at }) {
  const recorded = history.map((row) =>
    accepted && row.change === "resolved" ? { ...row, change: "accepted" } : row,
  );
  const returns = Map.groupBy(
    resolved_at && !accepted ? [] : stops.filter(isBack),
    (stop) => stop.back_at,
  );
  const returned = [...returns].map(([time, back]) => ({
    time,
    change: "back to normal",
    summary: pluck(back, "name").join(", "),
  }));
  return ranked([...recorded, ...returned], ({ time }) => -Date.parse(time));
}

function event({ time, change, summary, by }) {
  const title = element(
    "p",
    element("strong", capitalised(change)),
    element("span.soft", ` · ${moment(time)}${by ? ` · ${by}` : ""}`),
  );
  return element("li", title, change !== "acknowledged" && element("p.soft.small", summary));
}

function outcome({ state: name, error, attempts }) {
  const cause = error && name !== "delivered" && `${counted(attempts, "attempt")}: ${error}`;
  return [badge(...DELIVERY_STATES[name]), cause && element("p.soft.small", cause)];
}
