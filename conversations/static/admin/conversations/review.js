// The review form: what its reviewer has seen, and the note in its box.
const form = document.getElementById("conversation_form");
const unread = new Set();
let newestRevision = form?.elements.seen.value;

function acknowledge() {
  if (form && unread.size === 0) form.elements.seen.value = newestRevision;
}

const onScreen = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (!isIntersecting) continue;
    unread.delete(target.id);
    onScreen.unobserve(target);
  }
  acknowledge();
});

/** A revision counts as seen once each message that it brought has been on the screen. */
export function awaitReading(messages, revision) {
  // Without any, a colleague has put the conversation back in the queue.
  if (messages.length) newestRevision = revision;
  for (const message of messages) {
    unread.add(message.id);
    onScreen.observe(message);
  }
  acknowledge();
}

/** A note waits in this tab until it is among the saved ones, which a lapsed login can delay. */
function keepNote({ note, last_note: lastNote }) {
  const key = `xiuxian-chat:note:${form.dataset.reviewer}:${location.pathname}`;
  const { text = "", after } = JSON.parse(sessionStorage.getItem(key)) ?? {};
  const isIt = (item) => +item.dataset.id > after && item.querySelector("p").textContent === text.trim();
  if ([...document.querySelectorAll("#notes li")].some(isIt)) sessionStorage.removeItem(key);
  else note.value ||= text;
  note.oninput = () => sessionStorage.setItem(key, JSON.stringify({ text: note.value, after: lastNote.value }));
}

try {
  if (form) keepNote(form.elements);
} catch {
  // The browser blocks its storage.
}
