// The mouse on the film: panning, zooming and windowing, dragging a point, the brush, and placing a spine.

import { byId, say } from "./dom.js";

const CLICK_PIXELS = 4; // a press that moves less than this is a click
const WINDOW_PER_PIXEL = 1 / 150;
const BRUSH_MM = { first: 1, least: 0.2, most: 10 };
const USUAL_PIXEL_MM = 0.2;
const SPINE_CLICKS = [
  "Click the upper front corner of L1",
  "Click the upper front corner of L3",
  "Click the lower front corner of L4",
  "Click the lower back corner of L4",
];

export class Tools {
  tool = "select";
  brushMm = BRUSH_MM.first;
  draft = null; // the edit that is being made

  // `actions` has edit(edit), toggleDeposit(index), choose(index) and redraw().
  constructor(viewer, actions) {
    Object.assign(this, { viewer, actions });
    const stage = byId("stage");
    const whenShown = (handle) => (event) => viewer.film && handle.call(this, event);
    stage.addEventListener("pointerdown", whenShown(this.pressed));
    stage.addEventListener("pointermove", whenShown(this.moved));
    stage.addEventListener("pointerup", whenShown(this.released));
    stage.addEventListener("pointercancel", () => this.take(this.tool));
    stage.addEventListener("pointerleave", () => this.hover(null));
    stage.addEventListener("contextmenu", (event) => event.preventDefault());
    stage.addEventListener("wheel", whenShown(this.wheeled), { passive: false });
  }

  get isBrush() {
    return this.tool === "paint" || this.tool === "erase";
  }

  get radius() {
    return Math.round(this.brushMm / (this.viewer.film.spacing?.[1] ?? USUAL_PIXEL_MM));
  }

  get brush() {
    return this.isBrush && this.at && this.viewer.film ? { at: this.at, radius: this.radius } : null;
  }

  take(tool) {
    this.tool = byId("stage").dataset.tool = tool;
    this.press = null;
    this.draft = tool === "place" ? { action: "place_spine", points: [] } : null;
    this.prompt();
  }

  takeBackClick() {
    const click = this.tool === "place" && this.draft.points.pop();
    this.prompt();
    return Boolean(click);
  }

  sizeBrush(factor) {
    this.brushMm = Math.min(Math.max(this.brushMm * factor, BRUSH_MM.least), BRUSH_MM.most);
    this.actions.redraw();
  }

  prompt() {
    const clicks = this.draft?.points.length;
    say("hint", this.tool === "place" && `${SPINE_CLICKS[clicks]} (${clicks + 1} of ${SPINE_CLICKS.length})`);
    this.actions.redraw();
  }

  hover(at) {
    this.at = at;
    if (this.isBrush) this.actions.redraw();
  }

  // Within the pane that was pressed, or else the one under the pointer: the twins show the same view.
  spot(event) {
    const pane = this.press?.pane ?? event.target.closest(".pane") ?? this.viewer.pane;
    const { left, top } = pane.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  pressed(event) {
    const pane = event.target.closest(".pane");
    if (!pane || this.press) return;
    byId("stage").setPointerCapture(event.pointerId);
    const start = this.spot(event);
    const { level, corner, handle, deposit } =
      event.target.closest("[data-corner], [data-handle], [data-deposit]")?.dataset ?? {};
    let drag = event.button === 2 ? "window" : "pan";
    if (event.button === 0 && !event.shiftKey && (this.isBrush || corner || handle)) {
      drag = this.isBrush ? "brush" : "point";
      const points = [this.viewer.toFilm(start)];
      if (this.isBrush) this.draft = { action: this.tool, radius: this.radius, points };
      else this.draft = handle ? { action: "move_line", handle, points } : { action: "move_corner", level, corner, points };
    }
    this.press = { pane, start, last: start, drag, deposit, hasMoved: false };
    if (drag === "brush") this.actions.redraw();
  }

  moved(event) {
    const { press, viewer } = this;
    const spot = this.spot(event);
    const at = viewer.toFilm(spot);
    if (!press) {
      const index = event.target.closest("[data-deposit]")?.dataset.deposit;
      if (index) this.actions.choose(Number(index));
      return this.hover(at);
    }
    press.hasMoved ||= Math.hypot(spot[0] - press.start[0], spot[1] - press.start[1]) >= CLICK_PIXELS;
    if (!press.hasMoved && press.drag !== "brush") return;
    const [dx, dy] = [spot[0] - press.last[0], spot[1] - press.last[1]];
    press.last = spot;
    this.at = at;
    if (press.drag === "pan") viewer.pan(dx, dy);
    if (press.drag === "window") viewer.moveWindow(dx * WINDOW_PER_PIXEL, dy * WINDOW_PER_PIXEL);
    if (press.drag === "point") this.draft.points = [at];
    if (press.drag === "brush") this.draft.points.push(at);
    this.actions.redraw();
  }

  released(event) {
    const { press, draft } = this;
    this.press = null;
    if (press?.drag === "brush" || press?.drag === "point") {
      this.draft = null;
      if (press.drag === "brush" || press.hasMoved) this.actions.edit(draft);
      this.actions.redraw();
    } else if (press && !press.hasMoved && event.button === 0) {
      if (this.tool === "place") this.place(this.viewer.toFilm(press.start));
      else if (press.deposit) this.actions.toggleDeposit(Number(press.deposit));
    }
  }

  place(point) {
    const { draft } = this;
    if (draft.points.push(point) < SPINE_CLICKS.length) return this.prompt();
    this.take("select");
    this.actions.edit(draft);
  }

  wheeled(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1); // a pinch comes with Ctrl
    this.viewer.zoom(2 ** (-pixels / 400), this.spot(event));
  }
}
