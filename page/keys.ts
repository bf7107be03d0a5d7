// The letters that move the program. They must not act on text that has missed its field, so a letter
// counts only if no other character comes with it, and not at all once the user has begun to type.
// A slow typist's first letter comes alone too. So the letters are off wherever the user may believe
// that a field has the keyboard: at first, after a click on anything but CONTROLS, and after a visit
// to another window.
import { session, update } from "./session";

/** A letter acts once no other key has followed it for this long. */
const ALONE_MS = 400;
/** The same letter again within this time acts at once. */
const AGAIN_MS = 2000;

const FIELDS = "input:not([type=checkbox]), select, textarea";
/** Whoever clicks one of these steers the program, and has not just missed a field. */
const CONTROLS = "header button, .cm-gutters, .ranks canvas, .row.group, .row.frame, .threads .row";

export interface Shortcuts {
  /** Returns what a letter does, if anything. */
  find(letter: string): ((isHeld: boolean) => void) | undefined;
  escape(): void;
}

let isTyping = true;
let waiting: (() => void)[] = [];
let timer = 0;
let last = { letter: "", at: 0 };

function carryOutWaiting(): void {
  clearTimeout(timer);
  for (const action of waiting.splice(0)) action();
}

function setTyping(value: boolean): void {
  clearTimeout(timer);
  [isTyping, waiting, last] = [value, [], { letter: "", at: 0 }];
  if (session.hint && !value) update({ hint: "" });
}

// A space or Enter in the rest of the text must not press the button that has the keyboard.
function ignoreText(event: KeyboardEvent, isCommand = false): void {
  setTyping(true);
  event.preventDefault();
  (document.activeElement as HTMLElement | null)?.blur();
  update({
    hint: isCommand
      ? `Press Escape, then ${event.key} again. Letters are off, so that typing cannot move the program.`
      : "No field has the keyboard. Click one; or press Escape, and letters run commands.",
  });
}

function takeLetter(event: KeyboardEvent, action: (isHeld: boolean) => void): void {
  const isAgain = event.key === last.letter && event.timeStamp < last.at + AGAIN_MS;
  last = { letter: event.key, at: event.timeStamp };
  event.preventDefault();
  if (isAgain && waiting.length === 0) return action(event.repeat);
  if (event.repeat) return;
  waiting.push(() => action(false));
  clearTimeout(timer);
  timer = setTimeout(carryOutWaiting, ALONE_MS);
}

function takeKey(event: KeyboardEvent, shortcuts: Shortcuts): void {
  const { key } = event;
  const isChord =
    (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (key === "Escape") {
    setTyping(false);
    if (!(event.target as Element).closest(FIELDS)) shortcuts.escape();
  } else if ((event.target as Element).closest(FIELDS)) {
    setTyping(true);
  } else if ([" ", "Enter", "Backspace", "Tab"].includes(key)) {
    // By themselves these press a button, scroll or move on. After a letter they are part of a text.
    if (waiting.length > 0) ignoreText(event);
  } else if (!isChord && (key.length === 1 || key === "Dead")) {
    const action = shortcuts.find(key);
    if (action && !isTyping) takeLetter(event, action);
    else ignoreText(event, action !== undefined);
  }
}

export function listenToKeys(shortcuts: Shortcuts): void {
  addEventListener("keydown", (event) => takeKey(event, shortcuts));
  addEventListener(
    "pointerdown",
    ({ target }) => {
      carryOutWaiting();
      setTyping(!(target as Element).closest(CONTROLS));
      if (session.hint) update({ hint: "" });
    },
    { capture: true },
  );
  addEventListener("blur", () => {
    carryOutWaiting();
    setTyping(true);
  });
}
