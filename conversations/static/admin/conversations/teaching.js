// Shows a query's result while it is edited, and keeps the rows that its names are settled on.

const PAUSE_MS = 500;
const preview = document.getElementById("preview");
if (preview) watch(preview.closest("form"), preview.querySelector(".markdown"));

function watch(form, output) {
  const { sql, answers, chart } = form.elements;
  const forget = preview.querySelector("[data-forget]");
  const settled = () => JSON.parse(answers.value || "{}") ?? {};
  let timer;
  let isRunning = false;
  let isStale = false;

  // One at a time: the server cannot take back a query that has begun.
  async function refresh() {
    isStale = isRunning;
    if (isRunning) return;
    isRunning = true;
    output.setAttribute("aria-busy", "true");
    forget.hidden = !Object.keys(settled()).length;
    const options = { method: "POST", body: new FormData(form), redirect: "error" };
    const response = await fetch(preview.dataset.url, options).catch(() => null);
    const html = response?.ok && (await response.text().catch(() => ""));
    isRunning = false;
    if (isStale) return refresh();
    if (html) output.innerHTML = html;
    else output.textContent = preview.dataset.failure;
    output.removeAttribute("aria-busy");
  }

  function settle(value) {
    answers.value = JSON.stringify(value);
    refresh();
  }

  sql.addEventListener("input", () => {
    output.setAttribute("aria-busy", "true");
    clearTimeout(timer);
    timer = setTimeout(refresh, PAUSE_MS);
  });
  chart?.addEventListener("change", refresh);
  forget.onclick = () => settle({});
  output.onclick = ({ target }) => {
    const card = target.closest("[data-key]");
    if (card) settle({ ...settled(), [card.dataset.key]: card.value });
    if (target.dataset.sql) {
      sql.value = target.dataset.sql;
      refresh();
    }
  };
  refresh();
}
