// The controls around the conversation: switches, drawer, theme, language and account.

import { forgetDrafts } from "./composer.js";
import { config } from "./config.js";
import { byId } from "./dom.js";
import { recall, remember } from "./store.js";

export const switches = () => ({ thinking: byId("thinking").checked, trace: byId("trace").checked });

export function setDrawer(isOpen) {
  if (isOpen === document.body.classList.contains("drawer-open")) return;
  document.body.classList.toggle("drawer-open", isOpen);
  byId("chat").inert = isOpen;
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
addEventListener("keydown", ({ key }) => {
  if (key === "Escape") setDrawer(false);
});
matchMedia("(max-width: 800px)").onchange = () => setDrawer(false);

byId("theme").onclick = () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const { dataset } = document.documentElement;
  const wanted = (dataset.theme || system) === "dark" ? "light" : "dark";
  dataset.theme = wanted === system ? "" : wanted;
  remember("theme", dataset.theme);
};

document.querySelector(".languages")?.addEventListener("submit", ({ target }) => {
  target.elements.next.value = location.pathname + location.search;
});
byId("account")?.addEventListener("change", ({ target }) => {
  location.assign(`${config.urls.page}?${new URLSearchParams({ mockUserId: target.value })}`);
});
byId("logout")?.addEventListener("submit", forgetDrafts);
