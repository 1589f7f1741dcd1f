// Talks to the server.

export class Failure extends Error {
  constructor(message, status = 0, param = null) {
    super(message);
    /** The name of the value that was wrong, if the server gave one. */
    this.param = param;
    /** Whether the same request may work later. */
    this.passing = [0, 401, 408, 429].includes(status) || status >= 500;
  }
}

/** The server reads the times in a message, and writes those of an account, in this zone. */
export const ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone ?? "";

export async function call(method, path, body, signal) {
  const headers = { "time-zone": ZONE, ...(body && { "content-type": "application/json" }) };
  const response = await fetch(path, { method, headers, signal, body: body && JSON.stringify(body) }).catch(() => {
    throw new Failure("The server cannot be reached.");
  });
  if (response.status === 401) location.replace(`/signin${location.hash}`);
  const answer = await response.json().catch(() => null); // a proxy's error page is not JSON
  if (response.ok && answer) return answer;
  const message = answer?.error?.message ?? `The server answered with status ${response.status}.`;
  throw new Failure(message, response.ok ? 0 : response.status, answer?.error?.param);
}

export const get = (path) => call("GET", path);
export const post = (path, body = {}) => call("POST", path, body);
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Repeats a request until the server is there to answer it, or the view is left. */
export async function persist(request, signal) {
  for (;;) {
    try {
      const answer = await request();
      signal?.throwIfAborted();
      return answer;
    } catch (error) {
      if (!error.passing) throw error;
    }
    await sleep(700);
    signal?.throwIfAborted();
  }
}

/** Runs `refresh` now, and then at intervals while the tab is in view. A failed request goes to `failed`. */
export async function poll(refresh, ms, signal, failed = (_error) => {}) {
  for (let first = true; !signal?.aborted; first = false) {
    if (first || !document.hidden) {
      await refresh().catch((error) => (error instanceof Failure ? failed(error) : reportError(error)));
    }
    await sleep(ms);
  }
}

/** The latest answer of /ui/state. */
export const server = {};

export const refreshServer = async () => Object.assign(server, await get("/ui/state"));

/** The newest `pages` pages of conversations, on one channel or on all. */
export async function conversations(pages, filter = {}) {
  const found = { conversations: [], more: true };
  for (let page = 0; page < pages && found.more; page++) {
    const before = page ? { before: found.conversations.at(-1).active_at } : {};
    const next = await get(`/ui/conversations?${new URLSearchParams({ ...filter, ...before })}`);
    found.conversations.push(...next.conversations);
    found.more = next.more;
  }
  return found;
}
