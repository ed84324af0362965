// The controls around the conversation: switches, drawer, theme, language and account.

import { config } from "./config.js";
import { byId } from "./dom.js";
import { recall, remember } from "./store.js";

export const switches = () => ({ thinking: byId("thinking").checked, trace: byId("trace").checked });

export function setDrawer(isOpen) {
  if (isOpen === document.body.classList.contains("drawer-open")) return;
  document.body.classList.toggle("drawer-open", isOpen);
  byId("chat").inert = isOpen;
  // Problems show in the open drawer, which would hide them.
  byId(isOpen ? "history" : "archived-note").after(byId("problem"));
  byId("open-drawer").setAttribute("aria-expanded", isOpen);
  byId(isOpen ? "close-drawer" : "open-drawer").focus();
}

for (const name of ["thinking", "trace"]) {
  const box = byId(name);
  box.checked = Boolean(recall(name));
  box.onchange = () => remember(name, box.checked ? "on" : "");
}
const showTraces = () => document.body.classList.toggle("tracing", switches().trace);
byId("trace").addEventListener("change", showTraces);
showTraces();

byId("open-drawer").onclick = () => setDrawer(true);
byId("close-drawer").onclick = byId("scrim").onclick = () => setDrawer(false);
addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || !byId("chat").inert) return;
  event.preventDefault();
  setDrawer(false);
});
matchMedia("(max-width: 800px)").onchange = () => setDrawer(false);

byId("theme")?.addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const { dataset } = document.documentElement;
  const wanted = (dataset.theme || system) === "dark" ? "light" : "dark";
  dataset.theme = wanted === system ? "" : wanted;
  remember("theme", dataset.theme);
});

byId("account")?.addEventListener("change", ({ target }) => {
  location.assign(`${config.urls.page}?${new URLSearchParams({ mockUserId: target.value })}`);
});

// The first click of a double click may put another button under the pointer, so the second is dropped.
function ignoreRepeat(event) {
  if (event.detail < 2 || !event.target.closest("button, #history a")) return;
  if (event.target.closest(".markdown, #theme")) return;
  event.preventDefault();
  event.stopPropagation();
}
addEventListener("click", ignoreRepeat, true);
addEventListener("mousedown", ignoreRepeat, true);
