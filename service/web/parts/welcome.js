// What every view shows until the first counts arrive.

import { element } from "../lib/dom.js";
import { state } from "./states.js";

export const welcome = () =>
  element(
    ".card",
    state({
      title: "Waiting for the first validations",
      symbol: "pulse",
      text:
        "Load past ridership with `tapshift load FILE --db DB`, or send live taps through Kafka " +
        "or `POST /v1/validations`. To look around a simulated city first, run `tapshift demo`.",
    }),
  );
