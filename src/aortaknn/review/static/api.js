// The server. This file's own address holds the token, and so do the addresses made from it.

const KEPT_IMAGES = 5;
const images = new Map();

async function ask(name, query, options) {
  const address = new URL(`../${name}?${new URLSearchParams(query)}`, import.meta.url);
  const response = await fetch(address, options).catch(() => {
    throw new Error("The server does not answer, so nothing more is saved. Is `aortaknn review` still running?");
  });
  const { status, headers } = response;
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status, noteSaved: headers.has("Note-Saved") });
  return response;
}

export const fetchList = async () => (await ask("films")).json();

export const fetchView = async (id) => (await ask("film", { id })).json();

export const fetchVisits = async (id) => (await ask("visits", { id })).json();

export const takeBack = async (action) => (await ask(action, {}, { method: "POST" })).json();

export const fetchPictures = async (id, [x, y]) => (await ask("pictures", { id, x, y })).json();

export async function sendEdit({ entry, revision }, edit) {
  const body = JSON.stringify({ ...edit, revision });
  const headers = { "Content-Type": "application/json" };
  return (
    await ask("film", { id: entry.id }, { method: "POST", headers, body, keepalive: body.length < 60_000 })
  ).json();
}

export function fetchPixels({ entry, film }) {
  const key = `${film.image} ${entry.id}`;
  const pixels =
    images.get(key) ?? ask("pixels", { id: entry.id }).then(async (sent) => new Uint16Array(await sent.arrayBuffer()));
  images.delete(key);
  images.set(key, pixels);
  if (images.size > KEPT_IMAGES) images.delete(images.keys().next().value);
  pixels.catch(() => images.delete(key));
  return pixels;
}

// One at a time, so that the reader's own edits come first. A fault shows when that film is opened.
export async function readAhead(ids, isStillWanted) {
  for (const id of ids) {
    if (!isStillWanted()) return;
    await fetchView(id)
      .then((view) => view.film && fetchPixels(view))
      .catch(() => {});
  }
}
