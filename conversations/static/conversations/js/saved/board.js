// The results of the pinned questions, and the titles of the others, which run on a click.

import { json } from "../api.js";
import { url } from "../config.js";
import { byId, el } from "../dom.js";
import { showProblem } from "../notices.js";
import "../tables.js";
import { edit } from "./dialog.js";

byId("result-styles").disabled = false;
const board = byId("saved");
const [cards, titles] = board.children;
const isWhole = board.dataset.results === "all";
// The start screen runs only a few queries unasked.
const MOST_RESULTS = isWhole ? Infinity : Number(board.dataset.results);
const MOST_TITLES = isWhole ? Infinity : 8;

export function draw(questions, refresh) {
  const offered = questions.filter(({ runnable }) => runnable || isWhole);
  const shown = offered.filter(({ pinned }) => pinned).reverse().slice(0, MOST_RESULTS);
  const others = offered.filter((question) => !shown.includes(question)).slice(0, MOST_TITLES);
  cards.replaceChildren(...shown.map((question) => card(question, refresh)));
  titles.replaceChildren(...others.map((question) => title(question, refresh)));
  board.hidden = !(offered.length || isWhole || questions.some(({ own, pinned }) => own || pinned));
}

function title(question, refresh) {
  const onclick = () => {
    const opened = cards.appendChild(card(question, refresh));
    button.remove();
    opened.tabIndex = -1;
    opened.focus();
  };
  const button = el(question.runnable ? "button" : "button.saved-broken", { onclick }, question.title);
  return button;
}

function card(question, refresh) {
  const node = byId("saved-card").content.firstElementChild.cloneNode(true);
  const change = async (body) => {
    const address = url("saved-question", { id: question.id });
    Object.assign(question, await json(address, { method: "PATCH", body }));
    drawHeader(node, question);
    node.querySelector("[data-do]:not([hidden])").focus();
  };
  const actions = {
    pin: () => change({ pinned: true }),
    unpin: () => change({ pinned: false }),
    edit: async () => (await edit(question)) && refresh(),
  };
  for (const button of node.querySelectorAll("[data-do]")) {
    button.onclick = () => actions[button.dataset.do]().catch(showProblem);
  }
  drawHeader(node, question);
  run(question, node.querySelector(".markdown"));
  return node;
}

function drawHeader(node, question) {
  const facts = { ...question, unpinned: !question.pinned, fixedDates: question.fixedDates.length };
  node.querySelector("h2").textContent = question.title;
  for (const part of node.querySelectorAll("[data-if]")) part.hidden = !facts[part.dataset.if];
}

async function run({ id }, output) {
  try {
    output.innerHTML = (await json(url("saved-run", { id, html: 1 }), { method: "POST" })).html;
  } catch ({ message }) {
    output.replaceChildren(el("p.error", message));
  }
  output.removeAttribute("aria-busy");
}
