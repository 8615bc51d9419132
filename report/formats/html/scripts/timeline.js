// SPDX-License-Identifier: GPL-2.0-or-later
/* Activity over time: a lane for each CPU, thread or the like and, with several events, one for each event. */
/* global palette, prepareCanvas, fitText, formatMoment, formatTime, formatWeight, showTip, hideTip, swatch, element */
/* exported Timeline */

const AXIS_HEIGHT = 20;
const LANES_HEIGHT = 256;
const TALLEST_LANE = 34;
const LABEL_HEIGHT = 14;

class Timeline {
  /*
   * The owner has these methods:
   *   chooseWindow(window)  gets a half-open range of buckets, or null
   *   chooseLane(lane)      gets the lane whose name is clicked
   */
  constructor(samples, canvas, owner) {
    Object.assign(this, { samples, canvas, owner, window: null, anchor: null, margin: 0 });
    canvas.addEventListener("pointerdown", (event) => this.grab(event));
    canvas.addEventListener("pointermove", (event) => this.anchor === null ? this.hover(event) : this.drag(event));
    canvas.addEventListener("pointerup", () => this.release());
    canvas.addEventListener("pointerleave", hideTip);
    canvas.addEventListener("keydown", (event) => this.press(event));
  }

  xOf(time) {
    const { from, to } = this.samples;
    /* Whole pixels, or the seams between buckets would show. */
    return Math.round(this.margin + (time - from) / (to - from) * (this.canvas.clientWidth - this.margin));
  }

  bucketAt({ offsetX }) {
    const { from, to } = this.samples;
    return this.samples.bucketAt(from + (offsetX - this.margin) / (this.canvas.clientWidth - this.margin) * (to - from));
  }

  rowAt({ offsetX, offsetY }) {
    return (offsetX < this.margin ? this.named : this.rows).filter(({ y }) => y <= offsetY && offsetY < this.height).pop();
  }

  laneNamedAt(event) {
    const row = this.rowAt(event);
    return event.offsetX < this.margin && row && row.value !== undefined ? row : null;
  }

  grab(event) {
    const lane = this.laneNamedAt(event);
    if (event.button) return;
    hideTip();
    if (lane) return this.owner.chooseLane(lane);
    this.canvas.setPointerCapture(event.pointerId);
    Object.assign(this, { anchor: this.bucketAt(event), anchorX: event.offsetX, window: null });
  }

  drag(event) {
    const at = this.bucketAt(event);
    if (Math.abs(event.offsetX - this.anchorX) < 3 && !this.window) return;
    this.window = [Math.min(at, this.anchor), Math.max(at, this.anchor) + 1];
    this.draw();
  }

  release() {
    if (this.anchor === null) return;
    this.anchor = null;
    this.owner.chooseWindow(this.window);
  }

  hover(event) {
    const row = this.rowAt(event), bucket = this.bucketAt(event);
    this.canvas.style.cursor = this.laneNamedAt(event) ? "pointer" : "";
    if (!row) return hideTip();
    if (event.offsetX < this.margin) return showTip(event, row.name);
    const parts = row.parts.filter(([, cells]) => cells[bucket]).map(([colour, cells]) =>
      element("span", {}, ...row.isCounter ? [] : [swatch(colour), `${colour} `], formatWeight(cells[bucket], row.event)));
    showTip(event, row.name, [bucket, bucket + 1].map((at) => formatMoment(this.samples.startOf(at))).join(" to "), ...parts);
  }

  press(event) {
    const { buckets } = this.samples;
    const size = Math.ceil(buckets / 20);
    const step = { ArrowLeft: -size, ArrowRight: size }[event.key];
    if (event.key === "Escape" && this.window) {
      event.preventDefault();
      this.owner.chooseWindow(null);
    }
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    const [from, to] = this.window || [0, 0];
    const length = Math.min(Math.max(to - from + (event.shiftKey ? step : 0), size), buckets);
    const start = Math.min(Math.max(from + (event.shiftKey || !this.window ? 0 : step), 0), buckets - length);
    this.owner.chooseWindow([start, start + length]);
  }

  /* How much of a whole bucket's time it covers. A very short one would turn a single sample into a peak. */
  coverage(bucket) {
    const { from, to, bucketTime } = this.samples;
    return Math.max(this.samples.startOf(bucket + 1) - this.samples.startOf(bucket), Math.min(bucketTime, to - from) / 4) / bucketTime;
  }

