// Keys and buttons, which both name a command. What is typed while a film opens is kept for that film.

import { byId } from "./dom.js";

const KEYS = {
  enter: "accept",
  a: "accept",
  arrowright: "next",
  arrowleft: "previous",
  arrowdown: "down",
  arrowup: "up",
  ".": "nextCell",
  ",": "previousCell",
  backspace: "rubOut",
  x: "toggleChosen",
  delete: "toggleChosen",
  c: "rejectAll",
  u: "levelsUp",
  d: "levelsDown",
  z: "undo",
  y: "redo",
  v: "select",
  escape: "select",
  p: "paint",
  e: "erase",
  s: "place",
  "[": "smallerBrush",
  "]": "largerBrush",
  o: "overlay",
  t: "twin",
  w: "visits",
  b: "even",
  f: "whole",
  r: "resetView",
  "+": "zoomIn",
  "=": "zoomIn",
  "-": "zoomOut",
  n: "note",
  "/": "search",
  "?": "help",
};
const GRADES = { 0: 0, 1: 1, 2: 2, 3: 3, 9: null };
// A key that is held must never accept films unseen, or grade them.
const REPEATING = ["down", "up", "zoomIn", "zoomOut", "smallerBrush", "largerBrush"];
const MOVES = ["accept", "next", "previous"];

// [name, argument], or nothing. Digits go by their sign, or else by their place, for a French keyboard.
function commandOf({ key, code, shiftKey }) {
  const [sign, place] = [key.toLowerCase(), /^(?:Digit|Numpad)(\d)$/.exec(code)?.[1]];
  if (sign in GRADES) return ["grade", GRADES[sign]];
  if (sign === "z" && shiftKey) return ["redo"];
  if (Object.hasOwn(KEYS, sign)) return [KEYS[sign]];
  if (code.startsWith("Digit") && shiftKey && place >= 1 && place <= 4) return ["markLevel", `L${place}`];
  if (!shiftKey && place in GRADES) return ["grade", GRADES[place]];
}

const inText = () => document.activeElement.matches("#search, #note");

export class Keys {
  #early = []; // the keys that wait for a film
  #isCatchingUp = false;
  #isForFilm = false; // whether one of them has done something to the film that is now open

  // `page` has isBetweenFilms() and warn(text).
  constructor(commands, page) {
    Object.assign(this, { commands, page });
    document.addEventListener("click", (event) => {
      const button = event.target.closest("button");
      if (event.detail) button?.blur(); // after a mouse click, Enter must accept the film, and not click again
      const { command, value } = button?.dataset ?? {};
      if (command && !(command === "accept" && page.isBetweenFilms())) commands[command](value && JSON.parse(value));
    });
    document.addEventListener("keydown", (event) => this.#pressed(event));
    document.addEventListener("keyup", (event) => event.key === " " && commands.peek(false));
    document.addEventListener(
      "pointerup",
      () => document.activeElement.type === "range" && document.activeElement.blur(),
    );
    window.addEventListener("blur", () => commands.peek(false));
  }

  catchUp() {
    if (this.#isCatchingUp) return; // a command has called it, and must end before the next begins
    this.#isCatchingUp = true;
    while (this.#early.length && !this.page.isBetweenFilms()) {
      const event = this.#early.shift();
      const [name, argument] = commandOf(event) ?? [];
      if (inText()) {
        this.#typed(event);
      } else if (name === "accept" && !this.#isForFilm) {
        this.page.warn("This film was not accepted: it was not yet on the screen when you pressed the key.");
      } else if (name) {
        this.#run(name, argument);
      }
    }
    this.#isCatchingUp = false;
  }

  // They were meant for a film that did not come. Gives how many there were.
  forget() {
    return this.#early.splice(0).length;
  }

  #pressed(event) {
    const { key, target, repeat } = event;
    if (inText()) return event.isComposing || this.#leaveText(key);
    const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !"zy[]".includes(key.toLowerCase()); // AltGr types [ and ]
    const pressesButton = target.matches("button") && (key === "Enter" || key === " ");
    if (isShortcut || pressesButton || byId("help").open || (target.matches("input") && key.startsWith("Arrow"))) return;
    const [name, argument] = commandOf(event) ?? [];
    const waits = this.page.isBetweenFilms() || this.#early.length;
    if (!name && key !== " " && !(waits && key.length === 1)) return;
    event.preventDefault();
    if (repeat && !REPEATING.includes(name)) return;
    if (waits) this.#early.push(event);
    else if (name) this.#run(name, argument);
    else this.commands.peek(true);
  }

  #run(name, argument) {
    this.#isForFilm = !MOVES.includes(name);
    this.commands[name](argument);
  }

  #typed({ key }) {
    const field = document.activeElement;
    const { selectionStart: from, selectionEnd: to } = field;
    if (key.length === 1) field.setRangeText(key, from, to, "end");
    else if (key === "Backspace") field.setRangeText("", Math.max(from === to ? from - 1 : from, 0), to, "end");
    else return this.#leaveText(key);
    field.dispatchEvent(new Event("input"));
  }

  #leaveText(key) {
    const field = document.activeElement;
    if (key === "Enter" && field.id === "search") this.commands.firstFound();
    else if (key === "Enter" || key === "Escape") field.blur();
  }
}
