// SPDX-License-Identifier: GPL-2.0-or-later
/* The page of `ovprof diff`. Every interval and verdict comes from ovprof, and none is worked out here. */
/* global Page, topDown, byId, element, legend, weightUnder, formatPercent, formatWeight */
/* exported ComparisonPage */

const readChange = ([id, old, now, low, high, verdict, fails, domain]) => ({ id, old, new: now, low, high, verdict, fails, domain });
const formatGrowth = (amount, { old }) => `${amount < 0 ? "" : "+"}${Math.max(100 * amount / old, -100).toFixed(1)}%`;
const formatChange = (change) => change.old ? formatGrowth(change.new - change.old, change) : change.new ? "new" : "";
const formatInterval = (change) => change.old ? `${formatGrowth(change.low, change)} to ${formatGrowth(change.high, change)}` : "";

class ComparisonPage extends Page {
  constructor(data) {
    super(data);
    byId("legend").append(...legend(["more", "less", "noise"]));
    byId("noise").textContent = data.knowsSpread ? "Grey is within the spread between runs." :
      "Grey is within sampling noise. To allow for the spread between runs too, record with --repeat.";
  }

  columns() {
    const column = (key, title, className, value, text) =>
      ({ key, title, className, value, cell: (row) => element("td", { className }, text(row)) });
    const side = (key, title) => column(key, title, "number extra", (row) => row[key], (row) => formatWeight(row[key], this.event));
    return [
      side("old", "Old"), side("new", "New"),
      { ...column("change", "Change", "number change", (row) => -row.rank, formatChange), isUsual: true },
      column("interval", "95% interval", "interval", (row) => row.low, formatInterval),
      ...this.nameColumns((row) => row.verdict),
    ];
  }

  /* The larger the part of a frame that changed, the stronger its colour. */
  paint({ nodes }) {
    const { verdict = "noise", old, new: now } = this.paths.get(nodes[0]) || {};
    const strength = verdict === "noise" ? 1 : Math.min(0.3 + 1.4 * Math.abs(now - old) / Math.max(now, old), 1);
    return { fill: verdict, ink: "text", strength };
  }

  describe({ nodes }) {
    const change = this.paths.get(nodes[0]);
    if (!change) return [];
    return [
      `${formatWeight(change.old, this.event)} → ${formatWeight(change.new, this.event)}`,
      change.old ? `${formatChange(change)} (${formatInterval(change)})` : "new",
      ...change.verdict === "noise" ? ["within noise"] : [],
    ];
  }

  /* The first row is the total, which is also the root of the graph. */
  readEvent(event) {
    const [total, ...rows] = event.rows.map(readChange);
    this.event = event;
    this.paths = new Map([total, ...event.paths.map(readChange)].map((change) => [change.id, change]));
    byId("summary").textContent = event.unit === "%" ? "Shares of each side's total" : this.describe({ nodes: [0] }).join(" · ");
    byId("summary").className = total.fails ? "fails" : "";
    return rows.map((change, rank) =>
      ({ ...change, rank, fn: this.tree.functions[change.id], className: `${change.verdict}${change.fails ? " fails" : ""}` }));
  }

  /* Only whole call paths have verdicts, so a selected function is marked where it stands. */
  mark(fn, total, side) {
    const ids = new Set(this.tree.functions.filter(({ name }) => fn && name === fn.name).map(({ id }) => id));
    const weight = weightUnder(this.tree, total, ids);
    byId("marked").textContent = !fn ? "" : weight ? `${fn.brief}: its frames have ${formatPercent(weight, total[0])} of the ${side} side` :
      `${fn.brief} is absent from the ${side} side, or too small to be drawn`;
    return weight ? ids : null;
  }

  update(event, selected) {
    const rows = this.cached("event", [event], () => this.readEvent(event));
    const side = this.setSwitch("side");
    const graph = this.cached("graph", [event, side], () => {
      const total = new Float64Array(this.tree.end.length);
      for (const [node, change] of this.paths) total[node] = change[side];
      return { total, root: topDown(this.tree, { total }) };
    });
    return { ...graph, rows, marked: this.mark(selected, graph.total, side) };
  }
}
