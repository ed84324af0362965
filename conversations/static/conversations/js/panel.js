// The chat as a panel, in a frame on a host page. It stands in for address.js, and adds hooks of its own.

import { config } from "./config.js";
import { byId, isComposing, isTouch } from "./dom.js";
import { host, hostDocument } from "./panel/host.js";
import { showChange, wasReloaded } from "./panel/refresh.js";
import { checkSession } from "./session.js";

export { lookingAt } from "./panel/focus.js";
export { expectChange } from "./panel/refresh.js";

const CONVERSATION = `conversation:${config.owner}`;
// An answer is stored a moment after its duration ends.
const SLACK_MS = wasReloaded ? 0 : 2000;

export const current = () => host.kept(CONVERSATION);
export const moveTo = (id) => host.kept(CONVERSATION, id);
export const setRunning = (isRunning) => host.kept("running", isRunning);

/** Shows a change that is newer than the host page. `stored` is its message, unless it was streamed. */
export function wrote(write, stored) {
  const endedAt = stored && Date.parse(stored.createdAt) + stored.metadata.durationMs;
  if (!stored || endedAt + SLACK_MS > host.page.renderedAt) showChange(write, !stored);
}

/** Themes mark dark mode in many ways, but all then have light text. */
function followTheme() {
  const pixel = document.createElement("canvas").getContext("2d");
  pixel.fillStyle = parent.getComputedStyle(hostDocument.body).color;
  pixel.fillRect(0, 0, 1, 1);
  const [red, green, blue] = pixel.getImageData(0, 0, 1, 1).data;
  document.documentElement.dataset.theme = red + green + blue > 3 * 140 ? "dark" : "light";
}

followTheme();
for (const node of [hostDocument.documentElement, hostDocument.body]) {
  new MutationObserver(followTheme).observe(node, { attributes: true });
}
parent.matchMedia("(prefers-color-scheme: dark)").addEventListener("change", followTheme);

byId("start-over").onclick = () => document.querySelector(".new-chat").click();
byId("close-panel").onclick = () => host.toggle(false);
// Unless Escape has closed the drawer or ended an edit.
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.defaultPrevented && !isComposing(event)) host.toggle(false);
});
parent.addEventListener("focus", checkSession);

host.ready({
  focus() {
    window.focus();
    (isTouch() ? byId("scroller") : document.querySelector("#composer textarea")).focus();
  },
});
