import { t } from "./config.js";
import { el, setIcon } from "./dom.js";
import { announce } from "./notices.js";

export async function copy(text, button) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Plain HTTP has no clipboard API.
    const field = document.body.appendChild(el("textarea.visually-hidden", text));
    field.select();
    const copied = document.execCommand("copy");
    field.remove();
    button.focus();
    if (!copied) return;
  }
  announce(t("copied"));
  setIcon(button, "check");
  setTimeout(() => setIcon(button, "copy"), 1500);
}
