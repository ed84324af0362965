// Cards: a choice between candidates, or a change to approve.

import { t } from "./config.js";
import { el, icon } from "./dom.js";
import { effectNode } from "./effect.js";

const ARROWS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };
const ALL_OF_THEM = "*";

export class Question {
  #note = el("p.question-note");
  #heading = new Text();
  #none = null;
  #cards;
  #asked;
  #expiry;

  /** `send(body, shownText)` starts the turn that answers it. */
  constructor(asked, send) {
    this.#asked = asked;
    const { question, candidates, confirmationId, details, effect, warning } = asked;
    this.isApproval = asked.kind === "approval";
    this.#cards = candidates.map(({ id, label, description }, index) =>
      el(
        "button.candidate-card",
        { onclick: () => send({ selectedId: id, confirmationId }, label) },
        !this.isApproval && el("span.card-number", { "aria-hidden": true }, `${index + 1}`),
        el("span.card-label", label),
        description && el("span.card-description", description),
      ),
    );
    if (!this.isApproval) {
      this.#none = el("button.none", { onclick: () => send({ message: t("none") }) }, t("none"));
    }
    this.node = el(
      `div.question.${this.isApproval ? "approval" : "choice"}`,
      { role: "group", "aria-label": question, onkeydown: (event) => this.#onKey(event) },
      this.isApproval && el("p.approval-heading", icon("approval"), this.#heading),
      el("p.question-text", question),
      effect && effectNode(effect, confirmationId),
      details?.length && argumentsNode(question, details),
      warning && el("p", warning),
      el("div.cards", ...this.#cards),
      el("div.question-footer", this.#none, this.#note),
    );
    this.update(asked);
  }

  update({ questionState = "open", selectedId, selectedBy }) {
    const { candidates, expiresAt } = this.#asked;
    const remaining = expiresAt ? new Date(expiresAt) - Date.now() : 0;
    this.isOpen = questionState === "open";
    clearTimeout(this.#expiry);
    // Only a time still to come is trusted: this computer's clock may be wrong.
    if (this.isOpen && remaining > 0) {
      this.#expiry = setTimeout(() => this.update({ questionState: "expired" }), remaining);
    }
    this.node.dataset.state = questionState;
    const chosen = candidates.findIndex(({ id }) => id === selectedId);
    this.#cards.forEach((card, index) => {
      card.disabled = !this.isOpen;
      card.classList.toggle("selected", index === chosen);
      card.querySelector(".stamp")?.remove();
      if (index === chosen && !this.isApproval) card.append(el("span.stamp", t("chosen")));
    });
    if (this.#none) this.#none.hidden = !this.isOpen;
    this.#heading.data = t(["approved", "rejected"][chosen] ?? (this.isOpen ? "needsApproval" : "closed"));
    this.#note.textContent = this.#noteFor(questionState, selectedBy);
  }

  focus() {
    this.#cards[0].focus();
  }

  #noteFor(state, selectedBy) {
    const { candidates, total, expiresAt } = this.#asked;
    if (selectedBy === "text") return t("chosenByText");
    if (state !== "open") return state === "answered" ? "" : t(state);
    if (expiresAt) {
      const options = { timeStyle: "short" };
      const time = new Date(expiresAt).toLocaleTimeString(document.documentElement.lang, options);
      return t("validUntil", { time });
    }
    const shown = candidates.filter(({ id }) => id !== ALL_OF_THEM).length;
    return total > shown ? t("more", { shown, total }) : "";
  }

  #onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || !event.target.matches("button")) return;
    const buttons = [...this.node.querySelectorAll("button")];
    if (event.key in ARROWS) {
      event.preventDefault();
      buttons.at((buttons.indexOf(event.target) + ARROWS[event.key]) % buttons.length).focus();
    } else if (!this.isApproval && /^[1-9]$/.test(event.key)) {
      event.preventDefault();
      this.#cards[event.key - 1]?.click();
    }
  }
}

/** Folded only when the question itself spells out every argument. */
function argumentsNode(question, details) {
  const fields = details.flatMap((d) => [el("dt", d.title ?? d.name), el("dd", d.value)]);
  const node = el("details", el("summary", t("details")), el("dl", ...fields));
  node.open = details.some(({ value }) => !question.includes(value));
  return node;
}
