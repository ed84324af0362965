// Drafts and preferences. A browser may block or fill its storage; the page works without it.

const PREFIX = "xiuxian-chat:";

function quietly(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

export const recall = (key) => quietly(() => localStorage.getItem(PREFIX + key)) ?? "";

export function remember(key, value) {
  quietly(() =>
    value ? localStorage.setItem(PREFIX + key, value) : localStorage.removeItem(PREFIX + key),
  );
}

export function forgetAll(start) {
  for (const key of quietly(() => Object.keys(localStorage)) ?? []) {
    if (key.startsWith(PREFIX + start)) localStorage.removeItem(key);
  }
}
