// SPDX-License-Identifier: GPL-2.0-or-later
/* What the two drawings share. */
/* exported palette, prepareCanvas, fitText, FONT */

const FONT = "12px system-ui, sans-serif";

/* Returns a function that gives a colour of the style sheet, as it is in the present theme. */
function palette() {
  const style = getComputedStyle(document.documentElement);
  const known = {};
  return (name) => known[name] || (known[name] = style.getPropertyValue(`--${name}`).trim());
}

/* Clears it, and returns a context that draws in CSS pixels at the screen's own resolution. */
function prepareCanvas(canvas, height) {
  canvas.style.height = `${height}px`;
  const scale = window.devicePixelRatio;
  canvas.width = canvas.clientWidth * scale;
  canvas.height = height * scale;
  const context = canvas.getContext("2d");
  context.scale(scale, scale);
  context.font = FONT;
  context.textBaseline = "middle";
  return context;
}

/* As much of the start of `text` as fits in `width`. */
function fitText(context, text, width) {
  let fitted = text.length > width / 2 ? `${text.slice(0, width / 2)}…` : text;
  for (let over; (over = context.measureText(fitted).width - width) > 0 && fitted.length > 1;)
    fitted = `${fitted.slice(0, -1 - Math.min(Math.ceil(over / 12), fitted.length - 1))}…`;
  return fitted;
}
