// The page comes unfolded and without its filter, so that nothing is hidden or dead where scripts do not run.

function enlargePictures() {
  const viewer = document.querySelector("dialog");
  const [stage, caption] = [viewer.querySelector("div"), viewer.querySelector("p")];
  let shown;
  let isGoingBack = false;

  const alike = () =>
    [...document.querySelectorAll(`.enlarge img.${shown.className}`)].filter((one) => !one.closest("[hidden]"));

  function show(picture) {
    shown = picture;
    stage.replaceChildren(picture.cloneNode());
    caption.textContent = `${alike().indexOf(picture) + 1} of ${alike().length}: ${picture.alt}`;
    stage.scrollTo(0, 0);
    stage.focus();
  }

  function step(by) {
    const next = alike()[alike().indexOf(shown) + by];
    if (next) show(next);
  }

  // An open picture has an entry in the history, so that Back closes it and stays on the page.
  const addEntry = () => history.pushState({ enlarged: true }, "");
  function close() {
    viewer.close();
    if (isGoingBack || !history.state?.enlarged) return;
    isGoingBack = true;
    history.back();
  }
  addEventListener("popstate", () => {
    if (!isGoingBack) viewer.close();
    else if (viewer.open) addEntry(); // it was opened again before the browser had gone back
    isGoingBack = false;
  });

  for (const button of document.querySelectorAll("button.enlarge")) {
    button.addEventListener("click", () => {
      viewer.showModal();
      show(button.querySelector("img"));
      if (!isGoingBack) addEntry();
    });
  }
  viewer.addEventListener("click", ({ target }) => (target.dataset.step ? step(+target.dataset.step) : close()));
  viewer.addEventListener("cancel", close);
  viewer.addEventListener("keydown", (event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!by || event.altKey || event.metaKey) return;
    const hiddenWidth = by < 0 ? stage.scrollLeft : stage.scrollWidth - stage.clientWidth - stage.scrollLeft;
    if (hiddenWidth > 1) return; // the key first scrolls a wide picture to its edge
    event.preventDefault();
    step(by);
  });
}

function filterFilms(table) {
  const form = document.querySelector(".filter");
  const rows = [...table.tBodies[0].rows];
  const { kind, text } = form.elements;

  function filter() {
    const wanted = text.value.trim().toLowerCase();
    for (const row of rows) {
      const isOfKind = !kind.value || row.dataset.kinds.split(" ").includes(kind.value);
      row.hidden = pictureOf(row).hidden = !(isOfKind && idOf(row).toLowerCase().includes(wanted));
    }
    const count = rows.filter((row) => !row.hidden).length;
    const terms = [kind.value && kind.selectedOptions[0].text, wanted && `ids with “${wanted}”`];
    document.querySelector(".filtered").textContent =
      count < rows.length ? `Showing ${count} of ${rows.length} films: ${terms.filter(Boolean).join(", ")}.` : "";
  }

  function choose(value) {
    [kind.value, text.value] = [value, ""];
    filter();
  }

  form.hidden = false;
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("pageshow", filter); // a browser may have restored the form
  for (const link of document.querySelectorAll("a[href^='#']")) {
    link.addEventListener("click", () => {
      if (link.dataset.kind) choose(link.dataset.kind);
      else if (targetOf(link)?.hidden) choose("");
    });
  }
}

function sortFilms(table) {
  const rows = [...table.tBodies[0].rows];
  const headings = [...table.tHead.rows[0].cells];
  const byId = new Intl.Collator("en", { numeric: true }).compare;

  // Numbers begin with the highest, and those that are missing always come last.
  function sorted(column, direction) {
    if (column === 0) return [...rows].sort((a, b) => direction * byId(idOf(a), idOf(b)));
    const value = (row) => row.cells[column].dataset.sort;
    return [...rows].sort((a, b) => !value(a) - !value(b) || direction * (value(a) - value(b)));
  }

  for (const heading of headings) {
    const button = Object.assign(document.createElement("button"), { title: "Sort" });
    button.append(...heading.childNodes);
    heading.append(button);
    const turns = heading.cellIndex ? ["descending", "ascending"] : ["ascending", "descending"];
    button.addEventListener("click", () => {
      const order = turns[turns.indexOf(heading.getAttribute("aria-sort")) + 1]; // a third click undoes it
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      if (order) heading.setAttribute("aria-sort", order);
      document.getElementById("first-order").hidden = Boolean(order);
      for (const row of order ? sorted(heading.cellIndex, order === "ascending" ? 1 : -1) : rows) {
        for (const part of new Set([row, pictureOf(row)])) part.parentNode.append(part);
      }
    });
  }
}

function foldExplanations() {
  let folded = [...document.querySelectorAll("article details")].slice(1);
  const setOpen = (open) => folded.forEach((details) => (details.open = open));
  setOpen(false);
  addEventListener("beforeprint", () => {
    folded = document.querySelectorAll("details:not([open])");
    setOpen(true);
  });
  addEventListener("afterprint", () => setOpen(false));
}

const targetOf = (link) => document.getElementById(link.getAttribute("href").slice(1));
const idOf = (row) => row.querySelector("a").textContent;
const pictureOf = (row) => targetOf(row.querySelector("a")); // the row itself, if the film is not pictured

enlargePictures();
foldExplanations();
for (const table of document.querySelectorAll("#list table")) {
  filterFilms(table);
  sortFilms(table);
}
