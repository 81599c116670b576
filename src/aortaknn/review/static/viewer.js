// The film on the screen: zoom, pan, window and level. A point is [x, y], with pixels' centres at whole numbers.

import { byId } from "./dom.js";
import { EVENED_SPAN, evened } from "./evening.js";

const GREYS = 2 ** 16;
const MOST_ZOOM = 40; // screen pixels to one of the film's

function transformed(matrix, [x, y]) {
  const point = matrix.transformPoint({ x, y });
  return [point.x, point.y];
}

export class Viewer {
  film = null;
  centre = [0, 0];
  scale = 1;
  isEven = false;

  // `drawn` is called after each drawing.
  constructor(pane, drawn) {
    Object.assign(this, { pane, drawn });
    this.crop = document.createElement("canvas");
    new ResizeObserver(() => (this.fitted ? this.fit(this.fitted) : this.changed())).observe(this.pane);
  }

  // The window and level count from the greys of this film's own band, so two exposures look alike.
  show(film, stored, isEven = this.isEven) {
    Object.assign(this, { film, stored, isEven });
    const [low, high] = film?.greys ?? [];
    this.middle = (low + high) / 2;
    this.span = Math.max(high - low, 1) * (isEven ? EVENED_SPAN : 1);
    const positive = film?.inverted ? stored.map((grey) => GREYS - 1 - grey) : stored;
    this.pixels = film && isEven ? evened(positive, film, this.middle) : positive;
    this.windowed();
  }

  // How much taller than wide a pixel is.
  get aspect() {
    return this.film.spacing ? this.film.spacing[0] / this.film.spacing[1] : 1;
  }

  // From the film to the screen, where it stands upright.
  get matrix() {
    const { centre, scale, pane } = this;
    return new DOMMatrix()
      .translate(pane.clientWidth / 2, pane.clientHeight / 2)
      .rotate(90 * this.film.turns)
      .scale(scale, scale * this.aspect)
      .translate(-centre[0], -centre[1]);
  }

  toScreen(point) {
    return transformed(this.matrix, point);
  }

  toFilm(point) {
    return transformed(this.matrix.inverse(), point);
  }

  // The [width, height] on the screen of so many columns and rows, at a scale of 1.
  extent(columns, rows) {
    const sides = [columns, rows * this.aspect];
    return this.film.turns % 2 ? sides.reverse() : sides;
  }

  fit(box) {
    if (!this.film) return;
    const [left, top, right, bottom] = (this.fitted = box);
    const [width, height] = this.extent(right - left, bottom - top);
    this.centre = [(left + right) / 2, (top + bottom) / 2];
    this.scale = Math.min(this.pane.clientWidth / width, this.pane.clientHeight / height);
    this.changed();
  }

  pan(dx, dy) {
    this.centre = this.toFilm([this.pane.clientWidth / 2 - dx, this.pane.clientHeight / 2 - dy]);
    this.fitted = null;
    this.changed();
  }

  zoom(factor, at = this.toScreen(this.centre)) {
    const held = this.toFilm(at);
    const least = this.pane.clientHeight / this.extent(this.film.width, this.film.height)[1] / 3;
    this.scale = Math.min(Math.max(this.scale * factor, least), MOST_ZOOM);
    const [x, y] = this.toScreen(held);
    this.pan(at[0] - x, at[1] - y);
  }

  // `shown` is what `show` takes.
  resetWindow(...shown) {
    byId("window").value = byId("level").value = 0;
    this.show(...(shown.length ? shown : [this.film, this.stored]));
  }

  moveWindow(wider, higher) {
    byId("window").valueAsNumber += wider;
    byId("level").valueAsNumber += higher;
    this.windowed();
  }

  // DICOM's sigmoid window: greys are spent on the band, and run out softly in the bone.
  windowed() {
    if (!this.film) return this.changed();
    this.controls = [byId("window").value, byId("level").value].join();
    const width = this.span * 2 ** byId("window").valueAsNumber;
    const level = this.middle + (this.span / 2) * byId("level").valueAsNumber;
    this.colours = new Uint32Array(GREYS);
    for (let grey = 0; grey < GREYS; grey++) {
      this.colours[grey] = 0xff000000 + 0x010101 * Math.round(255 / (1 + Math.exp((-4 * (grey - level)) / width)));
    }
    this.changed();
  }

  changed() {
    this.due ??= requestAnimationFrame(() => this.draw());
  }

  draw() {
    cancelAnimationFrame(this.due);
    this.due = null;
    const canvas = this.pane.querySelector("canvas");
    canvas.width = this.pane.clientWidth * devicePixelRatio;
    canvas.height = this.pane.clientHeight * devicePixelRatio;
    if (this.film && canvas.width && canvas.height) this.paint(canvas.getContext("2d"));
    this.drawn(canvas);
  }

  // Only what is in view is windowed, averaged down to about the screen's resolution.
  paint(context) {
    const { film, pixels, colours, pane } = this;
    const size = [film.width, film.height];
    const within = (point) => point.map((at, axis) => Math.min(Math.max(at, 0), size[axis]));
    const step = Math.max(1, Math.floor(1 / this.scale / devicePixelRatio));
    const [one, other] = [this.toFilm([0, 0]), this.toFilm([pane.clientWidth, pane.clientHeight])];
    const [left, top] = within(one.map((at, axis) => step * Math.floor(Math.min(at, other[axis]) / step - 1)));
    const [right, bottom] = within(one.map((at, axis) => Math.max(at, other[axis]) + 2 * step));
    const [columns, rows] = [right - left, bottom - top].map((length) => Math.floor(length / step));
    if (!columns || !rows) return;

    const image = new ImageData(columns, rows);
    const painted = new Uint32Array(image.data.buffer);
    const sums = new Uint32Array(columns);
    for (let row = 0; row < rows; row++) {
      sums.fill(0);
      for (let line = 0; line < step; line++) {
        let from = (top + row * step + line) * film.width + left;
        for (let column = 0; column < columns; column++) {
          for (let taken = 0; taken < step; taken++) sums[column] += pixels[from++];
        }
      }
      for (let column = 0; column < columns; column++) {
        painted[row * columns + column] = colours[(sums[column] / (step * step)) | 0];
      }
    }
    Object.assign(this.crop, { width: columns, height: rows }).getContext("2d").putImageData(image, 0, 0);
    context.setTransform(new DOMMatrix().scale(devicePixelRatio).multiply(this.matrix));
    context.drawImage(this.crop, left - 0.5, top - 0.5, columns * step, rows * step);
  }
}
