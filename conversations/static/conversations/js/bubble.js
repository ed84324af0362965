// The grey bubble: the model's thinking, which folds away, and progress, which stays readable.

import { t } from "./config.js";
import { el, icon } from "./dom.js";

export class Bubble {
  node = el("div.thinking-bubble");
  #details = null;
  #thought = new Text();
  #progress = null;
  #wait = null;
  #folded = false;

  think(text) {
    if (!this.#details) {
      const summary = el("summary", icon("thinking"), t("thinking"));
      const box = el("div.thought", { tabindex: 0 }, el("p", this.#thought));
      this.#details = el("details", summary, box);
      this.#details.open = !this.#folded;
      this.node.prepend(this.#details);
    }
    this.#thought.appendData(text);
  }

  report({ content, transient }) {
    if (transient) {
      this.#wait = this.node.appendChild(el("ul.progress", el("li", content)));
      return;
    }
    this.#progress ??= this.node.appendChild(el("ul.progress"));
    if (this.#progress.lastChild?.textContent !== content) this.#progress.append(el("li", content));
  }

  /** Removes the line that said why nothing was happening. */
  endWait() {
    this.#wait?.remove();
  }

  /** Fills a bubble that no stream has filled. */
  complete({ planThinking, thinking, progress = [] }) {
    if (this.node.hasChildNodes()) return;
    const thoughts = [planThinking, thinking].filter(Boolean);
    if (thoughts.length) this.think(thoughts.join("\n\n"));
    for (const line of progress) if (!line.transient) this.report(line);
  }

  /** Only once, so that it stays open for a reader who opens it again. */
  fold() {
    if (this.#details && !this.#folded) this.#details.open = false;
    this.#folded = true;
  }
}
