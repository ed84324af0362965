// Hears which conversations changed. A browser allows six connections to a host, so only the
// visible tab that was used last holds the feed, and it passes the news on to the others.

import { config, url } from "./config.js";

const RETRY_MS = 10_000;

/** `onChange` gets a conversation's id, or null when changes may have been missed. */
export function watchChanges(onChange) {
  const tabs = new BroadcastChannel(`${config.urls.changes}:${config.owner}`);
  let source = null;
  let claimedAt = 0;
  let retry;

  function tell(id) {
    onChange(id);
    tabs.postMessage({ changed: id });
  }

  function claim() {
    if (source || document.hidden) return;
    // The fraction settles a tie between tabs that claim at once.
    claimedAt = Date.now() + Math.random();
    tabs.postMessage({ claimedAt });
    source = new EventSource(url("changes"));
    source.onopen = () => tell(null);
    source.addEventListener("changed", ({ data }) => tell(JSON.parse(data).conversationId));
    source.onerror = () => {
      // After an HTTP error, EventSource does not try again by itself.
      if (source.readyState !== EventSource.CLOSED) return;
      close();
      retry = setTimeout(claim, RETRY_MS);
    };
  }

  function close() {
    clearTimeout(retry);
    source?.close();
    source = null;
  }

  function release() {
    if (source) tabs.postMessage({ released: true });
    close();
  }

  tabs.onmessage = ({ data }) => {
    if (data.released) claim();
    else if (data.claimedAt > claimedAt) close();
    else if ("changed" in data && !document.hidden) onChange(data.changed);
  };
  document.addEventListener("visibilitychange", () => (document.hidden ? release() : claim()));
  addEventListener("pagehide", release);
  addEventListener("focus", claim);
  addEventListener("online", () => {
    close();
    claim();
  });
  claim();
}
