// Beside the film: what is said of its score, its flags and its deposits.

import { fetchPictures } from "./api.js";
import { byId, html, say } from "./dom.js";

export function fillPanel(view) {
  const { entry, score, film } = view;
  const deposits = film?.deposits ?? [];
  const count = deposits.filter((one) => one.number).length;
  const sides = { left: ["◀ Belly", "Back ▶"], right: ["◀ Back", "Belly ▶"] }[film?.anterior] ?? [];
  say("left-side", sides[0]);
  say("right-side", sides[1]);
  say("problem", view.problem);
  say("film-id", entry.id);
  say("about-score", aboutScore(score, view.graded));
  say("deposit-count", film?.is_mapped && `${count || "No"} deposit${count === 1 ? "" : "s"}`);
  say("facts", facts(view));
  const doubts = [[null, view.tables], ...view.doubts, [null, !entry.flags.includes("no_spine") && score.reason]];
  byId("doubts").replaceChildren(...doubts.filter(([, text]) => text).map(([flag, text]) => doubt(flag, text, film)));
  byId("deposits").replaceChildren(...deposits.map(deposit));
}

function doubt(flag, text, film) {
  const show = html("button", { "data-command": "showCause", "data-value": JSON.stringify(flag) }, "Show");
  return html("li", {}, html("p", {}, text), film?.causes?.[flag] ? show : "");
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

function aboutScore({ reviewed, aac24, aac24_automatic, aac24_low, aac24_high, aac8 }, graded) {
  return [
    Object.keys(graded).length && "graded by hand",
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

function deposit({ number, level, wall, length_mm, probability, votes }, index) {
  const place = [[level, wall].filter(Boolean).join(" "), length_mm && `${length_mm.toFixed(0)} mm long`];
  const reasons = [
    probability ? `probability ${probability.toFixed(2)}` : "painted or cut by you",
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
