// A table that sorts by any column and shows its rows a page at a time.

import { element, fill } from "../lib/dom.js";
import { count } from "../lib/words.js";

const MORE_ROWS = 50;
const alphabet = new Intl.Collator(undefined, { numeric: true });

/**
 * Make it once; `show(columns, rows)` keeps the reader's sorting and paging.
 * A column is `{ title, field, cell?, number?, detail? }`. A phone leaves out the `detail` ones.
 */
export function table(firstRows = 10) {
  const [grid, footer] = [element("table"), element(".more")];
  const scroller = element(".scroller", grid);
  const node = element(".card-body");
  let [columns, rows, limit, sorting] = [[], [], firstRows, null];

  function draw() {
    const line = (row) =>
      element(
        "tr",
        columns.map((column) => cell(column, row)),
      );
    const lines = sorted(rows, sorting).slice(0, limit).map(line);
    fill(grid, element("thead", element("tr", columns.map(header))), element("tbody", lines));
    const more = `Show more (${count(rows.length - limit)} left)`;
    fill(footer, element("button.button.quiet", { name: "more", onclick: showMore }, more));
    fill(node, scroller, rows.length > limit && footer);
  }

  function showMore() {
    limit += MORE_ROWS;
    draw();
  }

  function header(column) {
    const sign = sorting?.field === column.field ? sorting.sign : 0;
    const onclick = () => {
      sorting = { field: column.field, sign: -sign || (column.number ? -1 : 1) };
      draw();
    };
    const order = sign !== 0 && (sign > 0 ? "ascending" : "descending");
    const button = element("button", { onclick }, column.title);
    return element(`th${classesOf(column)}`, { scope: "col", "aria-sort": order }, button);
  }

  return {
    show(newColumns, newRows) {
      [columns, rows] = [newColumns.filter(Boolean), newRows];
      draw();
      return node;
    },
  };
}

/** A column of numbers, written by `spell(value, row)`. */
export const numbers = (title, field, spell = count, more = {}) => ({
  title,
  field,
  number: true,
  cell: (row) => spell(row[field], row),
  ...more,
});

const classesOf = (column) => (column.number ? ".number" : "") + (column.detail ? ".detail" : "");
const cell = (column, row) =>
  element(`td${classesOf(column)}`, column.cell ? column.cell(row) : row[column.field]);

function sorted(rows, sorting) {
  if (!sorting) return rows;
  const { field, sign } = sorting;
  return rows.toSorted(({ [field]: a = null }, { [field]: b = null }) => {
    if (a === null || b === null) return (a === null) - (b === null);
    return sign * (typeof a === "string" ? alphabet.compare(a, b) : a - b);
  });
}
