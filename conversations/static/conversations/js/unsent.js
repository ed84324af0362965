// Text that the server does not have yet: a draft, or a message on its way. Each has its own
// record, which one tab holds at a time, so no tab overwrites another's.

import { config } from "./config.js";
import { seal, unseal } from "./sealing.js";
import { keysUnder, newKey, recall, remember } from "./store.js";

const RECORDS = `unsent:${config.owner}:`;
const LOGOUT = `logout:${config.owner}`;
const lastLogout = recall(LOGOUT);
const held = new Set();
// Each record's text, by its key. Decrypting takes a moment, so it is done ahead.
const texts = new Map();
const read = (key) => JSON.parse(recall(key) || "{}");

export class Unsent {
  #key = `${RECORDS}${Date.now()}-${newKey()}`;
  #sealed = null;

  /**
   * `id` says where the text belongs. In `facts`, `replaces` is the turn that it edits, and `sent`
   * has the key of a request that may have arrived, and the length of its message.
   */
  constructor(id, text = "", facts = {}) {
    Object.assign(this, { id, facts });
    held.add(this);
    this.text = text;
  }

  get text() {
    return texts.get(this.#key);
  }

  set text(text) {
    texts.set(this.#key, text);
    seal(text).then((sealed) => {
      if (text !== this.text) return;
      this.#sealed = sealed;
      this.save();
    });
    if (!text) this.save();
  }

  /** The hold lapses if this tab crashes. A hidden tab may renew it only once a minute. */
  save() {
    const until = held.has(this) ? Date.now() + (document.hidden ? 70_000 : 5000) : 0;
    const isWanted = this.text && this.#sealed && recall(LOGOUT) === lastLogout;
    const record = { id: this.id, ...this.facts, ...this.#sealed, until };
    remember(this.#key, isWanted && JSON.stringify(record));
  }

  /** Leaves the text to whichever tab next opens its conversation. */
  release() {
    held.delete(this);
    this.save();
  }

  discard() {
    held.delete(this);
    this.text = "";
  }
}

/** The records that no tab holds: messages before drafts, and then the oldest first. */
export const releasedRecords = () =>
  keysUnder(RECORDS)
    .sort()
    .map((key) => ({ ...read(key), key, text: texts.get(key) }))
    .filter(({ text, until }) => text && until < Date.now())
    .sort((a, b) => !a.sent - !b.sent);

export const dropRecord = ({ key }) => remember(key, "");

/** Removes the released records that belong to `id`, and returns them. */
export function takeRecords(id) {
  const records = releasedRecords().filter((record) => record.id === id);
  records.forEach(dropRecord);
  return records;
}

/** Erases every record at a logout, and keeps the open tabs from writing theirs back. */
export function forgetUnsent() {
  remember(LOGOUT, Date.now());
  for (const key of keysUnder(RECORDS)) remember(key, "");
}

async function decrypt(key) {
  if (recall(key)) texts.set(key, await unseal(read(key)).catch(() => ""));
}

// Someone else's record that could not be encrypted.
for (const key of keysUnder("unsent:")) if (!key.startsWith(RECORDS) && read(key).text) remember(key, "");
addEventListener("storage", ({ key }) => keysUnder(RECORDS).filter((own) => key?.endsWith(own)).forEach(decrypt));
setInterval(() => held.forEach((unsent) => unsent.save()), 2000);
addEventListener("pagehide", () => held.forEach((unsent) => unsent.release()));
await Promise.all(keysUnder(RECORDS).map(decrypt));
