// The Undo button of a change. Loaded with the first change that has one.

import { t } from "./config.js";
import { el, icon } from "./dom.js";

/** Puts the button in `line`, or says there that the change was undone. `undo` starts the turn. */
export function showUndo(line, { undoable, undoneBy, description }, undo) {
  const shown = line.querySelector(".undo");
  if (undoneBy) {
    shown?.remove();
    line.append(el("span.undo.final", t("undone")));
  } else if (undoable && !shown) {
    const text = t("undoing", { change: description.replace(/[?？]+$/, "") });
    const button = { title: text, onclick: () => undo(text) };
    line.append(el("button.undo", button, icon("undo"), t("undo")));
  }
}
