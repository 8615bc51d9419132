// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Draws a flame graph, and follows the mouse and the keyboard in it. A stack can be deeper than any
 * canvas, so the canvas stays in place while its parent scrolls, and holds only the rows in view.
 */
/* global FONT, childrenOf, palette, prepareCanvas, fitText, formatFunction, showTip, hideTip */
/* exported Flame */

const FRAME_HEIGHT = 20;
const NARROWEST_FRAME = 0.7;

class Flame {
  /*
   * The owner has these methods:
   *   paint(frame)     gives the names of its `fill` and `ink` colours, and its `strength` up to 1
   *   describe(frame)  gives lines of text
   *   zoom(path)       is asked to zoom in on a path of function ids
   *   select(fn)
   */
  constructor(canvas, detail, owner) {
    Object.assign(this, { canvas, detail, owner, scroller: canvas.parentElement.parentElement, drawn: [] });
    const onFrame = (name, act) => canvas.addEventListener(name, (event) => {
      const frame = this.frameAt(event);
      hideTip();
      if (frame) act(frame, event);
    });
    onFrame("mousemove", (frame, event) => showTip(event, formatFunction(frame.fn), ...owner.describe(frame)));
    onFrame("click", (frame) => this.zoomTo(frame));
    onFrame("dblclick", (frame) => owner.select(frame.fn));
    canvas.addEventListener("mouseleave", hideTip);
    canvas.addEventListener("keydown", (event) => this.press(event));
    for (const name of ["focus", "blur"]) canvas.addEventListener(name, () => this.drawInView());
    this.scroller.addEventListener("scroll", () => this.drawInView());
  }

  /* Zooms in on as much of `path` as there is. `matches` is a set of function ids to mark, or null. */
  show(root, path, matches) {
    let zoom = root;
    for (const id of path) {
      const next = childrenOf(zoom).find((frame) => frame.fn.id === id);
      if (!next) break;
      zoom = next;
    }
    const moved = zoom !== this.zoom;
    Object.assign(this, { zoom, matches });
    this.arrange();
    if (moved) this.moveTo(zoom);
    else this.drawInView();
  }

  layOut(width) {
    const boxes = [];
    for (let frame = this.zoom.parent; frame; frame = frame.parent) boxes.push({ frame, x: 0, width, above: true });
    const first = boxes.push({ frame: this.zoom, x: 0, width }) - 1;
    for (let i = first; i < boxes.length; i++) {
      let x = boxes[i].x;
      for (const frame of childrenOf(boxes[i].frame)) {
        const own = width * frame.weight / this.zoom.weight;
        if (own < NARROWEST_FRAME) break;
        boxes.push({ frame, x, width: own });
        x += own;
      }
    }
    return boxes;
  }

  paint({ frame, above }) {
    if (this.matches && this.matches.has(frame.fn.id)) return { fill: "match", ink: "ink", strength: 1 };
    return above || this.matches ? { fill: "muted", ink: "text", strength: 1 } : this.owner.paint(frame);
  }

  drawBox(context, colour, box) {
    const { frame, x, width } = box;
    const { fill, ink, strength } = this.paint(box);
    const y = frame.depth * FRAME_HEIGHT;
    context.globalAlpha = strength;
    context.fillStyle = colour(fill);
    context.beginPath();
    context.roundRect(x, y, Math.max(width - 1, fill === "match" ? 1.5 : 0.6), FRAME_HEIGHT - 1, width > 8 ? 3 : 0);
    context.fill();
    context.globalAlpha = 1;
    if (frame === this.current && this.canvas.matches(":focus-visible")) {
      context.strokeStyle = colour("text");
      context.lineWidth = 2;
      context.strokeRect(x + 1, y + 1, Math.max(width - 3, 1), FRAME_HEIGHT - 3);
    }
    if (width < 32) return;
    const { brief, inlined } = frame.fn;
    context.font = inlined ? `italic ${FONT}` : FONT;
    context.fillStyle = colour(ink);
    context.fillText(fitText(context, inlined ? `${brief} (inlined)` : brief, width - 10), x + 5, y + FRAME_HEIGHT / 2);
  }

  drawInView() {
    const { scrollTop, clientHeight } = this.scroller;
    const colour = palette(), context = prepareCanvas(this.canvas, clientHeight);
    context.translate(0, -scrollTop);
    for (const box of this.drawn) {
      const y = box.frame.depth * FRAME_HEIGHT - scrollTop;
      if (y > -FRAME_HEIGHT && y < clientHeight) this.drawBox(context, colour, box);
    }
  }

  arrange() {
    const sheet = this.canvas.parentElement, width = sheet.clientWidth;
    const fill = () => {
      this.drawn = this.layOut(sheet.clientWidth);
      sheet.style.height = `${(this.drawn.reduce((most, box) => Math.max(most, box.frame.depth), 1) + 1) * FRAME_HEIGHT}px`;
    };
    this.canvas.style.height = 0;
    fill();
    /* Its new height may have brought a scroll bar. */
    if (sheet.clientWidth !== width) fill();
  }

  draw() {
    this.arrange();
    this.drawInView();
  }

  frameAt({ offsetX, offsetY }) {
    const depth = Math.floor((offsetY + this.scroller.scrollTop) / FRAME_HEIGHT);
    const box = this.drawn.find(({ frame, x, width }) => frame.depth === depth && offsetX >= x && offsetX < x + width);
    return box && box.frame;
  }

  moveTo(frame) {
    const box = this.scroller;
    const [name, numbers] = this.detail.children;
    this.current = frame;
    name.textContent = frame.weight ? formatFunction(frame.fn) : "There are no samples here.";
    numbers.textContent = frame.weight ? this.owner.describe(frame).join(" · ") : "";
    box.scrollTop = Math.max(Math.min(box.scrollTop, frame.depth * FRAME_HEIGHT), (frame.depth + 1) * FRAME_HEIGHT - box.clientHeight);
    this.drawInView();
  }

  zoomTo(frame) {
    const path = [];
    for (let at = frame; at.parent; at = at.parent) path.push(at.fn.id);
    this.owner.zoom(path.reverse());
  }

  press(event) {
    const row = this.drawn.map((box) => box.frame).filter((frame) => frame.depth === this.current.depth);
    const beside = (step) => row[row.indexOf(this.current) + step];
    const below = this.drawn.find((box) => box.frame.parent === this.current);
    const moves = { ArrowLeft: beside(-1), ArrowRight: beside(1), ArrowUp: this.current.parent, ArrowDown: below && below.frame };
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key in moves) this.moveTo(moves[event.key] || this.current);
    else if (event.key === "Enter" && event.shiftKey) this.owner.select(this.current.fn);
    else if (event.key === "Enter" || event.key === " ") this.zoomTo(this.current);
    else return;
    event.preventDefault();
  }
}
