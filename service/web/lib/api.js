// The service's HTTP API. Addresses are relative, so that a proxy may serve the page under a path.

import { queryOf } from "./address.js";
import { inPageWords } from "./refusals.js";
import { setClock } from "./times.js";

const TOKEN_KEY = "tapshift-token";
// Longer than the slowest question. Without an end, a dead connection would stop every refresh.
const LONGEST_WAIT_MILLISECONDS = 120_000;

export const UNREACHABLE = 0;
export const BAD_CHOICE = 400;
export const NEEDS_TOKEN = 401;
export const NOT_FOUND = 404;
export const NOT_ENOUGH_DATA = 409;
export const PAST_A_LIMIT = 413;

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem(TOKEN_KEY),
  set: (value) => sessionStorage.setItem(TOKEN_KEY, value),
  forget: () => sessionStorage.removeItem(TOKEN_KEY),
};

let role = null; // What the token may do, as the service last said.
export const mayChange = () => role !== "read";

const notes = new WeakMap();
/** The remarks that came with an answer. */
export const notesOn = (answer) => notes.get(answer);

export async function get(operation, options) {
  const response = await send("GET", operation, options);
  const answer = await response.json();
  notes.set(answer, JSON.parse(response.headers.get("Tapshift-Notes") ?? "[]"));
  return answer;
}

export const post = async (operation, options) => (await send("POST", operation, options)).json();

const recent = new Map();
const KEPT_MILLISECONDS = 60_000;

function getKept(operation, options, keptMilliseconds, revision = "") {
  const key = `${operation}?${queryOf(options)} ${revision}`;
  if (!recent.has(key)) {
    const answer = get(operation, options);
    const forget = () => recent.get(key) === answer && recent.delete(key);
    answer.then(() => setTimeout(forget, keptMilliseconds), forget);
    recent.set(key, answer);
  }
  return recent.get(key);
}

/** Like `get`, for answers that several cards share or that seldom change. */
export const getShared = (operation, options = {}) =>
  getKept(operation, options, KEPT_MILLISECONDS);

/** For answers that take the service seconds to work out. A new `revision` asks again. */
export const getComputed = (operation, options, revision) =>
  getKept(operation, options, 15 * KEPT_MILLISECONDS, revision);

export const forgetShared = () => recent.clear();

async function send(method, operation, options = {}) {
  const given = token.get();
  const headers = given ? { Authorization: `Bearer ${asBytes(given)}` } : {};
  const signal = AbortSignal.timeout(LONGEST_WAIT_MILLISECONDS);
  const response = await fetch(`v1/${operation}?${queryOf(options)}`, {
    method,
    headers,
    signal,
  }).catch(() => {
    throw new Refusal(
      UNREACHABLE,
      "Tapshift is not answering. It may be restarting, or the connection is down.",
    );
  });
  setClock(response.headers.get("Date"));
  const granted = response.headers.get("Tapshift-Role");
  if (response.ok) {
    role = granted;
    return response;
  }
  // A late refusal says nothing about a token that has been entered since.
  if ((response.status === NEEDS_TOKEN || granted === "ingest") && given === token.get())
    dispatchEvent(new Event("needstoken"));
  const { error } = await response.json().catch(() => ({}));
  throw new Refusal(
    response.status,
    inPageWords(error ?? `the service answered with status ${response.status}`, options),
  );
}

/** A plain link could not carry the token. */
export const getFile = async (operation, options) => (await send("GET", operation, options)).blob();

// A header holds bytes, and the service compares the token's UTF-8.
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));
