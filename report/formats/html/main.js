// SPDX-License-Identifier: GPL-2.0-or-later
/* Ties the filters to the three views. */
/* global KINDS, ROOT_KIND, Flame, FunctionTable, Timeline, loadProfile, summarize, element, dot,
   formatCount, formatTime, formatPercent, formatWeight */

const byId = (id) => document.getElementById(id);
const FILTERS = ["cpu", "domain", "process", "exit", "state"];

class Page {
  constructor(profile) {
    this.profile = profile;
    this.filter = { event: Math.max(profile.events.findIndex((event) => event.shown), 0), window: null };
    this.flame = new Flame(profile, byId("flame"), byId("detail"));
    this.timeline = new Timeline(profile, byId("timeline"), (window) => this.change({ window }));
    this.table = new FunctionTable(byId("rows"), byId("more"), (fn) => this.pick(fn));
    this.describe();
    this.addMenus();
    this.listen();
    this.setTheme(matchMedia("(prefers-color-scheme: dark)").matches);
    this.change({});
  }

  describe() {
    const { file, target, taken, host, duration, losses, state, filter, functions } = this.profile;
    document.title = `${file} · ovprof`;
    byId("target").textContent = target || file;
    byId("about").textContent = [file, `${taken}${host ? ` on ${host}` : ""}`, formatTime(duration), losses, state, filter]
      .filter(Boolean).join("  ·  ");
    const kinds = [...new Set(functions.map((fn) => fn.kind))].filter((kind) => kind !== ROOT_KIND).sort();
    byId("legend").append(...kinds.map((kind) => element("li", {}, dot(kind), KINDS[kind])));
  }

  addMenu(key, choices) {
    const menu = byId(key);
    for (const [label] of choices) menu.append(element("option", {}, label));
    menu.addEventListener("change", () => this.change({ [key]: choices[menu.selectedIndex][1] }));
  }

  addMenus() {
    this.addMenu("event", this.profile.events.flatMap((event, id) => event.shown ? [[event.name, id]] : []));
    for (const key of FILTERS) {
      const values = [...new Set(this.profile.contexts.map((context) => context[key]))]
        .map((value) => [String(value === null ? "[unknown]" : value), value])
        .sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
      this.addMenu(key, [["all", undefined], ...values]);
      byId(key).parentElement.hidden = values.length < 2;
    }
  }

  listen() {
    byId("down").addEventListener("click", () => this.turn(false));
    byId("up").addEventListener("click", () => this.turn(true));
    byId("search").addEventListener("input", () => this.search());
    byId("reset").addEventListener("click", () => this.reset());
    byId("theme").addEventListener("click", () => {
      this.setTheme(document.documentElement.dataset.theme !== "dark");
      this.redraw();
    });
    window.addEventListener("resize", () => this.redraw());
    document.addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target === byId("search")) return;
      event.preventDefault();
      byId("search").focus();
    });
  }

  setTheme(dark) {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    byId("theme").textContent = dark ? "Light" : "Dark";
  }

  redraw() {
    this.timeline.draw();
    this.flame.draw();
  }

  change(settings) {
    const { window } = Object.assign(this.filter, settings);
    const sums = this.sums = summarize(this.profile, this.filter);
    byId("window").textContent = window ? window.map((bucket) => formatTime(bucket * this.profile.bucketTime)).join(" to ") : "";
    byId("summary").textContent = `${formatCount(sums.samples)} samples${sums.weight ? ` · ${formatWeight(sums.weight, sums.event)}` : ""}`;
    this.timeline.show(sums, window);
    this.flame.show(sums, true);
    this.search();
  }

  turn(bottomUp) {
    byId("down").ariaPressed = !bottomUp;
    byId("up").ariaPressed = bottomUp;
    this.flame.bottomUp = bottomUp;
    this.flame.show(this.sums, false);
  }

  search() {
    const word = byId("search").value.trim().toLowerCase();
    const matches = word ? new Set(this.profile.functions.filter((fn) => fn.name.toLowerCase().includes(word)).map((fn) => fn.id)) : null;
    const weight = this.flame.mark(matches);
    byId("matched").textContent = matches ? `${formatPercent(weight, this.sums.weight)} match` : "";
    this.table.show(this.sums, matches);
  }

  /* Shows who calls it or, if it has no samples of its own, where it is. */
  pick(fn) {
    this.turn(fn.self > 0);
    const frame = this.flame.children(this.flame.root).find((child) => child.fn.id === fn.id);
    if (frame) this.flame.zoomTo(frame);
    this.flame.mark(new Set([fn.id]));
    byId("flame").focus();
  }

  reset() {
    for (const key of FILTERS) byId(key).selectedIndex = 0;
    byId("search").value = "";
    this.flame.zoom = null;
    this.change({ window: null, ...Object.fromEntries(FILTERS.map((key) => [key, undefined])) });
  }
}

loadProfile().then((profile) => {
  window.page = new Page(profile);
  document.body.dataset.ready = Math.round(performance.now());
}).catch((error) => {
  byId("about").textContent = `This page could not be read: ${error.message}`;
});
