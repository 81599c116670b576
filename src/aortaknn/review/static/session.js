// The film in hand. Edits and moves between films run one at a time, in the order in which they were made.

import { fetchPixels, fetchView, readAhead, sendEdit, takeBack } from "./api.js";

const READ_AHEAD = 2;
const OUTDATED = 409;

export class Session {
  view = null;
  unsaved = [];
  notes = new Map(); // by film, each as { text, earlier }, until the server has it
  waiting = 0;
  moves = 0; // of the waiting work, how much may bring another film
  #queue = Promise.resolve();

  // `page` has opened(view, pixels), updated(view, edit), busy(), warn(text) and failed(text).
  constructor(page) {
    this.page = page;
  }

  get id() {
    return this.view?.entry.id;
  }

  // `choose` gives the id when its turn comes.
  open(choose) {
    this.#inTurn(async () => this.#open(await choose()), true);
  }

  // An edit is for the film that the reader saw. It is dropped if that film has gone, or an earlier edit failed.
  // `then` gives the film to open after it.
  edit(edit, then) {
    const { id } = this;
    this.unsaved.push(edit);
    this.#inTurn(async () => {
      if (!this.unsaved.includes(edit)) return;
      try {
        if (id !== this.id) return;
        await this.#sendNotes();
        this.view = await sendEdit(this.view, edit);
      } catch (error) {
        if (error.status === OUTDATED) await this.#open(id).catch(() => {});
        this.unsaved = []; // only now, or one made meanwhile would be of a film that the reader has not seen
        throw error;
      } finally {
        this.unsaved = this.unsaved.filter((other) => other !== edit);
      }
      this.page.updated(this.view, edit);
      if (this.view.said) this.page.warn(`${this.view.said}.`);
      await this.#open(then?.());
    }, Boolean(then));
  }

  // `action` is "undo" or "redo". The server knows on which film that is.
  takeBack(action) {
    this.#inTurn(async () => {
      await this.#sendNotes();
      const view = await takeBack(action);
      if (view.entry.id !== this.id) await this.#show(view);
      this.page.updated((this.view = view), { action });
      this.page.warn(`${view.said}, on ${view.entry.id}.`);
    }, true);
  }

  writeNote(text) {
    this.notes.set(this.id, { text, earlier: this.notes.get(this.id)?.earlier ?? this.view.note });
  }

  saveNotes() {
    if (!this.notes.size) return;
    this.#inTurn(() =>
      this.#sendNotes().catch(async (error) => {
        if (error.status === OUTDATED) await this.#open(this.id).catch(() => {});
        this.unsaved = [];
        throw error;
      }),
    );
  }

  // One that fails stays, and is tried again before the next edit.
  async #sendNotes() {
    for (const [id, note] of [...this.notes]) {
      const saved = () => {
        if (this.notes.get(id) === note) this.notes.delete(id);
        else this.notes.get(id).earlier = note.text; // the reader has typed on
      };
      try {
        const view = await sendEdit(id === this.id ? this.view : await fetchView(id), { action: "note", ...note });
        saved();
        if (id === this.id) this.page.updated((this.view = view));
      } catch (error) {
        if (error.noteSaved) saved();
        if (id === this.id || !error.status) throw error;
      }
    }
  }

  async #open(id) {
    if (id !== undefined) await this.#show(await fetchView(id));
  }

  async #show(view) {
    const pixels = view.film && (await fetchPixels(view));
    this.view = view;
    const { id } = this;
    const upcoming = this.page.opened(view, pixels);
    // Once this film is on the screen.
    requestAnimationFrame(() => setTimeout(readAhead, 0, upcoming.slice(0, READ_AHEAD), () => this.id === id));
  }

  #inTurn(work, moves = false) {
    this.waiting++;
    this.moves += moves;
    this.page.warn("");
    this.page.busy();
    this.#queue = this.#queue
      .then(work)
      .catch((error) => this.page.failed(error.message))
      .finally(() => {
        this.waiting--;
        this.moves -= moves;
        this.page.busy();
      });
  }
}
