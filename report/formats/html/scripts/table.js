// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of functions, and the cells that other tables share with it. */
/* global element, swatch, formatCount, formatPercent, formatFunction */
/* exported FunctionTable, shareCell, functionCell */

const ROWS_AT_ONCE = 50;

function shareCell(part, whole) {
  const text = formatPercent(part, whole);
  return element("td", { className: "share", style: `--share: ${text}` }, text);
}

/* A root, such as a process, is no function, and cannot be selected. */
function functionCell(fn, text, colour, select) {
  const name = fn.kind === "root" ? element("span", { className: "name" }, text) :
    element("button", { type: "button", className: "name", onclick: () => select(fn) }, text);
  const marks = fn.inlined ? [element("span", { className: "tag" }, "inlined")] : [];
  return element("td", { title: formatFunction(fn) }, element("div", { className: "function" }, swatch(colour), name, ...marks));
}

class FunctionTable {
  /*
   * A column has a `key`, a `title`, a `className`, and functions that give a row's `cell` and the `value` to
   * sort it by. `sort` is asked for an order: a key, or a key after "-" for the reverse of its usual order.
   */
  constructor(table, more, columns, sort) {
    Object.assign(this, { body: table.tBodies[0], more, columns });
    this.headings = columns.map(({ key, title, className = "" }) => {
      const button = element("button", { type: "button", onclick: () => sort(this.order === key ? `-${key}` : key) }, title);
      button.dataset.key = key;
      return element("th", { className }, button);
    });
    table.tHead.append(element("tr", {}, ...this.headings));
    more.addEventListener("click", () => this.showMore());
  }

  show(rows, order) {
    const column = this.columns.find(({ key }) => order === key || order === `-${key}`) || this.columns.find(({ isUsual }) => isUsual);
    const reversed = order === `-${column.key}`, sign = Boolean(column.isText) === reversed ? -1 : 1;
    const compare = (a, b) => (a > b) - (a < b);
    this.order = `${reversed ? "-" : ""}${column.key}`;
    this.rows = rows.slice().sort((a, b) => sign * compare(column.value(a), column.value(b)));
    this.headings.forEach((heading, i) => {
      if (this.columns[i] === column) heading.setAttribute("aria-sort", sign < 0 ? "descending" : "ascending");
      else heading.removeAttribute("aria-sort");
    });
    this.body.replaceChildren();
    this.addRows(ROWS_AT_ONCE);
  }

  addRows(count) {
    const shown = this.body.rows.length;
    for (const row of this.rows.slice(shown, shown + count))
      this.body.append(element("tr", { className: row.className || "" }, ...this.columns.map(({ cell }) => cell(row))));
    this.more.hidden = this.rows.length <= shown + count;
    this.more.textContent = `Show more of ${formatCount(this.rows.length)}`;
  }

  /* The focus goes to the first new row, because the button may be gone, and is far below in any case. */
  showMore() {
    const shown = this.body.rows.length;
    this.addRows(shown * 3);
    this.body.rows[shown].querySelector("button").focus();
  }
}
