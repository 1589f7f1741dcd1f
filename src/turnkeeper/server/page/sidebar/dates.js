// Sorts chats into the list's groups, by the browser's own calendar.

const MONTH = new Intl.DateTimeFormat([], { month: "long", year: "numeric" });
const SPANS = { Today: 0, Yesterday: 1, "Previous 7 days": 7, "Previous 30 days": 30 }; // how many days back each begins

/** Returns each group's name and its chats, in the order of the list. `chats` has the latest first. */
export function grouped(chats, today = new Date()) {
  const midnight = (daysBack) => new Date(today.getFullYear(), today.getMonth(), today.getDate() - daysBack).getTime();
  const groups = new Map([["Pinned", []]]);
  for (const chat of chats) {
    const at = chat.active_at * 1000;
    const span = Object.keys(SPANS).find((name) => at >= midnight(SPANS[name]));
    const name = chat.pinned ? "Pinned" : (span ?? MONTH.format(at));
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push(chat);
  }
  return [...groups].filter(([, members]) => members.length > 0);
}
