// SPDX-License-Identifier: GPL-2.0-or-later
/* The page of one profile. */
/* global KINDS, Page, Samples, SelectionPanel, Timeline, topDown, bottomUp, byId, element, legend, shareCell,
   formatCount, formatMoment, formatPercent, formatWeight */
/* exported ProfilePage */

const UNKNOWN = "[unknown]";

class ProfilePage extends Page {
  constructor(data) {
    super(data);
    this.samples = new Samples(data);
    this.timeline = new Timeline(this.samples, byId("timeline"), this);
    this.selection = new SelectionPanel(data, (fn) => this.select(fn));
    const kinds = new Set(this.tree.functions.map((fn) => fn.kind));
    byId("legend").append(...legend(KINDS.filter((kind) => kind !== "root" && kinds.has(kind))));
    byId("inlining").hidden = !this.tree.functions.some((fn) => fn.inlined);
    byId("deselect").onclick = () => this.change({ function: null, nth: null, calls: null, zoom: null });
    for (const [key, { values }] of Object.entries(this.samples.facets)) {
      byId(key).parentElement.hidden = values.length < 2;
      byId(key).onchange = () => this.filterBy(key, byId(key).value);
    }
    const hasCpus = this.samples.facets.cpu.values.some((cpu) => cpu !== UNKNOWN);
    for (const button of byId("lanes").children)
      button.hidden = button.value === "cpu" ? !hasCpus : button.value === "domain" && hasCpus && byId("domain").parentElement.hidden;
  }

  columns() {
    const share = (key, title, isUsual) =>
      ({ key, title, isUsual, className: "share", value: (row) => row[key], cell: (row) => shareCell(row[key], this.sums.weight) });
    return [
      share("self", "Self", true), share("total", "Total"),
      { key: "samples", title: "Samples", className: "number extra", value: (row) => row.samples,
        cell: (row) => element("td", { className: "number extra" }, formatCount(row.samples)) },
      ...this.nameColumns((row) => row.fn.kind),
    ];
  }

  paint({ fn }) {
    /* Neighbours of one kind differ a little, and always in the same way. */
    return { fill: fn.kind, ink: "ink", strength: 1 - (Math.imul(fn.id, 2654435761) >>> 29) * 0.025 };
  }

  describe({ weight }) {
    return [`${formatPercent(weight, this.sums.weight)}, ${formatWeight(weight, this.sums.event)}`];
  }

  /* A thread is of one process, and a process of one domain. */
  filterBy(key, value) {
    this.change({ ...{ domain: { process: null, thread: null }, process: { thread: null } }[key], [key]: value });
  }

  chooseLane({ key, value }) {
    this.filterBy(key, this.view[key] === value ? null : value);
  }

  chooseWindow(window) {
    this.change({ time: window && window.map((bucket) => `${this.samples.startOf(bucket) / 1e9}s`).join("..") });
  }

  /* The buckets that the view's time range touches, or null. */
  get window() {
    const [from, to] = (this.view.time || "").split("..").map((time) => Math.round(parseFloat(time) * 1e9));
    return from < to ? [this.samples.bucketAt(from), this.samples.bucketAt(to - 1) + 1] : null;
  }

  /* Returns the filter. A value that its menu does not offer is ignored. */
  updateMenus(event) {
    const filter = { event: this.data.events.indexOf(event) };
    for (const key of Object.keys(this.samples.facets)) {
      const { domain, process } = key === "process" || key === "thread" ? filter : {};
      const values = this.cached(key, [domain, process], () => {
        const offered = this.samples.valuesOf(key, { domain, process });
        this.fillMenu(key, [["all", ""], ...offered.map((value) => [value, value])]);
        return offered;
      });
      filter[key] = values.includes(this.view[key]) ? this.view[key] : undefined;
      byId(key).value = filter[key] || "";
    }
    return filter;
  }

  updateLanes(filter, event, key) {
    const { lanes, colours } = this.samples.lanes(filter, key);
    const nameOf = ({ value, others }) =>
      others ? `${formatCount(others)} others` : key !== "cpu" ? value : value === UNKNOWN ? "No CPU" : `CPU ${value}`;
    this.counters = this.events.length > 1 ? this.samples.counters(filter) : [];
    this.timeline.setLanes(lanes.map((lane) => ({ ...lane, key, event, name: nameOf(lane) })), this.counters
      .map((cells, id) => ({ name: this.data.events[id].name, event: this.data.events[id], parts: [["accent", cells]] }))
      .filter((lane) => lane.event.shown));
    byId("tones").replaceChildren(...legend(colours));
  }

  updateSums(filter, window) {
    const sums = this.sums = this.samples.sum(filter, window);
    byId("window").textContent = window ? window.map((bucket) => formatMoment(this.samples.startOf(bucket))).join(" to ") : "";
    byId("summary").textContent = `${formatCount(sums.samples)} samples${sums.weight ? ` · ${formatWeight(sums.weight, sums.event)}` : ""}`;
    return sums.rows.filter((row) => row.total && row.fn.kind !== "root").sort((a, b) => b.total - a.total);
  }

  update(event, selected) {
    const { view, window } = this;
    const filter = this.updateMenus(event), filterKey = JSON.stringify(filter);
    const lanes = this.setSwitch("lanes", view.lanes || (event.hasWaits ? "thread" : undefined));
    this.cached("lanes", [filterKey, lanes], () => this.updateLanes(filter, event, lanes));
    const rows = this.cached("sums", [filterKey, String(window)], () => this.updateSums(filter, window));
    this.cached("selection", [this.sums, selected], () => this.selection.show(this.sums, selected));
    this.timeline.window = window;
    this.cached("timeline", [this.timeline.rows, view.time, document.documentElement.dataset.theme], () => this.timeline.draw());
    byId("direction").hidden = Boolean(selected);
    byId("calls").hidden = !selected;
    const build = ["up", "callers"].includes(this.setSwitch(selected ? "calls" : "direction")) ? bottomUp : topDown;
    const root = this.cached("root", [this.sums, selected, build], () => build(this.tree, this.sums, selected));
    return { root, rows, total: this.sums.total };
  }

  draw() {
    this.timeline.draw();
    super.draw();
  }
}
