// On an approval card: the rows that a change touches, with their old and new values.

import { t, url } from "./config.js";
import { el } from "./dom.js";

const SAMPLE = 5;

export function effectNode({ action, rows, total, notes = [], alsoDeleted = [] }, id) {
  const count = rows.length;
  const list = (some) => el("ul.rows", { tabindex: 0 }, ...some.map(rowNode));
  const rest = t(total > count ? "moreRows" : "otherRows", { count: count - SAMPLE });
  const also = el("ul", ...alsoDeleted.map((what) => el("li", what)));
  return el(
    `div.effect.${action}`,
    el("p.effect-count", t(`${action}Rows`, { count: total ?? count })),
    ...notes.map((note) => el("p.effect-count", note)),
    list(rows.slice(0, SAMPLE)),
    count > SAMPLE && el("details", el("summary", rest), list(rows.slice(SAMPLE))),
    total && el("p", el("a", { href: url("card-rows", { id }) }, t("download"))),
    alsoDeleted.length && el("div.also-deleted", t("alsoDeleted"), also),
  );
}

function rowNode({ label, link, fields = [] }) {
  const isLink = /^(\/|https?:)/.test(link);
  const name = isLink ? el("a", { href: link, target: "_blank" }, label) : label;
  return el("li", el("p", name), fields.length && el("dl", ...fields.flatMap(fieldNodes)));
}

function fieldNodes({ name, old, new: next }) {
  const value = (tag, text) => el(tag, text || el("i", t("empty")));
  const before = typeof old === "string" ? [value("del", old), " → "] : [];
  return [el("dt", name), el("dd", ...before, value("ins", next))];
}
