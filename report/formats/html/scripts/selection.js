// SPDX-License-Identifier: GPL-2.0-or-later
/* The selected function's callers, callees and source lines. The numbers are those of `ovprof report -g`. */
/* global byId, element, swatch, sumOnce, shareCell, functionCell, formatFunction, formatPercent, formatWeight */
/* exported SelectionPanel */

const MOST_LISTED = 200;

class SelectionPanel {
  /* `select` gets the caller or callee that is clicked. */
  constructor({ tree, files, lines }, select) {
    Object.assign(this, { tree, files, lines, select });
  }

  /* Fills a table with a row for each id that has weight, the heaviest first. */
  list(id, weights, cellsOf) {
    const ids = [...weights.keys()].filter((key) => weights[key]).sort((a, b) => weights[b] - weights[a]);
    const remark = (text) => element("tr", {}, element("td", { className: "remark", colSpan: 9 }, text));
    const rows = ids.slice(0, MOST_LISTED).map((key) => element("tr", {}, ...cellsOf(key)));
    if (ids.length > MOST_LISTED) rows.push(remark(`and ${ids.length - MOST_LISTED} more`));
    byId(id).replaceChildren(...rows.length ? rows : [remark("None")]);
    byId(id).closest(".list").scrollTop = 0;
    return ids;
  }

  listCalls(id, { total, weight }, keyOf) {
    const { functions } = this.tree;
    const weights = sumOnce(this.tree, total, functions.length, keyOf);
    this.list(id, weights, (key) =>
      [shareCell(weights[key], weight), functionCell(functions[key], functions[key].brief, functions[key].kind, this.select)]);
  }

  lineCell(id) {
    const [file, number, text] = this.lines[id];
    if (!number) return element("td", { className: "remark" }, "No line information");
    const { path, isNewer } = this.files[file];
    const parts = [element("span", { className: "place" }, `${path.replace(/.*[/\\]/, "")}:${number}`)];
    if (text && isNewer) parts.push(element("span", { className: "tag", title: "The file is newer than the recording" }, "newer"));
    if (text) parts.push(element("code", { className: "name" }, text));
    return element("td", { title: `${path}:${number}\n${text || ""}`.trim() }, element("div", { className: "function" }, ...parts));
  }

  /* A line's total includes what it calls. */
  listLines({ self, total, weight }, fn) {
    const { functionOf, lineOf } = this.tree;
    const keyOf = (node) => functionOf[node] === fn.id ? lineOf[node] : -1;
    const totals = sumOnce(this.tree, total, this.lines.length, keyOf), selves = new Float64Array(totals.length);
    self.forEach((own, node) => own && keyOf(node) >= 0 && (selves[lineOf[node]] += own));
    const ids = this.list("lines", totals, (id) => [shareCell(totals[id], weight), shareCell(selves[id], weight), this.lineCell(id)]);
    byId("lines").closest(".list").hidden = !ids.some((id) => this.lines[id][1]);
  }

  show(sums, fn) {
    byId("selection").hidden = !fn;
    if (!fn) return;
    const { parent, functionOf } = this.tree;
    const { self, total } = sums.rows[fn.id];
    byId("selected").replaceChildren(swatch(fn.kind), formatFunction({ ...fn, name: fn.brief }));
    byId("selected").title = formatFunction(fn);
    byId("selected-share").textContent =
      `${formatPercent(total, sums.weight)} total, ${formatWeight(total, sums.event)} · ${formatPercent(self, sums.weight)} self`;
    this.listCalls("callers", sums, (node) => functionOf[node] === fn.id ? functionOf[parent[node]] : -1);
    this.listCalls("callees", sums, (node) => functionOf[parent[node]] === fn.id ? functionOf[node] : -1);
    this.listLines(sums, fn);
  }
}
