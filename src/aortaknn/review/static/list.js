// The list of films, its search and the progress. The order stays as it was when the page was opened.

import { byId, html } from "./dom.js";

const ROW_PIXELS = 38; // as in the style sheet
const SPARE_ROWS = 60; // only the rows near those in view exist: thousands would slow every frame

export class FilmList {
  passedOver = new Set();

  constructor(open) {
    this.scroller = byId("scroller");
    this.scroller.addEventListener(
      "scroll",
      () => Math.abs(this.topRow - this.drawnAt) > SPARE_ROWS / 2 && this.draw(),
    );
    byId("films").addEventListener("click", ({ target }) => target.closest("li") && open(target.closest("li").title));
    byId("search").addEventListener("input", () => this.search());
    this.fill([]);
  }

  fill(entries) {
    this.entries = new Map(entries.map((entry) => [entry.id, entry]));
    this.search();
  }

  get topRow() {
    return Math.floor(this.scroller.scrollTop / ROW_PIXELS);
  }

  update(entry) {
    this.entries.set(entry.id, entry);
    byId("films").querySelector("[aria-current]")?.replaceWith(this.row(entry.id));
    const entries = [...this.entries.values()];
    const done = entries.filter((one) => one.done).length;
    const doubtful = entries.filter((one) => !one.done && one.flags.length).length;
    Object.assign(byId("progress"), { max: entries.length, value: done });
    byId("progress-text").textContent = `${done} of ${entries.length} done${doubtful ? `, ${doubtful} in doubt` : ""}`;
  }

  // Marks the film in hand, and keeps the rows before and after it in view.
  point(id) {
    this.current = id;
    const { scroller } = this;
    const top = this.shown.indexOf(id) * ROW_PIXELS;
    const [least, most] = [top + 3 * ROW_PIXELS - scroller.clientHeight, top - ROW_PIXELS];
    if (top >= 0) scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, least), most);
    this.draw();
  }

  neighbour(id, step) {
    return this.shown[this.shown.indexOf(id) + step];
  }

  // The films still to do, from the one after `id`, and then from the top.
  toDoAfter(id) {
    const place = this.shown.indexOf(id);
    const others = [...this.shown.slice(place + 1), ...this.shown.slice(0, Math.max(place, 0))];
    return others.filter((other) => !this.entries.get(other).done && !this.passedOver.has(other));
  }

  search() {
    const words = byId("search").value.toLowerCase().split(/\s+/);
    const matches = (entry) =>
      words.every((word) => `${entry.id} ${remarks(entry)} ${entry.status}`.toLowerCase().includes(word));
    this.shown = [...this.entries.values()].filter(matches).map((entry) => entry.id);
    byId("no-match").hidden = this.shown.length || !this.entries.size;
    this.scroller.scrollTop = 0;
    this.draw(); // which gives the list its new height
    this.point(this.current);
  }

  draw() {
    this.drawnAt = this.topRow;
    const first = Math.max(this.drawnAt - SPARE_ROWS, 0);
    const last = this.drawnAt + Math.ceil(innerHeight / ROW_PIXELS) + SPARE_ROWS;
    Object.assign(byId("films").style, {
      height: `${this.shown.length * ROW_PIXELS}px`,
      paddingTop: `${first * ROW_PIXELS}px`,
    });
    byId("films").replaceChildren(...this.shown.slice(first, last).map((id) => this.row(id)));
  }

  row(id) {
    const entry = this.entries.get(id);
    return html(
      "li",
      { title: id, class: entry.done ? "done" : "", ...(id === this.current && { "aria-current": true }) },
      html("span", { class: "mark" }, entry.done ? "✓" : entry.status === "ok" ? "" : "!"),
      html("span", { class: "id" }, id),
      html("b", {}, String(entry.aac24 ?? "–")),
      html("span", { class: "flags" }, remarks(entry)),
    );
  }
}

const remarks = (entry) => [entry.reviewed, ...entry.flags].filter(Boolean).join(", ");
