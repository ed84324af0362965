// Requests to the chat API.

import { config, t } from "./config.js";
import { checkSession } from "./session.js";

/** `code` is the API's own; it is missing when a proxy answered, and `status` when nothing did. */
export class RequestFailed extends Error {
  constructor(message, status, code) {
    super(message);
    Object.assign(this, { status, code });
  }
}

export async function request(address, options = {}, isRepeat = false) {
  const { method = "GET", body, headers, signal } = options;
  const isForm = body instanceof FormData;
  let response;
  try {
    response = await fetch(address, {
      method,
      signal,
      body: isForm ? body : body && JSON.stringify(body),
      headers: { ...(!isForm && { "Content-Type": "application/json" }), ...config.headers, ...headers },
    });
  } catch {
    throw new RequestFailed(t("unreachable"));
  }
  if (response.ok) return response;
  const { status } = response;
  const { code, message } = await response.json().catch(() => ({}));
  if (code === "CSRF_FAILED" || code === "UNAUTHENTICATED") {
    if (!isRepeat && (await checkSession())) return request(address, options, true);
    throw new RequestFailed(t("stale"), status, code);
  }
  throw new RequestFailed(message ?? t("refused", { status }), status, code);
}

export const json = async (address, options) => (await request(address, options)).json();

/** Only the cursor is used: behind a proxy, `next` may name the wrong scheme or host. */
export const cursorOf = (page) => page.next && new URL(page.next).searchParams.get("cursor");
