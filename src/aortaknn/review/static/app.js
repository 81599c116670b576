// The page: it joins the list, the film, the panel and the commands.

import { fetchList } from "./api.js";
import { Beside } from "./beside.js";
import { byId, say } from "./dom.js";
import { CELLS, fillGrades, gradesOf, WALLS } from "./grades.js";
import { Keys } from "./keys.js";
import { FilmList } from "./list.js";
import { drawOverlay } from "./overlay.js";
import { fillPanel, pointAtDeposit } from "./panel.js";
import { Session } from "./session.js";
import { Tools } from "./tools.js";
import { Viewer } from "./viewer.js";

const MARGIN = { across: 0.04, along: 0.13 }; // round L1-L4 and the band, as shares of their length
const SHOWS_ITS_NEIGHBOURS = 0.5; // the margin that brings the sacrum into view, to count the levels from
const ROUND_A_CAUSE_MM = 25;

const gradesOnly = document.body.classList.contains("grades-only"); // a blind reader, or an adjudicator
const isBlind = document.body.classList.contains("blind");
const shown = { chosen: 0, cursor: 0, pointed: null, overlay: true, twin: !isBlind, peeking: false, whole: false };
const warn = (text) => say("message", text);
const viewer = new Viewer(byId("marked"), drawn);
const beside = new Beside(viewer, redraw);
const session = new Session({ opened, updated, busy, warn, failed });
const tools = new Tools(viewer, { edit: (edit) => session.edit(edit), toggleDeposit, choose, redraw });
const list = new FilmList((id) => session.open(() => id));

function opened(view, pixels) {
  const { film, entry } = view;
  viewer.resetWindow(film, pixels);
  Object.assign(shown, { whole: false, chosen: 0, cursor: 0, pointed: null });
  const needsSpine = film && !gradesOnly && !film.corners && !film.is_mapped && !entry.done && !entry.reviewed;
  tools.take(needsSpine ? "place" : "select");
  byId("note").disabled = !film;
  byId("details").scrollTop = 0;
  list.point(entry.id);
  beside.turnTo(entry.id);
  history.replaceState(null, "", `#${encodeURIComponent(entry.id)}`);
  frame();
  updated(view);
  viewer.draw();
  return list.toDoAfter(entry.id);
}

function updated(view, edit) {
  const [before, after] = [viewer.film, view.film].map((film) => [!film?.corners, film?.turns, film?.inverted].join());
  viewer.film = view.film;
  if (before !== after) commands.resetView();
  else if (edit?.action === "shift_levels" && viewer.fitted) frame();
  if (view.cell) shown.cursor = CELLS.indexOf(view.cell) + (edit?.action === "redo");
  shown.chosen = Math.min(Math.max(shown.chosen, 0), (view.film?.deposits.length ?? 0) - 1);
  const note = session.notes.get(view.entry.id)?.text ?? view.note;
  if (byId("note").value !== note) byId("note").value = note;
  list.update(view.entry);
  fillPanel(view);
  pointAtDeposit(view, shown.chosen);
  regrade();
}

function failed(text) {
  const forgotten = keys.forget() ? " The keys that you typed after it were not used." : "";
  warn(text + forgotten + (session.notes.size ? " Your note is kept in this tab, and is saved with your next edit." : ""));
  if (!session.view) return;
  const ungraded = CELLS.findIndex((cell) => !(cell in session.view.graded));
  if (ungraded >= 0) shown.cursor = ungraded;
  regrade();
}

function busy() {
  keys.catchUp();
  const { view, waiting, unsaved, notes } = session;
  const state = view?.entry.done ? `✓ ${view.entry.reviewed}` : view?.entry.reviewed ? "Saved, not yet accepted" : "";
  say("saved", unsaved.length ? "Saving…" : waiting ? "Opening…" : notes.size ? "Note not saved" : state);
  byId("saved").className = !waiting && !notes.size && view?.entry.done ? "done" : "";
  document.body.setAttribute("aria-busy", waiting > 0);
  redraw();
}

function drawn(canvas) {
  const twin = Object.assign(byId("plain").querySelector("canvas"), { width: canvas.width, height: canvas.height });
  if (!byId("plain").hidden && canvas.width && canvas.height) twin.getContext("2d").drawImage(canvas, 0, 0);
  beside.follow();
  redraw();
}

function regrade() {
  fillGrades(session.view, gradesOf(session.view, session.unsaved), shown.cursor);
  redraw();
}

