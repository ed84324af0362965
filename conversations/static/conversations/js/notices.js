// What the page says outside the conversation.

import { t } from "./config.js";
import { byId, el } from "./dom.js";

export function showProblem(error) {
  const needsLogin = ["UNAUTHENTICATED", "CSRF_FAILED"].includes(error.code);
  const reload = needsLogin && el("button", { onclick: () => location.reload() }, t("reload"));
  byId("problem").replaceChildren(el("div.error", el("span", error.message), reload));
}

export const clearProblem = () => byId("problem").replaceChildren();

/** For screen readers, which would stumble over a text that changes with every token. */
export function announce(text) {
  byId("announcer").textContent = text.slice(0, 500);
}
