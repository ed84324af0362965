// Sorts, copies and downloads the tables from the database, wherever on the page they appear.

const collator = new Intl.Collator(document.documentElement.lang || undefined, { numeric: true });
const originalRows = new WeakMap();
const NEXT_ORDER = { none: "ascending", ascending: "descending", descending: "none" };

document.addEventListener("click", (event) => {
  const button = event.target.closest(".result th button");
  if (button) sort(button.parentNode);
  const link = event.target.closest(".result-download");
  if (link) {
    event.preventDefault();
    if (!link.hasAttribute("aria-busy")) download(link);
  }
});

/** Ascending, then descending, then as the database gave them. Empty cells stay last. */
function sort(header) {
  const body = header.closest("table").tBodies[0];
  if (!originalRows.has(body)) originalRows.set(body, [...body.rows]);
  const rows = [...originalRows.get(body)];
  const order = NEXT_ORDER[header.getAttribute("aria-sort") ?? "none"];
  for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
  if (order !== "none") {
    header.setAttribute("aria-sort", order);
    const sign = order === "ascending" ? 1 : -1;
    rows.sort((first, second) => {
      const [a, b] = [first, second].map((row) => row.cells[header.cellIndex]);
      return a.matches(".empty") - b.matches(".empty") || sign * compare(a, b);
    });
  }
  body.append(...rows);
}

/** The server ranks numbers, dates and choices, so no format is read and no digit is lost here. */
function compare(a, b) {
  const [first, second] = [a, b].map((cell) => cell.dataset.rank ?? Infinity);
  return first - second || collator.compare(a.textContent, b.textContent);
}

/** The caption, the rows in their present order, and the note that says if there are more. */
export function tableAsMarkdown(figure) {
  const text = (node) => node?.textContent.trim().replace(/\s+/g, " ").replace(/[\\|*_`<[]/g, "\\$&");
  const rows = [...figure.querySelectorAll("tr")].map((row) => [...row.cells].map(text));
  if (rows.length) rows.splice(1, 0, rows[0].map(() => "---"));
  const table = rows.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
  const [caption, note] = ["figcaption", ".result-notes strong"].map((part) => figure.querySelector(part));
  return [text(caption), table, text(note)].filter(Boolean).join("\n\n");
}

/** Fetched, and not just followed, so that a refusal can be shown beside the table. */
async function download(link) {
  const notes = link.parentNode.querySelector(".result-notes");
  notes.querySelector("[role=alert]")?.remove();
  link.setAttribute("aria-busy", "true");
  let problem;
  try {
    const response = await fetch(link.href);
    if (response.ok) save(await response.blob(), fileName(response));
    else problem = (await response.json()).message ?? link.dataset.failure;
  } catch {
    problem = link.dataset.failure;
  }
  link.removeAttribute("aria-busy");
  if (problem) {
    const alert = notes.appendChild(document.createElement("span"));
    alert.setAttribute("role", "alert");
    alert.textContent = problem;
  }
}

function fileName(response) {
  const header = response.headers.get("Content-Disposition");
  const [, encoded, quoted] = header.match(/filename(?:\*=utf-8''(.+)|="(.+)")/);
  return quoted ?? decodeURIComponent(encoded);
}

function save(blob, name) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
