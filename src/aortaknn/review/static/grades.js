// The eight cells, as they lie on the film. A grade shows as soon as it is typed, before the server has it.

import { byId, html, say } from "./dom.js";

export const LEVELS = ["L1", "L2", "L3", "L4"];
export const WALLS = ["anterior", "posterior"];
export const CELLS = LEVELS.flatMap((level) => WALLS.map((wall) => `${level}_${wall}`));

// A grade is a number, null if the wall is unreadable, or undefined if there is none yet.
export const gradeText = (grade) => (grade === undefined ? "·" : String(grade ?? "?"));

// { cells, graded }: every cell's grade, and those that the reader gave by hand.
export function gradesOf({ score, graded: saved }, unsaved) {
  const graded = { ...saved };
  for (const edit of unsaved) {
    if (edit.action === "grade") Object.assign(graded, edit.cells);
    if (edit.action === "ungrade") delete graded[edit.cell];
  }
  const measured = (cell) => (cell in saved ? undefined : score[cell]);
  return { graded, cells: Object.fromEntries(CELLS.map((cell) => [cell, cell in graded ? graded[cell] : measured(cell)])) };
}

// `cursor` is the place in CELLS of the next grade that is typed.
export function fillGrades(view, { cells, graded }, cursor) {
  const disputed = (cell) => new Set(view.readings?.filter((one) => one.is_reader).map((one) => one.cells[cell])).size > 1;
  const marks = (cell) => ({ class: disputed(cell) ? "disputed" : "" });
  const own = table(view, cells, levelButton(view), (cell) => ({
    "data-cell": cell,
    class: `${marks(cell).class} ${cell in graded ? "by-hand" : ""}`,
    "aria-current": cell === CELLS[cursor],
  }));
  const titles = ["Anterior", "Posterior", ""].map((title) => html("th", {}, title));
  byId("cells").replaceChildren(inOrder(view, titles), ...own);
  const grades = Object.values(cells);
  const isWhole = grades.every(Number.isInteger);
  const total = isWhole ? grades.reduce((sum, grade) => sum + grade) : null;
  say("aac24", String(total ?? "–"));
  say("category", total === view.score.aac24 && view.score.category);
  say("next-cell", CELLS[cursor]?.replace("_", " ") ?? "Enter accepts");
  byId("readings").replaceChildren(...(view.readings ?? []).map((one, index) => reading(view, one, index, marks)));
}

function reading(view, { reader, aac24, cells, note }, index, marks) {
  return html(
    "li",
    {},
    html("h3", {}, reader),
    html("table", { class: "grades" }, ...table(view, cells, (level) => level, marks)),
    html("button", { "data-command": "adopt", "data-value": index }, `Take ${aac24 ?? "these"}`),
    html("p", { class: "faint" }, note),
  );
}

function table(view, cells, title, attributes) {
  return LEVELS.map((level) => {
    const grades = WALLS.map((wall) => {
      const text = gradeText(cells[`${level}_${wall}`]);
      return html("td", { "data-grade": text, ...attributes(`${level}_${wall}`) }, text);
    });
    return inOrder(view, [...grades, html("th", {}, title(level))]);
  });
}

// The spine's column stands on its own side.
const inOrder = ({ film }, row) => html("tr", {}, ...(film?.anterior === "right" ? row.reverse() : row));

const levelButton = ({ film }) => (level) =>
  html(
    "button",
    {
      "data-command": "markLevel",
      "data-value": JSON.stringify(level),
      "data-level": level,
      "aria-pressed": Boolean(film?.unreadable.includes(level)),
      title: `Mark ${level} unreadable (Shift+${level[1]})`,
    },
    level,
  );
