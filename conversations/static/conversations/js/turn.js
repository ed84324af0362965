// The connection to one turn: starts or rejoins it, and rejoins again until it has read DONE.

import { request, RequestFailed } from "./api.js";
import { config, t, url } from "./config.js";
import { showProblem } from "./notices.js";
import { frames } from "./sse.js";

const SILENCE_MS = config.heartbeatSeconds * 2000 + 10_000;
const LONGEST_PAUSE_MS = 5000;

// crypto.randomUUID is missing on plain HTTP.
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export class Turn {
  #key = newKey();
  #lastSeq = -1;
  #failures = 0;
  #stopping = false;
  #left = false;
  #interrupt = () => {};

  /** Give `id` to rejoin, or `body` to start. `listener` has accepted, frame and connected. */
  constructor({ id, body, trace }, listener) {
    Object.assign(this, { id, body, listener, options: { html: 1, trace: trace && 1 } });
  }

  /** Resolves when there is nothing more to read, and rejects if the server refuses. */
  async run() {
    // A connection rarely survives a change of network, but may take minutes to say so.
    const interrupt = () => this.#interrupt();
    for (const change of ["online", "offline"]) addEventListener(change, interrupt);
    try {
      while (!this.#left && !(await this.#read())) {
        this.listener.connected(false);
        if (!this.#isAbandoned) await this.#pause();
        if (this.#isAbandoned) return;
      }
    } finally {
      for (const change of ["online", "offline"]) removeEventListener(change, interrupt);
    }
  }

  stop() {
    this.#stopping = true;
    if (this.id) {
      // If the network fails, the new connection asks again.
      request(url("stop", { id: this.id }), { method: "POST" }).catch((error) =>
        this.#isPassing(error) ? this.#interrupt() : showProblem(error),
      );
    } else if (this.#failures) {
      this.#interrupt();
    }
  }

  /** Stops reading. The server keeps the turn running for its grace period. */
  leave() {
    this.#left = true;
    this.#interrupt();
  }

  /** Stopped while the server was still out of reach. */
  get #isAbandoned() {
    return this.#stopping && !this.id;
  }

  /** One connection. False means: try again. */
  async #read() {
    const connection = new AbortController();
    this.#interrupt = () => connection.abort();
    let silence;
    const heard = () => {
      clearTimeout(silence);
      silence = setTimeout(this.#interrupt, SILENCE_MS);
    };
    try {
      heard();
      const response = await this.#connect(connection.signal);
      if (response.status === 204) return true;
      this.listener.connected(true);
      if (this.#stopping) this.stop();
      for await (const frame of frames(response, heard)) {
        this.#failures = 0;
        this.#lastSeq = frame.seq;
        this.listener.frame(frame);
        if (frame.type === "DONE") return true;
      }
    } catch (error) {
      if (!this.#isPassing(error)) throw error;
    } finally {
      clearTimeout(silence);
    }
    return false;
  }

  async #connect(signal) {
    if (this.id) {
      const headers = this.#lastSeq < 0 ? {} : { "Last-Event-ID": this.#lastSeq };
      return request(url("rejoin", { id: this.id, ...this.options }), { headers, signal });
    }
    const response = await request(url("stream", this.options), {
      method: "POST",
      body: { ...this.body, resumable: true },
      headers: { "Idempotency-Key": this.#key },
      signal,
    });
    this.id = response.headers.get("X-Turn-Id");
    // Something in between, such as a sign-on page, answered in the API's place.
    if (!this.id) throw new RequestFailed(t("unreachable"), response.status, "UNAUTHENTICATED");
    this.listener.accepted(response.headers.get("X-Conversation-Id"));
    return response;
  }

  #isPassing(error) {
    if (!(error instanceof RequestFailed)) return false;
    return !error.status || (error.status > 500 && Boolean(this.id || !error.code));
  }

  #pause() {
    return new Promise((resume) => {
      this.#interrupt = resume;
      setTimeout(resume, Math.min(250 * 2 ** this.#failures++, LONGEST_PAUSE_MS));
    });
  }
}
