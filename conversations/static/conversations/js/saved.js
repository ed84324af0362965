// Loads the parts for saved questions once there is one to show, or to save.

import { json } from "./api.js";
import { url } from "./config.js";
import { byId } from "./dom.js";
import { showProblem } from "./notices.js";

const board = byId("saved");
const welcome = board?.closest("#welcome");

async function refresh() {
  if (!board || welcome?.hidden) return;
  const { results } = await json(url("saved-questions"));
  if (results.length || !welcome) (await import("./saved/board.js")).draw(results, refresh);
  else board.hidden = true;
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest(".result-save");
  if (button) (await import("./saved/dialog.js")).saveTable(button);
});

if (welcome) {
  let wasHidden = true;
  // The start screen is whole without them, so a failure is not worth a notice.
  const onShown = () => {
    if (wasHidden) refresh().catch(() => {});
    wasHidden = welcome.hidden;
  };
  new MutationObserver(onShown).observe(welcome, { attributeFilter: ["hidden"] });
  onShown();
} else {
  refresh().catch(showProblem);
}
