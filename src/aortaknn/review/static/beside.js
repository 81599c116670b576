// Another film of the patient, beside the one in hand. It follows that one's scale, place and window.

import { fetchPixels, fetchView, fetchVisits } from "./api.js";
import { byId, say } from "./dom.js";
import { Viewer } from "./viewer.js";

export class Beside {
  others = [];
  index = -1; // in `others`, or -1 while none is shown
  shift = [0, 0]; // by which the reader has dragged it, in the pixels of the film in hand

  constructor(main, changed) {
    Object.assign(this, { main, changed, viewer: new Viewer(byId("other"), () => {}) });
    const { pane } = this.viewer;
    pane.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return; // the right button sets the window of both
      event.stopPropagation();
      pane.setPointerCapture(event.pointerId);
      this.grip = [event.clientX, event.clientY];
    });
    pane.addEventListener("pointermove", ({ clientX, clientY, pointerId }) => {
      if (!pane.hasPointerCapture(pointerId)) return;
      this.shift = [clientX, clientY].map((at, axis) => this.shift[axis] + (at - this.grip[axis]) / main.scale);
      this.grip = [clientX, clientY];
      this.follow();
    });
  }

  // Once asked for, a visit is shown beside each film that has one.
  turnTo(id) {
    Object.assign(this, { id, others: [] });
    this.#show(-1);
    this.listed = fetchVisits(id).then(
      (visits) => id === this.id && Object.assign(this, visits) && this.#show(this.isWanted ? 0 : -1),
      () => {},
    );
  }

  async next() {
    await this.listed;
    if (!this.others.length) return say("message", "This folder has no other film of this patient.");
    this.isWanted = this.index + 1 < this.others.length;
    await this.#show(this.index + 1);
  }

  follow() {
    const { main, viewer } = this;
    if (!viewer.film || !main.film) return;
    if (viewer.isEven !== main.isEven) viewer.show(viewer.film, viewer.stored, main.isEven);
    else if (viewer.controls !== main.controls) viewer.windowed();
    const [height, mainHeight] = [viewer, main].map((one) => one.extent(one.film.width, one.film.height)[1]);
    viewer.scale = main.scale * (this.#isToScale ? viewer.film.spacing[1] / main.film.spacing[1] : mainHeight / height);
    viewer.centre = viewer.film.middle;
    const [to, from] = [main.toScreen(main.film.middle), viewer.toScreen(viewer.centre)];
    viewer.pan(...to.map((at, axis) => at - from[axis] + this.shift[axis] * main.scale));
  }

  get #isToScale() {
    return this.viewer.film.spacing && this.main.film.spacing;
  }

  async #show(index) {
    const other = (this.asked = this.others[index]);
    this.index = other ? index : -1;
    const view = other && (await fetchView(other.id).catch((error) => ({ problem: error.message })));
    const pixels = view?.film && (await fetchPixels(view).catch(() => null));
    if (other !== this.asked) return;
    this.shift = [0, 0];
    this.viewer.show(pixels ? view.film : null, pixels, this.main.isEven);
    const caveat = other && (pixels ? !this.#isToScale && "Not to scale: no pixel size" : (view.problem ?? "Not shown"));
    say("other-caption", other && [other.caption, caveat].filter(Boolean).join(". "));
    say("own-caption", other && this.caption);
    this.viewer.pane.hidden = !other;
    this.follow();
    this.changed();
  }
}
