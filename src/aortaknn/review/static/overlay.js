// What is drawn over the film: levels, corners, deposits and grades, and the tool in use.

import { byId, svg } from "./dom.js";
import { gradeText, LEVELS, WALLS } from "./grades.js";

const ALWAYS_SHOWN = ["metal", "cut_off"];
const CORNERS = ["anterior_superior", "anterior_inferior", "posterior_superior", "posterior_inferior"];

const NUMBER = { away: 18, width: 16, height: 11 }; // in screen pixels

const line = (kind, points) => svg("polyline", { class: kind, points: points.join(" ") });
const circle = (kind, [cx, cy], r, more = {}) => svg("circle", { class: kind, cx, cy, r, ...more });
const text = (kind, [x, y], words) => svg("text", { class: kind, x, y }, words);

// `unsaved` are the edits that the server has yet to answer, and the one that is being made.
export function drawOverlay(viewer, { view, cells, cursor, chosen, pointed, showsOverlay, editable, unsaved, brush }) {
  const [plain, marked] = ["plain", "marked"].map((id) => byId(id).querySelector("svg"));
  const film = view?.film;
  plain.replaceChildren(...(film ? inHand(viewer, unsaved, brush) : []));
  marked.replaceChildren();
  if (!film) return;
  const { a, b, c, d, e, f } = viewer.matrix;
  const onFilm = svg("g", { id: "on-film", transform: `matrix(${[a, b, c, d, e, f].join(" ")})` });
  marked.append(onFilm);
  if (showsOverlay) {
    if (film.is_mapped) onFilm.append(svg("path", { class: "band", d: film.band }));
    if (film.guides)
      onFilm.append(
        ...film.guides.borders.map((ends) => line("border", ends)),
        line("between", film.guides.between_walls),
      );
    marked.append(...causes(viewer, film, pointed));
    // A click near a deposit counts, unless it is inside another.
    onFilm.append(
      ...film.deposits.map((one, index) => svg("path", { class: "reach", d: one.outline, "data-deposit": index })),
    );
    onFilm.append(...film.deposits.map((one, index) => deposit(one, index, index === chosen)));
    marked.append(...numbers(viewer, film), ...grades(viewer, film, cells, cursor));
    if (editable) marked.append(...lineHandles(viewer, film, unsaved), ...corners(viewer, film, unsaved));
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

// The cause of the flag that is `pointed` at, and always those that would be hard to find.
function causes(viewer, film, pointed) {
  return Object.entries(film.causes ?? {}).flatMap(([flag, outlines]) =>
    outlines.flatMap((outline) => {
      if (flag !== pointed && !ALWAYS_SHOWN.includes(flag)) return [];
      const spots = outline.map((point) => viewer.toScreen(point));
      const [xs, ys] = [0, 1].map((axis) => spots.map((spot) => spot[axis]));
      const above = [(Math.min(...xs) + Math.max(...xs)) / 2, Math.min(...ys) - NUMBER.height];
      return [line(`cause ${flag}`, [...spots, spots[0]]), text("cause-name", above, flag.replace("_", " "))];
    }),
  );
}

function lineHandles(viewer, film, unsaved) {
  return Object.entries((film.is_mapped && film.guides?.handles) || {}).flatMap(([handle, at]) => {
    const spot = viewer.toScreen(unsaved.findLast((edit) => edit.handle === handle)?.points[0] ?? at);
    return [circle("ring under", spot, 4.5), circle("grip", spot, 4.5, { "data-handle": handle }), circle("ring of-line", spot, 4.5)];
  });
}

// `cursor` names the cell that the next key grades.
function grades(viewer, film, cells, cursor) {
  return (film.guides?.labels ?? []).flatMap((spots, index) => {
    const [name, ...walls] = spots.map((spot) => viewer.toScreen(spot));
    const names = WALLS.map((wall) => `${LEVELS[index]}_${wall}`);
    return [
      text("level", name, LEVELS[index]),
      ...walls.flatMap(([x, y], wall) => [
        svg("rect", { class: names[wall] === cursor ? "badge next" : "badge", x: x - 10, y: y - 10, width: 20, height: 20, rx: 4 }),
        text(`grade ${cells[names[wall]] ? "calcified" : ""}`, [x, y], gradeText(cells[names[wall]])),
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