function redraw() {
  const { view } = session;
  const unsaved = [...session.unsaved, tools.draft].filter(Boolean);
  const hidesTwin = !shown.twin || !byId("other").hidden;
  if (byId("plain").hidden !== hidesTwin) viewer.changed();
  byId("plain").hidden = hidesTwin;
  drawOverlay(viewer, {
    ...shown,
    view,
    cells: view && gradesOf(view, unsaved).cells,
    cursor: CELLS[shown.cursor],
    showsOverlay: shown.overlay && !shown.peeking,
    editable: !gradesOnly,
    unsaved,
    brush: tools.brush,
  });
  const pressed = {
    overlay: shown.overlay,
    twin: !hidesTwin,
    visits: beside.index >= 0,
    whole: shown.whole,
    even: viewer.isEven,
  };
  for (const tool of ["select", "paint", "erase", "place"]) pressed[tool] = tools.tool === tool;
  const possible = {
    startAgain: view?.film && view.entry.reviewed,
    rejectAll: view?.film?.is_mapped,
    levelsUp: view?.film?.corners,
    levelsDown: view?.film?.corners,
    visits: beside.others.length,
  };
  for (const button of document.querySelectorAll("[data-command]")) {
    const { command } = button.dataset;
    if (command in pressed) button.setAttribute("aria-pressed", pressed[command]);
    button.disabled = command in possible && !possible[command];
  }
}

