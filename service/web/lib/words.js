// Numbers and phrases, as people read them.

const LOCALE = "en-GB";
const ABSENT = "–";
const whole = new Intl.NumberFormat(LOCALE, { maximumFractionDigits: 0 });
const rough = new Intl.NumberFormat(LOCALE, { maximumSignificantDigits: 3 });
const tenths = new Intl.NumberFormat(LOCALE, { maximumFractionDigits: 1 });

const orAbsent = (spell) => (value) =>
  Number.isFinite(value) ? spell(value).replace("-", "−") : ABSENT;

/** Riders: whole, but for the fractions that quiet stops average. */
export const count = orAbsent((value) => (Math.abs(value) < 10 ? tenths : whole).format(value));
export const decimal = orAbsent((value) => (Math.abs(value) < 100 ? rough : whole).format(value));
export const percent = orAbsent((share) => `${count(share * 100)}%`);
export const signedPercent = orAbsent((share) => {
  const size = percent(Math.abs(share));
  return size === "0%" ? size : `${share > 0 ? "+" : "-"}${size}`;
});
export const pValue = orAbsent((p) => (p < 0.001 ? "< 0.001" : p.toFixed(3)));

export const plural = (noun) => (noun.endsWith("ry") ? `${noun.slice(0, -1)}ies` : `${noun}s`);
export const listed = (names) => new Intl.ListFormat(LOCALE).format(names);
export const counted = (number, noun) => `${count(number)} ${number === 1 ? noun : plural(noun)}`;
/** A kind of place may be a column's name, such as `income_band`. */
export const kindName = (kind) => kind.replaceAll("_", " ");
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const sentence = (text) => capitalised(text) + (/[.?]$/.test(text) ? "" : ".");

/** At most `most` lines of at most `length` letters, broken between words where there are any. */
export function wrapped(text, length, most) {
  const lines = text.match(new RegExp(`.{1,${length}}(?:$|(?= )|(?<=[-/]))|[^ ]+`, "gu")) ?? [];
  const kept = [...lines.slice(0, most - 1), lines.slice(most - 1).join("")];
  return kept.map((line) => shortened(line.trim(), length)).filter(Boolean);
}

export function shortened(text, length) {
  const letters = [...text];
  return letters.length > length
    ? `${letters
        .slice(0, length - 1)
        .join("")
        .trimEnd()}…`
    : text;
}
