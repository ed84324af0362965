// Most visits show no saved question, so their stylesheet comes with their scripts.

import { byId, el } from "../dom.js";

const link = el("link", { rel: "stylesheet", href: byId("saved-dialog").dataset.style });
await new Promise((resolve) => {
  link.onload = link.onerror = resolve;
  document.head.append(link);
});
