// Times arrive in the network's zone. They are shown as written, whatever the browser's zone is.

import { counted } from "./words.js";

const DAY_MILLISECONDS = 86_400_000;
export const DAY_MINUTES = 1440;
export const MONTH_MINUTES = 30 * DAY_MINUTES;

const midnight = (time) => new Date(`${time.slice(0, 10)}T00:00Z`);

function dateStyle(parts) {
  const style = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", day: "numeric", ...parts });
  return (time) => style.format(midnight(time)).replace(",", "");
}

export const longDay = dateStyle({ weekday: "long", month: "long", year: "numeric" });
export const shortDay = dateStyle({ weekday: "short", month: "short" });
export const date = dateStyle({ month: "short", year: "numeric" });
export const monthName = dateStyle({ day: undefined, month: "long" });
export const monthAndYear = dateStyle({ day: undefined, month: "long", year: "numeric" });
export const twoDigits = (hour) => String(hour).padStart(2, "0");
export const clock = (time) => time.slice(11, 16);
export const moment = (time) => `${date(time)}, ${clock(time)}`;

/** A time without its offset, for a chart's axis. */
export const wallTime = (time) => time.slice(0, 19);

export const addDays = (day, days) =>
  new Date(midnight(day).getTime() + days * DAY_MILLISECONDS).toISOString().slice(0, 10);
/** From 0 on Monday to 6 on Sunday. */
export const weekday = (day) => (midnight(day).getUTCDay() + 6) % 7;
export const daysBetween = (first, last) => (midnight(last) - midnight(first)) / DAY_MILLISECONDS;
export function daysInMonth(day) {
  const first = `${day.slice(0, 7)}-01`;
  return daysBetween(first, `${addDays(first, 31).slice(0, 7)}-01`);
}
export const secondsBetween = (start, end) => (new Date(end) - new Date(start)) / 1000;

export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 60) return `${Math.max(Math.round(seconds), 0)} s`;
  if (minutes < 60) return `${minutes} min`;
  if (minutes >= 2 * DAY_MINUTES) return counted(Math.round(minutes / DAY_MINUTES), "day");
  return `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
}

let clockError = 0;

/** Ages are counted by the service's clock, since the browser's may be wrong. */
export function setClock(httpDate) {
  clockError = Date.now() - Date.parse(httpDate) || 0;
}

export const secondsSince = (time) => secondsBetween(time, Date.now() - clockError);
export const ago = (time) => `${duration(secondsSince(time))} ago`;

/** The name of a zone of fixed offset has its sign the wrong way round, so give the offset. */
export const zoneName = (zone, time) =>
  zone.startsWith("Etc/") ? `UTC${time.slice(19).replace("-", "−")}` : zone;

/** "hour", as in "entries per hour". */
export const intervalName = (minutes) =>
  ({ 60: "hour", [DAY_MINUTES]: "day" })[minutes] ?? counted(minutes, "minute");