function frame() {
  const { film, entry } = session.view;
  if (!film) return;
  if (shown.whole || !film.corners) return viewer.fit([0, 0, film.width, film.height]);
  const edges = film.box.map((at) => at - 0.5);
  const points = [...film.corners.flat(), edges.slice(0, 2), edges.slice(2), ...(film.guides?.labels.flat() ?? [])];
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [left, top, right, bottom] = [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
  const length = film.turns % 2 ? right - left : bottom - top;
  const below = entry.flags.includes("levels") ? SHOWS_ITS_NEIGHBOURS : MARGIN.along;
  const onScreen = [MARGIN.across, MARGIN.along, MARGIN.across, below]; // clockwise from the left
  const margin = (side) => length * onScreen[(side + film.turns) % 4];
  viewer.fit([left - margin(0), top - margin(1), right + margin(2), bottom + margin(3)]);
}

function choose(index, scroll = true) {
  if (index === shown.chosen || !viewer.film?.deposits[index]) return;
  shown.chosen = index;
  pointAtDeposit(session.view, index, scroll);
  redraw();
}

function toggleDeposit(index) {
  const deposit = viewer.film?.deposits[index];
  if (!deposit || gradesOnly) return;
  choose(index);
  // The server decides which it is, since edits that are not yet answered may have changed that.
  session.edit({ action: "reject_or_restore", points: [deposit.peak] });
}

function showCause(flag) {
  const points = viewer.film.causes[flag].flat();
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [down, across] = viewer.film.spacing.map((mm) => ROUND_A_CAUSE_MM / mm);
  viewer.fit([Math.min(...xs) - across, Math.min(...ys) - down, Math.max(...xs) + across, Math.max(...ys) + down]);
  changeView({ pointed: flag, overlay: true });
}

function pointAtCell(place) {
  shown.cursor = Math.min(Math.max(place, 0), CELLS.length);
  regrade();
}

function gradeCells(cells, cursor) {
  if (tools.tool === "place") tools.take("select");
  session.edit({ action: "grade", cells });
  pointAtCell(cursor);
}

function grade(value) {
  const cell = CELLS[shown.cursor];
  if (cell) gradeCells({ [cell]: value }, shown.cursor + 1);
  else warn("That was the last cell. Press Enter to accept, or choose a cell to change.");
}

function ungrade(place) {
  const cell = CELLS[place];
  if (cell in gradesOf(session.view, session.unsaved).graded) session.edit({ action: "ungrade", cell });
  pointAtCell(place);
}

const alike = (cells, value) => Object.fromEntries(cells.map((cell) => [cell, value]));

function accept() {
  if (!list.shown.length) warn("Nothing was accepted, since no film is listed. Clear the search to go on.");
  else if (viewer.film) session.edit({ action: "accept" }, nextAfterAccepting);
  else session.open(passOver);
}

function nextAfterAccepting() {
  const [{ entry, score }, next] = [session.view, nextToDo()];
  const last = next === undefined ? ` ${byId("message").textContent}` : "";
  if (score.aac24 == null) warn(`${entry.id} is finished, and has no AAC-24.${last}`);
  return next;
}

function firstFound() {
  if (!list.shown.length) return; // the keys stay in the search, and off the film
  byId("search").blur();
  session.open(() => list.shown[0]);
}

async function firstFilm() {
  const entries = await fetchList();
  list.fill(entries);
  if (!entries.length) say("problem", "There is no film on which readers differ.");
  return (entries.find(({ id }) => location.hash === `#${encodeURIComponent(id)}`) ?? entries[0])?.id;
}

function nextToDo() {
  const [id] = list.toDoAfter(session.id);
  if (id === undefined) say("message", "That was the last film to do in this list. All is saved.");
  return id;
}

// A film that cannot be shown cannot be accepted either.
function passOver() {
  if (viewer.film) return;
  list.passedOver.add(session.id);
  return nextToDo();
}

function changeView(change) {
  Object.assign(shown, change);
  redraw();
}

const onFilm =
  (command) =>
  (...given) =>
    viewer.film && command(...given);
const onMap = (command) => (gradesOnly ? () => {} : onFilm(command));
const edit = (action, more) => onMap(() => session.edit({ action, ...more }));
const take = (tool) => onMap(() => tools.take(tools.tool === tool ? "select" : tool));
const step = (by) => onFilm(() => (gradesOnly ? pointAtCell(shown.cursor + by) : choose(shown.chosen + by)));
const commands = {
  accept,
  next: () => session.open(() => list.neighbour(session.id, 1)),
  previous: () => session.open(() => list.neighbour(session.id, -1)),
  firstFound,
  down: step(1),
  up: step(-1),
  grade: onFilm(grade),
  nextCell: onFilm(() => pointAtCell(shown.cursor + 1)),
  previousCell: onFilm(() => pointAtCell(shown.cursor - 1)),
  rubOut: onFilm(() => ungrade(shown.cursor - 1)),
  ungrade: onFilm(() => ungrade(Math.min(shown.cursor, CELLS.length - 1))),
  adopt: onFilm((index) => gradeCells(session.view.readings[index].cells, CELLS.length)),
  toggleChosen: () => toggleDeposit(shown.chosen),
  rejectAll: gradesOnly ? onFilm(() => gradeCells(alike(CELLS, 0), CELLS.length)) : edit("reject"),
  levelsUp: edit("shift_levels", { toward: "head" }),
  levelsDown: edit("shift_levels", { toward: "foot" }),
  markLevel: onFilm((level) => {
    const cells = WALLS.map((wall) => `${level}_${wall}`);
    if (gradesOnly || !viewer.film.corners) gradeCells(alike(cells, null), CELLS.indexOf(cells[1]) + 1);
    else session.edit({ action: "mark_level", level });
  }),
  showCause,
  startAgain: edit("start_again"),
  undo: () => tools.takeBackClick() || session.takeBack("undo"),
  redo: () => session.takeBack("redo"),
  select: take("select"),
  paint: take("paint"),
  erase: take("erase"),
  place: onMap(() => tools.tool === "place" || tools.take("place")), // the advice says to press S
  smallerBrush: () => tools.sizeBrush(1 / 1.4),
  largerBrush: () => tools.sizeBrush(1.4),
  overlay: () => changeView({ overlay: !shown.overlay }),
  peek: (peeking) => changeView({ peeking }),
  twin: () => changeView({ twin: !shown.twin }),
  visits: onFilm(() => beside.next()),
  even: () => viewer.resetWindow(viewer.film, viewer.stored, !viewer.isEven),
  whole: onFilm(() => {
    shown.whole = !shown.whole;
    frame();
  }),
  resetView: onFilm(() => {
    Object.assign(shown, { whole: false, pointed: null });
    viewer.resetWindow();
    frame();
  }),
  zoomIn: onFilm(() => viewer.zoom(1.3)),
  zoomOut: onFilm(() => viewer.zoom(1 / 1.3)),
  note: () => byId("note").focus(),
  search: () => byId("search").select(),
  help: () => (byId("help").open ? byId("help").close() : byId("help").showModal()),
};

const keys = new Keys(commands, { isBetweenFilms: () => session.moves > 0, warn });
for (const slider of ["window", "level"]) byId(slider).addEventListener("input", () => viewer.windowed());
byId("note").addEventListener("input", ({ target }) => session.writeNote(target.value));
byId("note").addEventListener("blur", () => session.saveNotes());
// On the press, since an answer from the server may replace the cell before the button is let go.
byId("cells").addEventListener("pointerdown", ({ target: { dataset } }) => {
  if (dataset.cell) pointAtCell(CELLS.indexOf(dataset.cell));
});
byId("deposits").addEventListener("click", ({ target }) => {
  const index = Number(target.closest("[data-deposit]")?.dataset.deposit);
  if (target.matches("button")) toggleDeposit(index);
  else choose(index, false);
});
window.addEventListener("beforeunload", (event) => {
  session.saveNotes(); // one that is still being typed
  if (session.unsaved.length || session.notes.size) event.preventDefault();
});

session.open(firstFilm);
