// Shows the HTML that the server rendered. No other module turns a string into markup.

import { copy } from "./clipboard.js";
import { t } from "./config.js";
import { byId, el, iconButton } from "./dom.js";
import { patch } from "./patch.js";

const MAX_DROPPED_SPACE = 9;

/** What tables need is loaded with the first of them. */
function loadTables() {
  byId("result-styles").disabled = false;
  return import("./tables.js");
}

export class Markdown {
  node = el("div.markdown", { onclick: copyCode });
  source = "";
  #tables = [];
  #lastSettled = null;
  // Where text goes that has not been rendered yet.
  #loose = null;

  /** `html.settled` is added for good, and `html.tail` replaces the last tail. */
  add({ content, html, replace, table, tables = table ? [table] : [] }) {
    if (replace) [this.source, this.#tables, this.#lastSettled] = ["", [], null];
    if (this.#tables.push(...tables)) loadTables();
    if (html) this.#render(html);
    else if (content) this.#addUnrendered(content);
    this.source += content;
  }

  /** The source, with each table's rows as the page shows them: the source has only the first. */
  async asShown() {
    const { tableAsMarkdown } = this.#tables.length ? await loadTables() : {};
    const letters = [...this.source];
    const figures = this.node.querySelectorAll(".result");
    for (const [index, { span }] of [...this.#tables.entries()].reverse()) {
      letters.splice(span[0], span[1] - span[0], `\n\n${tableAsMarkdown(figures[index])}`);
    }
    return letters.join("").trim();
  }

  #render({ settled, tail }) {
    const shown = [];
    let next = this.#lastSettled ? this.#lastSettled.nextSibling : this.node.firstChild;
    for (; next; next = next.nextSibling) shown.push(next);
    const blocks = parse(settled);
    patch(this.node, shown, [...blocks, ...parse(tail)]);
    for (let count = blocks.length; count; count--) {
      this.#lastSettled = this.#lastSettled?.nextSibling ?? this.node.firstChild;
    }
    this.#loose = null;
  }

  /** The rest of a line joins its block; later lines wait below it for the next rendering. */
  #addUnrendered(text) {
    if (!this.#loose) {
      this.#loose = this.#lastText() ?? this.#newLooseBlock();
      // Rendering dropped the white space at the end, except in code.
      const [droppedSpace] = this.source.slice(-MAX_DROPPED_SPACE).match(/\s*$/);
      if (!this.#loose.parentNode.closest("pre")) text = droppedSpace + text;
    }
    const lineEnd = this.#loose.parentNode.closest("pre, .loose") ? -1 : text.indexOf("\n");
    if (lineEnd >= 0) {
      this.#loose.appendData(text.slice(0, lineEnd));
      this.#loose = this.#newLooseBlock();
    }
    this.#loose.appendData(this.#loose.length ? text : text.slice(lineEnd + 1).trimStart());
  }

  #lastText() {
    const block = this.node.lastChild;
    if (!block || block === this.#lastSettled || block.matches("table, .formula, .result")) return null;
    const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT, (text) =>
      text.data.trim() ? NodeFilter.FILTER_ACCEPT : NodeFilter.FILTER_SKIP,
    );
    const text = walker.lastChild();
    return text?.parentElement.closest("math") ? null : text;
  }

  #newLooseBlock() {
    return this.node.appendChild(el("p.loose")).appendChild(new Text());
  }
}

function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  for (const pre of template.content.querySelectorAll("pre")) {
    const frame = el("div.code", iconButton("copy", t("copyCode")));
    pre.replaceWith(frame);
    frame.append(pre);
  }
  return [...template.content.children];
}

function copyCode({ target }) {
  const button = target.closest(".code > button");
  if (button) copy(button.nextSibling.textContent, button);
}
