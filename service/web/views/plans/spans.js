// A plan's time: whole service days, or from one moment to another.

import { addDays, clock, date, moment, twoDigits } from "../../lib/times.js";

/** Its first and last service day, if it is made of whole ones. */
export function wholeDays({ start, end }, dayStartsAt) {
  const isEdge = (time) => clock(time) === `${twoDigits(dayStartsAt)}:00`;
  return isEdge(start) && isEdge(end) ? [start.slice(0, 10), addDays(end, -1)] : null;
}

export function spanInWords(plan, dayStartsAt) {
  const days = wholeDays(plan, dayStartsAt);
  if (days) return [...new Set(days)].map(date).join(" to ");
  const sameDate = date(plan.start) === date(plan.end);
  return `${moment(plan.start)} to ${(sameDate ? clock : moment)(plan.end)}`;
}
