// Follows a growing answer, unless the reader has scrolled up or is selecting text.

import { byId } from "./dom.js";

const NEAR = 24;
const scroller = byId("scroller");
const latest = byId("latest");
let isFollowing = true;
let lastTop = 0;
let lastHeight = 0;

const distance = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;

function isSelecting() {
  const selection = getSelection();
  return !selection.isCollapsed && scroller.contains(selection.anchorNode);
}

function settle() {
  if (isFollowing && !isSelecting() && byId("welcome").hidden) {
    scroller.scrollTop = scroller.scrollHeight;
    lastTop = scroller.scrollTop;
  }
  lastHeight = scroller.scrollHeight;
  latest.hidden = distance() < 4 * NEAR || !byId("welcome").hidden;
}

export function follow() {
  isFollowing = true;
  if (isSelecting()) getSelection().removeAllRanges();
  settle();
}

export function keepingInPlace(node, change) {
  isFollowing = false;
  const before = node.getBoundingClientRect().top;
  change();
  scroller.scrollTop += node.getBoundingClientRect().top - before;
}

scroller.addEventListener("scroll", () => {
  const top = scroller.scrollTop;
  // Content that shrinks moves the position up too.
  if (top < lastTop && distance() > 1 && scroller.scrollHeight >= lastHeight) isFollowing = false;
  else if (top > lastTop && distance() < NEAR) isFollowing = true;
  lastTop = top;
  latest.hidden = isFollowing || distance() < 4 * NEAR;
});
// What the reader unfolds must not be scrolled away from.
scroller.addEventListener("click", ({ target }) => {
  if (target.closest("summary")) isFollowing = false;
});
latest.onclick = follow;

const sizes = new ResizeObserver(settle);
for (const box of [scroller, byId("messages")]) sizes.observe(box);
