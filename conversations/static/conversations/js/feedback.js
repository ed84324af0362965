// Under an answer: copy, thumbs up or down, and an optional comment.

import { json } from "./api.js";
import { copy } from "./clipboard.js";
import { t } from "./config.js";
import { el, iconButton } from "./dom.js";
import { showProblem } from "./notices.js";

export class Feedback {
  #thumbs = ["up", "down"].map((rating) =>
    iconButton(rating, t(rating), { value: rating, onclick: () => this.#rate(rating) }),
  );
  #extra = el("div.feedback-extra");
  #saved = Promise.resolve();
  #address;
  #rating;
  #comment;

  constructor(address, text, { rating = "", ratingComment = "" }) {
    this.#address = address;
    this.#show(rating, ratingComment);
    const copier = iconButton("copy", t("copy"), { onclick: () => copy(text, copier) });
    this.node = el("div.actions", copier, ...this.#thumbs, this.#extra);
  }

  #show(rating, comment) {
    [this.#rating, this.#comment] = [rating, comment];
    for (const thumb of this.#thumbs) thumb.setAttribute("aria-pressed", thumb.value === rating);
    this.#extra.replaceChildren(comment);
  }

  async #rate(rating) {
    const withdrawn = rating === this.#rating;
    if (!(await this.#save(withdrawn ? "" : rating, "")) || this.#rating !== rating) return;
    const label = t("comment");
    const field = el("input", { maxlength: 2000, placeholder: label, "aria-label": label });
    const onsubmit = async (event) => {
      event.preventDefault();
      this.#thumbs.find((thumb) => thumb.value === rating).focus();
      if (await this.#save(rating, field.value.trim())) this.#extra.replaceChildren(t("thanks"));
      else this.#extra.replaceChildren(form);
    };
    const form = el("form", { onsubmit }, field, el("button", t("submit")));
    this.#extra.replaceChildren(form);
  }

  /** Requests go one after the other, so that the last click is the one that is stored. */
  #save(rating, comment) {
    const before = [this.#rating, this.#comment];
    this.#show(rating, comment);
    this.#saved = this.#saved.then(async () => {
      try {
        return await json(this.#address, { method: "PUT", body: { rating, comment } });
      } catch (error) {
        this.#show(...before);
        showProblem(error);
        return null;
      }
    });
    return this.#saved;
  }
}
