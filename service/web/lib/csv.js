// Saving the rows that a card shows, in the service's own dialect of CSV.

const KEPT_MILLISECONDS = 60_000;
const FORMULA = /^\s*[=+\-@]/;
const NUMBER = /^[+-]?[\d.]*$/;

export function saveCsv(name, rows) {
  const fields = Object.keys(rows[0] ?? {});
  const lines = [fields, ...rows.map((row) => fields.map((field) => row[field]))];
  const text = lines.map((line) => `${line.map(cell).join(",")}\n`).join("");
  saveFile(`tapshift-${name}.csv`, new Blob([text], { type: "text/csv" }));
}

export function saveFile(name, blob) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(blob);
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), KEPT_MILLISECONDS);
}

/** An apostrophe keeps a spreadsheet from running text as a formula. */
function cell(value) {
  let text = Array.isArray(value) ? value.join("|") : String(value ?? "");
  if (typeof value !== "number" && FORMULA.test(text) && !NUMBER.test(text)) text = `'${text}`;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