  peak({ parts }) {
    let most = 0;
    for (let bucket = 0; bucket < this.samples.buckets; bucket++)
      most = Math.max(most, parts.reduce((sum, [, cells]) => sum + cells[bucket], 0) / this.coverage(bucket));
    return most;
  }

  /* Each has a `name`, an `event` and `parts`. Lanes share a scale, except for one that sums many others. */
  setLanes(lanes, counters) {
    const most = lanes.reduce((highest, lane) => Math.max(highest, lane.others ? 0 : this.peak(lane)), 0);
    const height = Math.min(Math.max(Math.floor(LANES_HEIGHT / lanes.length), 2), TALLEST_LANE);
    this.rows = [
      ...lanes.map((lane) => ({ ...lane, height, most: lane.others ? this.peak(lane) : most })),
      ...counters.map((lane) => ({ ...lane, height: LABEL_HEIGHT + TALLEST_LANE, most: this.peak(lane), isCounter: true })),
    ];
    this.height = this.rows.reduce((y, row) => (row.y = y) + row.height, 0);
    /* Where lanes are lower than a line of text, every second, fourth or eighth has its name. */
    const every = 2 ** Math.max(Math.ceil(Math.log2(LABEL_HEIGHT / height)), 0);
    this.named = this.rows.filter((row, i) => row.isCounter || i % every === 0);
  }

  drawLane(context, colour, edges, { parts, most, y, height, isCounter }) {
    const bottom = y + height - (height > 20 ? 3 : height > 3 ? 1 : 0);
    const top = isCounter ? y + LABEL_HEIGHT : y;
    const filled = new Float64Array(this.samples.buckets);
    context.fillStyle = colour("page");
    context.fillRect(this.margin, top, this.canvas.clientWidth, bottom - top);
    for (const [name, cells] of parts) {
      context.fillStyle = colour(name);
      cells.forEach((weight, bucket) => {
        /* However little a lane has in a bucket, it shows. */
        const part = weight && Math.max((bottom - top) * weight / this.coverage(bucket) / most, filled[bucket] ? 0 : 0.5);
        if (part) context.fillRect(edges[bucket], bottom - (filled[bucket] += part), edges[bucket + 1] - edges[bucket], part);
      });
    }
  }

  drawNames(context, colour) {
    context.fillStyle = colour("faint");
    for (const { name, y, height, isCounter, most, event } of this.named) {
      const middle = y + (Math.max(height, LABEL_HEIGHT) + (isCounter ? LABEL_HEIGHT : 0)) / 2;
      context.fillText(fitText(context, name, this.margin - 8), 0, middle);
      if (isCounter)
        context.fillText(`up to ${formatWeight(most, event)} in ${formatTime(this.samples.bucketTime)}`, this.margin, y + LABEL_HEIGHT / 2 + 1);
    }
  }

  drawAxis(context, colour) {
    const { from, to, bucketTime } = this.samples;
    const step = bucketTime * ([1, 2, 5, 10, 20, 50, 100, 200].find((count) => this.xOf(from + count * bucketTime) - this.margin >= 80) || 500);
    context.fillStyle = colour("faint");
    for (let time = Math.ceil(from / step) * step; time < to; time += step) {
      const x = this.xOf(time), label = formatMoment(time);
      context.fillRect(x, this.height, 1, 5);
      if (x + 3 + context.measureText(label).width <= this.canvas.clientWidth) context.fillText(label, x + 3, this.height + 12);
    }
  }

  drawWindow(context, colour, from, to) {
    context.globalAlpha = 0.68;
    context.fillStyle = colour("card");
    context.fillRect(this.margin, 0, from - this.margin, this.height);
    context.fillRect(to, 0, this.canvas.clientWidth, this.height);
    context.globalAlpha = 1;
    context.strokeStyle = colour("accent");
    context.lineWidth = 2;
    context.strokeRect(from, 1, to - from, this.height - 2);
  }

  draw() {
    const colour = palette();
    const context = prepareCanvas(this.canvas, this.height + AXIS_HEIGHT);
    const widest = this.rows.reduce((most, row) => Math.max(most, context.measureText(row.name).width), 30);
    this.margin = Math.ceil(Math.min(widest + 12, 220, this.canvas.clientWidth / 3));
    const edges = Array.from({ length: this.samples.buckets + 1 }, (_, bucket) => this.xOf(this.samples.startOf(bucket)));
    for (const row of this.rows) this.drawLane(context, colour, edges, row);
    if (this.window) this.drawWindow(context, colour, ...this.window.map((bucket) => edges[bucket]));
    this.drawNames(context, colour);
    this.drawAxis(context, colour);
  }
}
