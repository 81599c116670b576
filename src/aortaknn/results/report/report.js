const viewer = document.querySelector("dialog");
for (const button of document.querySelectorAll("button.enlarge")) {
  button.addEventListener("click", () => {
    viewer.querySelector("div").replaceChildren(button.querySelector("img").cloneNode());
    viewer.showModal();
    viewer.scrollTo(0, 0);
  });
}
viewer.addEventListener("click", () => viewer.close());

// The page comes unfolded, so that nothing is hidden where scripts do not run. It is printed unfolded too.
let folded = [...document.querySelectorAll("details")].slice(1);
const setOpen = (open) => folded.forEach((details) => (details.open = open));
setOpen(false);
addEventListener("beforeprint", () => {
  folded = document.querySelectorAll("details:not([open])");
  setOpen(true);
});
addEventListener("afterprint", () => setOpen(false));
