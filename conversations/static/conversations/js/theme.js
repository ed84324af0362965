// A classic script, so that the chosen theme is in place before the first paint.
try {
  document.documentElement.dataset.theme = localStorage.getItem("xiuxian-chat:theme") ?? "";
} catch {
  // Storage is blocked: follow the system.
}
