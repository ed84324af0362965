// The Undo button of a change. Loaded with the first change that has one.

import { t } from "./config.js";
import { el } from "./dom.js";

/** Puts the button beside an exchange's "Change made", or says there that the change was undone. */
export function show(thread, exchange, { undoneBy, description }) {
  const line = exchange.node.querySelector(".written");
  const shown = line.querySelector(".undo");
  if (undoneBy) {
    shown?.remove();
    line.append(el("span.undo.final", t("undone")));
  } else if (!shown) {
    const text = t("undoing", { change: description.replace(/[?？]+$/, "") });
    const onclick = () => thread.send({ undoTurnId: exchange.turnId }, text);
    line.append(el("button.undo", { title: text, onclick }, t("undo")));
  }
}
