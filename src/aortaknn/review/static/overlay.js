// What is drawn over the film: levels, corners, deposits and grades, and the tool in use.

import { byId, svg } from "./dom.js";

export const LEVELS = ["L1", "L2", "L3", "L4"];
export const WALLS = ["anterior", "posterior"];
export const CORNERS = ["anterior_superior", "anterior_inferior", "posterior_superior", "posterior_inferior"];

const NUMBER = { away: 18, width: 16, height: 11 }; // in screen pixels

const line = (kind, points) => svg("polyline", { class: kind, points: points.join(" ") });
const circle = (kind, [cx, cy], r, more = {}) => svg("circle", { class: kind, cx, cy, r, ...more });
const text = (kind, [x, y], words) => svg("text", { class: kind, x, y }, words);

// `unsaved` are the edits that the server has yet to answer, and the one that is being made.
export function drawOverlay(viewer, { view, chosen, showsOverlay, unsaved, brush }) {
  const [plain, marked] = ["plain", "marked"].map((id) => byId(id).querySelector("svg"));
  const film = view?.film;
  plain.replaceChildren(...(film ? inHand(viewer, unsaved, brush) : []));
  marked.replaceChildren();
  if (!film) return;
  const { a, b, c, d, e, f } = viewer.matrix;
  const onFilm = svg("g", { id: "on-film", transform: `matrix(${[a, b, c, d, e, f].join(" ")})` });
  marked.append(onFilm);
  if (showsOverlay) {
    if (view.score.status !== "failed") onFilm.append(svg("path", { class: "band", d: film.band }));
    if (film.guides)
      onFilm.append(
        ...film.guides.borders.map((ends) => line("border", ends)),
        line("between", film.guides.between_walls),
      );
    // A click near a deposit counts, unless it is inside another.
    onFilm.append(
      ...film.deposits.map((one, index) => svg("path", { class: "reach", d: one.outline, "data-deposit": index })),
    );
    onFilm.append(...film.deposits.map((one, index) => deposit(one, index, index === chosen)));
    marked.append(...numbers(viewer, film), ...grades(viewer, view), ...corners(viewer, film, unsaved));
  }
  marked.append(...inHand(viewer, unsaved, brush));
}

function deposit({ outline, number }, index, isChosen) {
  return svg(
    "g",
    { class: `deposit ${number ? "" : "rejected"} ${isChosen ? "chosen" : ""}`, "data-deposit": index },
    svg("path", { class: "halo", d: outline }),
    svg("path", { class: "outline", d: outline }),
  );
}

// Inward of each deposit, clear of the grades, and only where there is room.
function numbers(viewer, film) {
  const placed = [];
  for (const { peak, wall, number } of film.deposits) {
    const [peakX, y] = viewer.toScreen(peak);
    const x = peakX + ((film.anterior === "left") === (wall === "anterior") ? NUMBER.away : -NUMBER.away);
    const isFree = placed.every(
      (other) => Math.abs(other.x - x) > NUMBER.width || Math.abs(other.y - y) > NUMBER.height,
    );
    if (number && isFree) placed.push({ x, y, number });
  }
  return placed.map(({ x, y, number }) => text("number", [x, y], String(number)));
}

function grades(viewer, { film, score }) {
  return (film.guides?.labels ?? []).flatMap((spots, index) => {
    const [name, ...walls] = spots.map((spot) => viewer.toScreen(spot));
    const cells = WALLS.map((wall) => score[`${LEVELS[index]}_${wall}`]);
    return [
      text("level", name, LEVELS[index]),
      ...cells.flatMap((grade, wall) => [
        svg("rect", { class: "badge", x: walls[wall][0] - 10, y: walls[wall][1] - 10, width: 20, height: 20, rx: 4 }),
        text(`grade ${grade ? "calcified" : ""}`, walls[wall], String(grade ?? "?")),
      ]),
    ];
  });
}

function corners(viewer, film, unsaved) {
  return (film.corners ?? []).flatMap((body, index) => {
    const level = LEVELS[index];
    const spots = CORNERS.map((corner, which) => {
      const moved = unsaved.findLast((edit) => edit.level === level && edit.corner === corner);
      return viewer.toScreen(moved ? moved.points[0] : body[which]);
    });
    const handles = spots.flatMap((spot, which) => [
      circle("ring under", spot, 4.5),
      circle("corner", spot, 4.5, { "data-level": level, "data-corner": CORNERS[which] }),
      circle("ring", spot, 4.5),
    ]);
    return [
      line(
        "body",
        [0, 1, 3, 2, 0].map((which) => spots[which]),
      ),
      ...handles,
    ];
  });
}

function inHand(viewer, unsaved, brush) {
  const marks = brush ? [circle("brush", viewer.toScreen(brush.at), (brush.radius + 0.5) * viewer.scale)] : [];
  for (const { action, points, radius } of unsaved) {
    const spots = points?.map((point) => viewer.toScreen(point));
    if (action === "place_spine") marks.push(...spots.map((spot) => circle("ring", spot, 4.5)));
    if (action === "paint" || action === "erase") {
      marks.push(line(`stroke ${action}`, [spots[0], ...spots]));
      marks.at(-1).setAttribute("stroke-width", (2 * radius + 1) * viewer.scale);
    }
  }
  return marks;
}
