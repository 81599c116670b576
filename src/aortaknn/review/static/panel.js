// Beside the film: its score, its cells as they lie on the film, its flags and its deposits.

import { fetchPictures } from "./api.js";
import { byId, html, say } from "./dom.js";
import { LEVELS, WALLS } from "./overlay.js";

const ADVICE = {
  no_spine: "Place them with the Spine tool (S) or, if the film shows no spine, press Enter.",
  corners: "Drag them, or place the spine anew with S.",
  levels: "Count up from the sacrum, and move them with U or D.",
  side: "If the spine faces the wrong way, place it anew with S.",
  settings_changed: "Accept it again to measure it anew.",
};

export function fillPanel(view) {
  const { entry, score, film } = view;
  const deposits = film?.deposits ?? [];
  const count = deposits.filter((one) => one.number).length;
  const sides = { left: ["◀ Belly", "Back ▶"], right: ["◀ Back", "Belly ▶"] }[film?.anterior] ?? [];
  say("left-side", sides[0]);
  say("right-side", sides[1]);
  say("problem", view.problem);
  say("film-id", entry.id);
  say("aac24", String(score.aac24 ?? "–"));
  say("category", score.category);
  say("about-score", aboutScore(score));
  say("deposit-count", score.status !== "failed" && `${count || "No"} deposit${count === 1 ? "" : "s"}`);
  say("facts", facts(view));
  byId("cells").replaceChildren(...cells(view));
  const flags = view.doubts.map(([flag, text]) => (ADVICE[flag] && !entry.done ? `${text}. ${ADVICE[flag]}` : text));
  const doubts = [view.tables, ...flags, !entry.flags.includes("no_spine") && score.reason];
  byId("doubts").replaceChildren(...doubts.filter(Boolean).map((doubt) => html("li", {}, doubt)));
  byId("deposits").replaceChildren(...deposits.map(deposit));
}

let pictured = {}; // the last deposit's pictures, so that they do not blink at each edit

export async function pointAtDeposit({ entry, film }, index, scroll) {
  const items = [...byId("deposits").children];
  for (const [place, item] of items.entries()) item.classList.toggle("chosen", place === index);
  if (!items[index]) return;
  if (scroll) items[index].scrollIntoView({ block: "nearest" });
  const { peak } = film.deposits[index];
  const key = JSON.stringify([entry.id, peak, film.corners]);
  if (pictured.key !== key) pictured = { key, pictures: fetchPictures(entry.id, peak).catch(() => []) };
  const [own, ...voters] = (await pictured.pictures).map(([title, src]) => html("img", { src, title, alt: title }));
  const figure = (caption, ...images) =>
    images[0] ? [html("figure", {}, ...images, html("figcaption", {}, caption))] : [];
  items[index].lastChild.replaceChildren(
    ...figure("This film", own),
    ...figure("The most alike calcium in training", ...voters),
  );
}

function aboutScore({ reviewed, aac24, aac24_automatic, aac24_low, aac24_high, aac8 }) {
  return [
    aac24_low !== aac24_high && `90% interval ${aac24_low} to ${aac24_high}`,
    reviewed && aac24 !== aac24_automatic && `the model said ${aac24_automatic ?? "nothing"}`,
    Number.isInteger(aac8) && `AAC-8: ${aac8}`,
  ]
    .filter(Boolean)
    .join("\n");
}

function facts({ film, score, warnings, data }) {
  return [
    score.reviewed && `Last edited by ${score.reviewed_by}, ${new Date(score.reviewed_at).toLocaleString()}.`,
    film?.turns && `The image is shown turned ${90 * film.turns}° clockwise.`,
    film?.inverted && "The image is a negative, and is shown inverted.",
    score.spacing_source === "estimated" && "The pixel size is estimated, so lengths are rough.",
    ...(score.landmarks_source === "corrected" ? [] : warnings), // they are of the model's own corners
    data,
  ]
    .filter(Boolean)
    .join("\n");
}

// The spine's column stands on its own side.
function cells({ film, score }) {
  const inOrder = (row) => html("tr", {}, ...(film?.anterior === "right" ? row.reverse() : row));
  const rows = LEVELS.map((level, index) => {
    const grades = WALLS.map((wall) => {
      const grade = score[`${level}_${wall}`] ?? "?";
      return html("td", { "data-cell": `${level}_${wall}`, "data-grade": grade }, String(grade));
    });
    const button = html(
      "button",
      {
        "data-level": level,
        "aria-pressed": Boolean(film?.unreadable.includes(level)),
        title: `Mark ${level} unreadable, or readable again (${index + 1})`,
      },
      level,
    );
    return inOrder([...grades, html("th", {}, button)]);
  });
  const titles = ["Anterior", "Posterior", ""].map((title) => html("th", {}, title));
  return [inOrder(titles), ...rows];
}

function deposit({ number, level, wall, length_mm, probability, votes }, index) {
  const place = [[level, wall].filter(Boolean).join(" "), length_mm && `${length_mm.toFixed(0)} mm long`];
  const reasons = [
    probability ? `probability ${probability.toFixed(2)}` : "drawn or cut by the reader",
    votes && `${votes[0]} of ${votes[1]} neighbours`,
  ];
  return html(
    "li",
    { class: number ? "" : "rejected", "data-deposit": index },
    html(
      "div",
      {},
      html("p", {}, html("b", {}, number ? `${number} ` : ""), number ? place.filter(Boolean).join(", ") : "Rejected"),
      html("p", { class: "faint" }, reasons.filter(Boolean).join(", ")),
    ),
    html("button", {}, number ? "Reject" : "Restore"),
    html("div", { class: "patches" }),
  );
}
