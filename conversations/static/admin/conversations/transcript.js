// Keeps an open transcript up to date. All HTML here was rendered, and escaped, by the server.
"use strict";
{
  const transcript = document.getElementById("transcript");
  const indicator = document.getElementById("transcript-live");
  const POLL_MS = 2000;
  const END_MARGIN = 48;
  const MAX_RETRY_MS = 30000;
  // The end of a turn can still change the turn before it, whose question it answered.
  const UNSETTLED_MESSAGES = 4;

  let work = Promise.resolve();
  let isConnected = false;
  let tail = [];

  // One at a time and in order: a frame may be about a message that is still being fetched.
  const enqueue = (task) => (work = work.then(task).catch(() => {}));

  function parse(html) {
    const template = document.createElement("template");
    template.innerHTML = html;
    return template.content;
  }

  function keepingTheEndInView(change) {
    const end = () => transcript.getBoundingClientRect().bottom - innerHeight;
    const before = end();
    change();
    const wasInView = before <= 0 && before > -innerHeight && getSelection().isCollapsed;
    if (wasInView && end() > Math.max(before, -END_MARGIN)) scrollBy(0, end() + END_MARGIN);
  }

  async function refresh() {
    const since = [...transcript.children].slice(-UNSETTLED_MESSAGES)[0]?.dataset.id ?? 0;
    const response = await fetch(`${transcript.dataset.latest}?since=${since}`);
    if (!response.ok || response.redirected) {
      if (response.status < 500) clearInterval(polling);
      return;
    }
    const latest = parse(await response.text());
    keepingTheEndInView(() => {
      for (const message of latest.querySelectorAll(".chat-message")) {
        const shown = document.getElementById(message.id);
        if (!shown) {
          transcript.append(message);
          markUnreviewed();
        } else if (shown.dataset.version !== message.dataset.version) {
          shown.replaceWith(message);
        }
      }
    });
    const [facts, shownFacts] = [latest, document].map((root) => root.getElementById("facts"));
    if (!facts.isEqualNode(shownFacts)) shownFacts.replaceWith(facts);
  }

  // As the server does when a turn starts.
  function markUnreviewed() {
    const form = document.getElementById("conversation_form");
    if (!form) return;
    form.elements.reviewed.checked = false;
    form.elements["initial-reviewed"].value = "False";
  }

  function showProgress(frame) {
    const message = document.getElementById(`message-${frame.message}`);
    if (message?.dataset.status !== "running") return;
    const part = (name) => message.querySelector(`[data-part="${name}"]`);
    if (frame.first) {
      // The socket replays the turn from its start.
      for (const element of message.querySelectorAll("[data-part]")) element.replaceChildren();
      tail = [];
    }
    for (const name of ["planThinking", "thinking"]) if (frame[name]) part(name).append(frame[name]);
    for (const name of ["plan", "steps"]) if (frame[name]) part(name).append(parse(frame[name]));
    for (const line of frame.progress ?? []) {
      part("progress").append(Object.assign(document.createElement("li"), { textContent: line }));
    }
    if (frame.answer) {
      for (const node of tail) node.remove();
      const unfinished = parse(frame.answer.tail);
      tail = [...unfinished.childNodes];
      part("answer").append(parse(frame.answer.settled), unfinished);
    } else if (frame.text) {
      const last = part("answer").lastElementChild;
      const text = document.createTextNode(frame.text);
      (last?.matches("p") && tail.includes(last) ? last : part("answer")).append(text);
      tail.push(text);
    }
  }

  // A socket that never opened is not tried again: a proxy may not pass WebSockets on.
  function connect(retryMs = 0) {
    const url = new URL(transcript.dataset.socket, location.href);
    url.protocol = url.protocol.replace("http", "ws");
    const socket = new WebSocket(url);
    socket.onopen = () => {
      isConnected = true;
      indicator.hidden = false;
      retryMs = 500;
    };
    socket.onmessage = ({ data }) => {
      const frame = JSON.parse(data);
      enqueue(frame.type === "changed" ? refresh : () => keepingTheEndInView(() => showProgress(frame)));
    };
    socket.onclose = () => {
      isConnected = false;
      indicator.hidden = true;
      if (retryMs && retryMs < MAX_RETRY_MS) setTimeout(connect, 2 * retryMs, 2 * retryMs);
    };
  }

  // With no socket, a running turn is followed by fetching what its worker has saved.
  let isPolling = false;
  function poll() {
    if (isConnected || isPolling || !transcript.querySelector('[data-status="running"]')) return;
    isPolling = true;
    enqueue(refresh).then(() => (isPolling = false));
  }

  const polling = transcript.dataset.latest && setInterval(poll, POLL_MS);
  if (transcript.dataset.socket) connect();
}
