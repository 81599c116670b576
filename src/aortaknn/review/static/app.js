// The page: it joins the list, the film, the panel and the commands.

import { fetchList } from "./api.js";
import { byId, say } from "./dom.js";
import { listen } from "./keys.js";
import { FilmList } from "./list.js";
import { drawOverlay } from "./overlay.js";
import { fillPanel, pointAtDeposit } from "./panel.js";
import { Session } from "./session.js";
import { Tools } from "./tools.js";
import { Viewer } from "./viewer.js";

const MARGIN = { across: 0.04, along: 0.13 }; // round L1-L4 and the band, as shares of their length
const SHOWS_ITS_NEIGHBOURS = 0.5; // the margin that brings the sacrum into view, to count the levels from

const shown = { chosen: 0, overlay: true, peeking: false, whole: false };
const viewer = new Viewer(redraw);
const session = new Session({ opened, updated, busy, warn: (text) => say("message", text) });
const tools = new Tools(viewer, { edit: (edit) => session.edit(edit), toggleDeposit, choose, redraw });
const entries = await fetchList().catch((error) => say("problem", error.message) ?? []);
const list = new FilmList(entries, (id) => session.open(() => id));

function opened(view, pixels) {
  const { film, entry } = view;
  viewer.show(film, pixels);
  Object.assign(shown, { whole: false, chosen: 0 });
  tools.take(film && !film.corners && !entry.done && view.score.status === "failed" ? "place" : "select");
  Object.assign(byId("note"), { value: view.note, disabled: !film });
  byId("details").scrollTop = 0;
  list.point(entry.id);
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
  shown.chosen = Math.min(Math.max(shown.chosen, 0), (view.film?.deposits.length ?? 0) - 1);
  list.update(view.entry);
  fillPanel(view);
  pointAtDeposit(view, shown.chosen);
  redraw();
}

function busy() {
  const { view, waiting, unsaved } = session;
  const state = view?.entry.done ? `✓ ${view.entry.reviewed}` : view?.entry.reviewed ? "Saved, not yet accepted" : "";
  say("saved", unsaved.length ? "Saving…" : waiting ? "Opening…" : state);
  byId("saved").className = !waiting && view?.entry.done ? "done" : "";
  document.body.setAttribute("aria-busy", waiting > 0);
  redraw();
}

function redraw() {
  const { view } = session;
  const unsaved = [...session.unsaved, tools.draft].filter(Boolean);
  drawOverlay(viewer, {
    view,
    chosen: shown.chosen,
    showsOverlay: shown.overlay && !shown.peeking,
    unsaved,
    brush: tools.brush,
  });
  const pressed = { overlay: shown.overlay, twin: !byId("plain").hidden, whole: shown.whole, even: viewer.isEven };
  for (const tool of ["select", "paint", "erase", "place"]) pressed[tool] = tools.tool === tool;
  const possible = {
    undo: view?.undoes,
    startAgain: view?.film && view.entry.reviewed,
    rejectAll: hasDeposits(),
    levelsUp: view?.film?.corners,
    levelsDown: view?.film?.corners,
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
  if (!deposit) return;
  choose(index);
  // The server decides which it is, since edits that are not yet answered may have changed that.
  session.edit({ action: "reject_or_restore", points: [deposit.peak] });
}

function hasDeposits() {
  return viewer.film?.deposits.some((one) => one.number);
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
const edit = (action, more) => onFilm(() => session.edit({ action, ...more }));
const take = (tool) => onFilm(() => tools.take(tools.tool === tool ? "select" : tool));
const commands = {
  accept: () => (viewer.film ? session.edit({ action: "accept" }, { then: nextToDo }) : session.open(passOver)),
  next: () => session.open(() => list.neighbour(session.id, 1)),
  previous: () => session.open(() => list.neighbour(session.id, -1)),
  firstFound: () => session.open(() => list.shown[0]),
  nextDeposit: () => choose(shown.chosen + 1),
  previousDeposit: () => choose(shown.chosen - 1),
  toggleChosen: () => toggleDeposit(shown.chosen),
  rejectAll: onFilm(() => session.edit({ action: "reject" }, { isNeeded: hasDeposits })),
  levelsUp: edit("shift_levels", { toward: "head" }),
  levelsDown: edit("shift_levels", { toward: "foot" }),
  markLevel: (level) => edit("mark_level", { level })(),
  startAgain: edit("start_again"),
  undo: () => tools.takeBackClick() || edit("undo")(),
  select: take("select"),
  paint: take("paint"),
  erase: take("erase"),
  place: take("place"),
  smallerBrush: () => tools.sizeBrush(1 / 1.4),
  largerBrush: () => tools.sizeBrush(1.4),
  overlay: () => changeView({ overlay: !shown.overlay }),
  peek: (peeking) => changeView({ peeking }),
  twin: () => (byId("plain").hidden = !byId("plain").hidden),
  even: () => viewer.toggleEven(),
  whole: onFilm(() => {
    shown.whole = !shown.whole;
    frame();
  }),
  resetView: onFilm(() => {
    shown.whole = false;
    viewer.resetWindow();
    frame();
  }),
  zoomIn: onFilm(() => viewer.zoom(1.3)),
  zoomOut: onFilm(() => viewer.zoom(1 / 1.3)),
  note: () => byId("note").focus(),
  search: () => byId("search").select(),
  help: () => (byId("help").open ? byId("help").close() : byId("help").showModal()),
};

listen(commands);
byId("note").addEventListener("change", ({ target }) => edit("note", { text: target.value })());
byId("cells").addEventListener(
  "click",
  ({ target }) => target.dataset.level && commands.markLevel(target.dataset.level),
);
byId("deposits").addEventListener("click", ({ target }) => {
  const index = Number(target.closest("[data-deposit]")?.dataset.deposit);
  if (target.matches("button")) toggleDeposit(index);
  else choose(index, false);
});
window.addEventListener("beforeunload", (event) => {
  byId("note").blur(); // which saves a note that is being typed
  if (session.unsaved.length) event.preventDefault();
});

const asked = entries.find(({ id }) => location.hash === `#${encodeURIComponent(id)}`);
session.open(() => (asked ?? entries[0])?.id);
