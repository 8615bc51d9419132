// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What a profile and a comparison share: the view, the search, and the flame graph and table that they fill.
 *
 * The view is all that the user has chosen, as strings by key. It is kept in the URL. Every control
 * calls change(), and render() then makes the page agree with the view.
 */
/* global Flame, FunctionTable, byId, element, functionCell, hideTip, weightUnder, formatPercent */
/* exported Page */

/* Escape undoes the first of these that is set. */
const UNDONE_BY_ESCAPE = [["zoom"], ["function", "nth", "calls"], ["search"], ["time"]];

class Page {
  constructor(data) {
    Object.assign(this, { data, tree: data.tree, view: {}, rendered: new Map() });
    this.events = data.events.filter((event) => event.shown);
    document.title = `${data.file} · ovprof`;
    byId("target").textContent = byId("target").title = data.title;
    byId("about").replaceChildren(...data.about.map((line) => element("p", {}, line.filter(Boolean).join("  ·  "))));
    this.fillMenu("event", this.events.map(({ name }) => [name, name]));
    this.flame = new Flame(byId("flame"), byId("detail"), this);
    this.table = new FunctionTable(byId("functions"), byId("more"), this.columns(), (sort) => this.change({ sort }));
    this.listen();
  }

  nameColumns(colourOf) {
    return [
      { key: "name", title: "Function", isText: true, value: (row) => row.fn.name,
        cell: (row) => functionCell(row.fn, row.fn.name, colourOf(row), (fn) => this.select(fn)) },
      { key: "image", title: "Image", className: "image", isText: true, value: (row) => row.fn.image,
        cell: ({ fn, domain }) => element("td", { className: "image", title: fn.image }, domain ? `${domain}: ${fn.image}` : fn.image) },
    ];
  }

  /* Each choice is a label and a value. */
  fillMenu(key, choices) {
    const options = document.createDocumentFragment();
    for (const [label, value] of choices) options.append(element("option", { value }, label));
    byId(key).replaceChildren(options);
  }

  /* Presses one button of a switch, and returns its value. The first is the default. */
  setSwitch(key, wanted = this.view[key]) {
    const buttons = [...byId(key).children].filter((button) => !button.hidden);
    const pressed = buttons.find((button) => button.value === wanted) || buttons[0];
    for (const button of buttons) button.setAttribute("aria-pressed", button === pressed);
    return pressed.value;
  }

  listen() {
    for (const group of document.querySelectorAll(".switch")) {
      const alsoChanged = group.closest("#graph") && group.id !== "side" ? { zoom: null } : {};
      for (const button of group.children) button.onclick = () => this.change({ [group.id]: button.value, ...alsoChanged });
    }
    byId("event").onchange = () => this.change({ event: byId("event").value });
    /* Back undoes a search as a whole, not letter by letter. */
    byId("search").oninput = () => this.change({ search: byId("search").value }, Boolean(this.view.search));
    byId("reset").onclick = () => this.go(this.view.theme ? { theme: this.view.theme } : {});
    byId("theme").onclick = () => this.change({ theme: byId("theme").textContent.toLowerCase() }, true);
    document.addEventListener("keydown", (event) => this.press(event));
    document.addEventListener("scroll", hideTip, true);
    window.addEventListener("hashchange", () => this.readAddress());
    window.addEventListener("resize", () => this.draw());
    const filters = document.querySelector("nav");
    new ResizeObserver(() => document.documentElement.style.setProperty("--filters", `${filters.offsetHeight}px`)).observe(filters);
  }

  press(event) {
    const undone = UNDONE_BY_ESCAPE.find(([key]) => this.view[key]);
    if (event.defaultPrevented) return;
    if (event.key === "/" && event.target !== byId("search")) byId("search").focus();
    else if (event.key === "Escape" && event.target === byId("search") && this.view.search) this.change({ search: null });
    else if (event.key === "Escape" && undone) this.change(Object.fromEntries(undone.map((key) => [key, null])));
    else return;
    event.preventDefault();
  }

  readAddress() {
    this.view = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
    this.render();
  }

  go(view, replaces) {
    const hash = `#${new URLSearchParams(view)}`;
    this.view = view;
    this.render();
    if (hash !== (location.hash || "#")) history[replaces ? "replaceState" : "pushState"](null, "", hash);
  }

  /* An empty value removes its key. If `replaces`, the browser's history gets no new entry. */
  change(changes, replaces) {
    this.go(Object.fromEntries(Object.entries({ ...this.view, ...changes }).filter(([, value]) => value)), replaces);
  }

  /* Calls `work` only if the inputs differ from last time, and returns its last result. */
  cached(name, inputs, work) {
    const last = this.rendered.get(name);
    if (!last || inputs.some((input, i) => input !== last.inputs[i])) this.rendered.set(name, { inputs, result: work() });
    return this.rendered.get(name).result;
  }

  zoom(path) {
    this.change({ zoom: path.join(".") });
  }

  select(fn) {
    if (fn.kind === "root") return;
    const nth = this.tree.functions.filter(({ name }) => name === fn.name).indexOf(fn);
    this.change({ function: fn.name, nth: nth && String(nth), zoom: null });
    for (const id of ["graph", "selection"]) if (byId(id)) byId(id).scrollIntoView();
    byId("detail").scrollIntoView({ block: "nearest" });
    byId("flame").focus({ preventScroll: true });
  }

  /* The ids of the functions that have the search's text, or null. */
  search(total) {
    const { search = "" } = this.view;
    const word = search.trim().toLowerCase();
    if (byId("search").value !== search) byId("search").value = search;
    return this.cached("search", [word, total], () => {
      const found = this.tree.functions.filter(({ name, brief, kind }) =>
        word && kind !== "root" && [name, brief].some((text) => text.toLowerCase().includes(word)));
      const matches = word ? new Set(found.map((fn) => fn.id)) : null;
      const weight = word ? weightUnder(this.tree, total, matches) : 0;
      byId("matched").textContent = !word ? "" : weight ? `${formatPercent(weight, total[0])} match` : "No match";
      return matches;
    });
  }

  /* A subclass's update() returns the flame graph's `root`, the nodes' `total`, the table's `rows`, and any `marked` ids. */
  render() {
    const { view } = this;
    const dark = view.theme ? view.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    byId("theme").textContent = dark ? "Light" : "Dark";
    const event = this.events.find(({ name }) => name === view.event) || this.events[0] || this.data.events[0];
    byId("event").value = event.name;
    const selected = this.tree.functions.filter(({ name }) => name === view.function)[Number(view.nth || 0)];
    const { root, total, rows, marked = null } = this.update(event, selected && selected.id ? selected : undefined);
    const matches = this.search(total);
    this.flame.show(root, view.zoom ? view.zoom.split(".").map(Number) : [], matches || marked);
    this.cached("table", [rows, matches, view.sort], () => this.table.show(rows.filter(({ fn }) => !matches || matches.has(fn.id)), view.sort));
    hideTip();
  }

  draw() {
    this.flame.draw();
  }
}
