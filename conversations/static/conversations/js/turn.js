// The connection to one turn: starts or rejoins it, and rejoins again until it has read DONE.
// Only the answer that the leading tab (see feed.js) shows stays connected. Any other is "visited":
// read for a moment now and then, which keeps the server from stopping it as unread.

import { request, RequestFailed } from "./api.js";
import { config, t, url } from "./config.js";
import { isLeader } from "./feed.js";
import { showProblem } from "./notices.js";
import { frames } from "./sse.js";

// Two missed heartbeats, and some more, mean a dead connection.
const SILENCE_MS = config.heartbeatSeconds * 2000 + 10_000;
const LONGEST_PAUSE_MS = 5000;
const VISIT_MS = 1000;
// Between visits to an answer out of sight: a quarter of the time that the server waits for a reader.
const AWAY_MS = Math.min((config.graceSeconds * 1000) / 4, 15_000);
const CAN_LEAVE = config.graceSeconds >= 4;

export class Turn {
  #lastSeq = -1;
  #failures = 0;
  #stopping = false;
  #interrupt = () => {};
  /** Ends a pause between two connections. */
  wake = () => {};

  /** Give `id` to rejoin, or `body` and `key`. `listener` has accepted, frame, connected, isShown. */
  constructor({ id, body, key, trace }, listener) {
    Object.assign(this, { id, body, key, listener, options: { html: 1, steps: trace && 1 } });
  }

  /** Resolves when there is nothing more to read, and rejects if the server refuses. */
  async run() {
    const running = new AbortController();
    const on = (name, action) => addEventListener(name, action, { signal: running.signal });
    // A connection rarely survives a change of network, but may take minutes to say so.
    for (const change of ["online", "offline"]) on(change, () => this.#interrupt());
    on("visibilitychange", () => this.wake());
    try {
      for (let end; (end = await this.#read()) !== "done"; ) {
        if (end === "visited") {
          await this.#pause(!document.hidden && this.listener.isShown() ? VISIT_MS : AWAY_MS);
          continue;
        }
        this.listener.connected(false);
        const pause = Math.min(250 * 2 ** this.#failures++, LONGEST_PAUSE_MS);
        if (!this.#isAbandoned) await this.#pause(pause);
        if (this.#isAbandoned) return;
      }
    } finally {
      running.abort();
    }
  }

  stop() {
    this.#stopping = true;
    if (this.id) {
      // If the network fails, the new connection asks again.
      request(url("stop", { id: this.id }), { method: "POST" }).then(
        () => this.wake(),
        (error) => (this.#isTemporary(error) ? this.#interrupt() : showProblem(error)),
      );
    } else if (this.#failures) {
      this.#interrupt();
    }
  }

  /** Stopped while the server was still out of reach. */
  get #isAbandoned() {
    return this.#stopping && !this.id;
  }

  /** One connection, which ends as "done", "visited" or "lost". */
  async #read() {
    const connection = new AbortController();
    this.#interrupt = () => connection.abort();
    let end = "lost";
    let silence, visit, isMidEvent;
    const heard = (isUnfinished) => {
      isMidEvent = isUnfinished;
      clearTimeout(silence);
      silence = setTimeout(this.#interrupt, SILENCE_MS);
    };
    try {
      heard(true);
      const response = await this.#connect(connection.signal);
      if (response.status === 204) return "done";
      this.listener.connected(true);
      if (this.#stopping) this.stop();
      visit = setInterval(() => {
        if (isMidEvent || !CAN_LEAVE || (isLeader() && this.listener.isShown())) return;
        end = "visited";
        connection.abort();
      }, VISIT_MS);
      for await (const frame of frames(response, heard)) {
        this.#failures = 0;
        this.#lastSeq = frame.seq;
        this.listener.frame(frame);
        if (frame.type === "DONE") return "done";
      }
    } catch (error) {
      if (!this.#isTemporary(error)) throw error;
    } finally {
      clearTimeout(silence);
      clearInterval(visit);
    }
    return end;
  }

  async #connect(signal) {
    if (this.id) {
      const headers = this.#lastSeq < 0 ? {} : { "Last-Event-ID": this.#lastSeq };
      return request(url("rejoin", { id: this.id, ...this.options }), { headers, signal });
    }
    const response = await request(url("stream", this.options), {
      method: "POST",
      body: { ...this.body, resumable: true },
      headers: { "Idempotency-Key": this.key },
      signal,
    });
    this.id = response.headers.get("X-Turn-Id");
    // Something in between, such as a sign-on page, answered in the API's place.
    if (!this.id) throw new RequestFailed(t("stale"), response.status, "UNAUTHENTICATED");
    this.listener.accepted(response.headers.get("X-Conversation-Id"));
    return response;
  }

  /** No answer, or a 5xx from a proxy. Once the turn has started, the API's own 503 counts too. */
  #isTemporary(error) {
    if (!(error instanceof RequestFailed)) return false;
    return !error.status || (error.status > 500 && Boolean(this.id || !error.code));
  }

  #pause(milliseconds) {
    return new Promise((resume) => {
      this.#interrupt = this.wake = resume;
      setTimeout(resume, milliseconds);
    });
  }
}
