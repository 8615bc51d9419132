// SPDX-License-Identifier: GPL-2.0-or-later
/* Numbers as text, and text as elements. Names go in as text, never as markup. */
/* exported byId, element, swatch, legend, naturalOrder, showTip, hideTip,
   formatCount, formatPercent, formatTime, formatMoment, formatWeight, formatFunction */

const formatCount = (count) => Math.round(count).toLocaleString("en-US");
const formatPercent = (part, whole) => `${(whole ? 100 * part / whole : 0).toFixed(2)}%`;
const formatWeight = (weight, { unit }) =>
  unit === "ns" ? formatTime(weight) : unit === "%" ? formatPercent(weight, 100) : `${formatCount(weight)} ${unit}`;
const formatFunction = ({ name, image, inlined }) => `${name}${inlined ? " (inlined)" : ""}${image && ` in ${image}`}`;
const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

function formatTime(ns) {
  const [size, unit] = [[3600e9, "h"], [60e9, "min"], [1e9, "s"], [1e6, "ms"]].find(([least]) => ns >= least) || [1e3, "µs"];
  return ns ? `${Number((ns / size).toPrecision(4))} ${unit}` : "0";
}

/* A time since the start of the recording. Unlike a length of time, it keeps all its digits. */
function formatMoment(ns) {
  const seconds = (part) => Number((part / 1e9).toFixed(6));
  if (ns < 600e9) return `${seconds(ns)} s`;
  const padded = (number) => `${number < 10 ? "0" : ""}${number}`;
  return `${Math.floor(ns / 3600e9)}:${padded(Math.floor(ns / 60e9) % 60)}:${padded(seconds(ns % 60e9))}`;
}

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/* `colour` is the name of a colour in the style sheet. */
const swatch = (colour) => element("span", { className: "swatch", title: colour, style: `background: var(--${colour})` });
const legend = (colours) => colours.map((colour) => element("li", {}, swatch(colour), colour));

/* Beside the pointer, on whichever side has room. */
function showTip({ clientX, clientY }, title, ...lines) {
  const GAP = 14;
  const tip = byId("tip");
  const { clientWidth, clientHeight } = document.documentElement;
  tip.replaceChildren(element("strong", {}, title), ...lines.map((line) => element("div", {}, line)));
  tip.hidden = false;
  const below = clientY + GAP + tip.offsetHeight <= clientHeight;
  tip.style.left = `${Math.max(Math.min(clientX + GAP, clientWidth - tip.offsetWidth - 4), 0)}px`;
  tip.style.top = `${below ? clientY + GAP : Math.max(clientY - GAP - tip.offsetHeight, 0)}px`;
}

function hideTip() {
  byId("tip").hidden = true;
}
