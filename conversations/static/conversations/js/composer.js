// The message box: it grows, keeps a draft for each conversation, and its Send becomes Stop.

import { config, t } from "./config.js";
import { byId, isComposing, setIcon } from "./dom.js";
import { forgetAll, recall, remember } from "./store.js";

const DRAFTS = `draft:${config.owner}:`;
const draftKey = (id) => DRAFTS + (id ?? "");
// A touch keyboard has no Shift+Enter, and covers half the answer while it is open.
const touch = matchMedia("(pointer: coarse)");

export const forgetDrafts = () => forgetAll(DRAFTS);

export class Composer {
  #field = byId("composer").querySelector("textarea");
  #button = byId("send");
  #conversation;
  #isRunning = false;

  constructor({ send, stop, reachCards }) {
    const submit = () => {
      const text = this.#field.value.trim();
      if (!text || this.#isRunning) return;
      // The stored draft stays until the server has the message.
      this.#set("");
      send(text);
    };
    byId("composer").onsubmit = (event) => {
      event.preventDefault();
      if (!this.#isRunning) submit();
    };
    this.#button.onclick = (event) => {
      if (!this.#isRunning) return;
      event.preventDefault();
      // The second half of a double click on Send is not a wish to stop.
      if (event.detail < 2) stop();
    };
    this.#field.onkeydown = (event) => {
      if (isComposing(event)) return;
      if (event.key === "Enter" && !event.shiftKey && !touch.matches) {
        event.preventDefault();
        submit();
      } else if (event.key === "ArrowUp" && !this.#field.value) {
        event.preventDefault();
        reachCards();
      }
    };
    this.#field.oninput = () => {
      this.#fit();
      this.#save();
    };
    addEventListener("resize", () => this.#fit());
  }

  open(id) {
    // What was typed before the scripts had loaded is kept.
    const typed = this.#conversation === undefined && this.#field.value;
    if (this.#conversation !== undefined) this.#save();
    this.#conversation = id;
    this.#set(typed || recall(draftKey(id)));
  }

  /** The server has the message, and a new conversation now has its id. */
  sent(id) {
    remember(draftKey(this.#conversation), "");
    this.#conversation = id;
    this.#save();
  }

  /** Puts back a message that was not sent, before anything typed since. */
  giveBack(id, text) {
    if (id !== this.#conversation) return remember(draftKey(id), text);
    this.#set([text, this.#field.value].filter(Boolean).join("\n"));
    this.#save();
  }

  setRunning(isRunning) {
    this.#isRunning = isRunning;
    const action = isRunning ? "stop" : "send";
    this.#button.setAttribute("aria-label", t(action));
    this.#button.classList.toggle("stop", isRunning);
    setIcon(this.#button, action);
    this.#fit();
  }

  focus() {
    if (!touch.matches) this.#field.focus();
  }

  #set(text) {
    this.#field.value = text;
    this.#fit();
  }

  #save() {
    remember(draftKey(this.#conversation), this.#field.value);
  }

  #fit() {
    this.#button.disabled = !this.#isRunning && !this.#field.value.trim();
    if (CSS.supports("field-sizing", "content")) return;
    this.#field.style.height = "auto";
    this.#field.style.height = `${this.#field.scrollHeight}px`;
  }
}
