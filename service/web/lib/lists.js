// Small sums over rows.

export const pluck = (rows, field) => rows.map((row) => row[field]);
export const pick = (rows, ...fields) =>
  rows.map((row) => Object.fromEntries(fields.map((field) => [field, row[field]])));
export const sum = (values) => values.reduce((total, value) => total + (value ?? 0), 0);
export const largest = (values) => values.reduce((most, value) => Math.max(most, value), -Infinity);
export const smallest = (values) =>
  values.reduce((least, value) => Math.min(least, value), Infinity);
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
export const distinct = (values) => [...new Set(values)];
export const indexBy = (rows, field) => new Map(rows.map((row) => [row[field], row]));

/** The rows with the highest `score` first. */
export const ranked = (rows, score) => rows.toSorted((a, b) => score(b) - score(a));

/** 0.25 for a quarter more than `reference`; null if there is nothing to compare with. */
export const relativeChange = (value, reference) => (reference > 0 ? value / reference - 1 : null);
