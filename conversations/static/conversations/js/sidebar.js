// The list of conversations: grouped by date, with search, rename, archive and delete.

import { cursorOf, json, request } from "./api.js";
import { pageUrl, t, url } from "./config.js";
import { byId, debounced, el, iconButton, isComposing, isPlainClick } from "./dom.js";
import { clearOutage, offer, showProblem } from "./notices.js";

const DAY_MS = 86_400_000;

export class Sidebar {
  #list = byId("history");
  #archived = false;
  #pages = 1;
  #version = 0;
  #shown = "";
  #isRenaming = false;
  #current = null;
  #press = null;
  #page;

  /** `page` has open(id), edited(id, changes) and deleted(id). */
  constructor(page) {
    this.#page = page;
    byId("search").oninput = debounced(() => this.#filter(this.#archived), 200);
    byId("show-archived").onclick = () => this.#filter(!this.#archived);
    // A row that is drawn again between the press and the release would lose its click.
    this.#list.onpointerdown = () => {
      this.#press = new Promise((resolve) => {
        window.onpointerup = window.onpointercancel = window.oncontextmenu = () => setTimeout(resolve);
      });
    };
  }

  /** Lists the current conversations again, so that a new one will show. */
  clearFilters() {
    byId("search").value = "";
    this.#filter(false);
  }

  #filter(archived) {
    this.#archived = byId("show-archived").ariaPressed = archived;
    byId("archived-title").hidden = !archived;
    this.#pages = 1;
    this.refresh().catch(showProblem);
  }

  mark(id) {
    this.#current = id;
    for (const row of this.#list.querySelectorAll("li")) {
      row.querySelector("a")?.setAttribute("aria-current", row.dataset.id === id && "page");
    }
  }

  async refresh() {
    const version = ++this.#version;
    const filter = { search: byId("search").value.trim(), archived: this.#archived };
    const rows = [];
    const add = ({ id, title, archived }, group) => rows.push({ id, title, archived, group });
    let cursor = null;
    for (let count = 0; count < this.#pages && (cursor || !count); count++) {
      const page = await json(url("conversations", { ...filter, cursor }));
      for (const row of page.results) add(row, groupOf(new Date(row.updatedAt)));
      cursor = cursorOf(page);
    }
    if (filter.search && !filter.archived) {
      const page = await json(url("conversations", { ...filter, archived: true }));
      for (const row of page.results) add(row, t("inArchive"));
    }
    clearOutage();
    const empty = filter.search ? "noMatches" : filter.archived ? "noArchived" : "noConversations";
    const state = JSON.stringify([rows, Boolean(cursor), empty]);
    await this.#press;
    if (version !== this.#version || this.#isRenaming || state === this.#shown) return;
    this.#shown = state;
    this.#draw(rows, cursor, empty);
  }

  #draw(rows, hasMore, empty) {
    const focused = this.#list.contains(document.activeElement) && document.activeElement;
    const focusedId = focused && focused.closest("li")?.dataset.id;
    const nodes = [];
    rows.forEach((row, index) => {
      if (row.group !== rows[index - 1]?.group) nodes.push(el("h2", row.group), el("ul"));
      nodes.at(-1).append(this.#row(row));
    });
    if (!rows.length) nodes.push(el("p", t(empty)));
    const onclick = () => {
      this.#pages++;
      this.refresh().catch(showProblem);
    };
    if (hasMore) nodes.push(el("button.quiet", { onclick }, t("showMore")));
    this.#list.replaceChildren(...nodes);
    this.mark(this.#current);
    if (!focused) return;
    const links = [...this.#list.querySelectorAll("a")];
    const same = links.find((link) => link.parentNode.dataset.id === focusedId);
    (same ?? links.at(focusedId ? 0 : -1))?.focus({ preventScroll: true });
  }

  #row({ id, title, archived }) {
    const onclick = (event) => {
      if (!isPlainClick(event)) return;
      event.preventDefault();
      this.#page.open(id);
    };
    const link = el("a", { href: pageUrl(id), title, onclick }, title);
    const move = archived ? "restore" : "archive";
    return el(
      "li",
      { "data-id": id },
      link,
      iconButton("rename", t("rename"), { onclick: () => this.#rename(id, link) }),
      iconButton(move, t(move), { onclick: () => this.#archive(id, title, !archived) }),
      iconButton("delete", t("delete"), { onclick: () => this.#delete(id, title).catch(showProblem) }),
    );
  }

  async #delete(id, title) {
    if (!confirm(t("confirmDelete", { title }))) return;
    await request(url("conversation", { id }), { method: "DELETE" });
    this.#page.deleted(id);
    await this.refresh();
  }

  async #archive(id, title, archived) {
    const wasOpen = id === this.#current;
    if (!(await this.#change(id, { archived })) || !archived) return;
    offer(t("wasArchived", { title }), t("undo"), async () => {
      if ((await this.#change(id, { archived: false })) && wasOpen) this.#page.open(id);
    });
  }

  #rename(id, link, value = link.textContent) {
    const before = link.textContent;
    const field = el("input", { value, maxlength: 100, "aria-label": t("rename") });
    const end = (title) => {
      field.onblur = null;
      field.replaceWith(link);
      this.#isRenaming = false;
      return this.#change(id, title && title !== before ? { title } : null);
    };
    field.onblur = () => end(field.value.trim());
    field.onkeydown = async (event) => {
      if (isComposing(event) || !["Enter", "Escape"].includes(event.key)) return;
      event.preventDefault();
      event.stopPropagation();
      const title = event.key === "Enter" && field.value.trim();
      const saved = end(title);
      link.focus();
      if (!(await saved) && title && link.isConnected) this.#rename(id, link, title);
    };
    this.#isRenaming = true;
    link.replaceWith(field);
    field.focus();
    field.select();
  }

  async #change(id, body) {
    try {
      if (body) {
        await json(url("conversation", { id }), { method: "PATCH", body });
        this.#page.edited(id, body);
      }
      await this.refresh();
      return true;
    } catch (error) {
      showProblem(error);
    }
  }
}

function groupOf(date) {
  const midnight = (moment) => new Date(moment).setHours(0, 0, 0, 0);
  const days = Math.round((midnight(Date.now()) - midnight(date)) / DAY_MS);
  if (days <= 0) return t("today");
  if (days === 1) return t("yesterday");
  if (days <= 30) return t(days <= 7 ? "week" : "month");
  return date.toLocaleDateString(document.documentElement.lang, { year: "numeric", month: "long" });
}
