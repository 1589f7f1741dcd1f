// Follows a chat's events from the last one seen.

const REOPEN_MS = 700;

/** `on` has `event`, `live`, `status` and `lost`. A status comes first on every connection. */
export function follow(chat, cursor, on, signal) {
  let source, timer;

  function close() {
    clearTimeout(timer);
    source?.close();
  }

  // A browser allows six connections to a server, so a hidden tab gives up its own.
  function reopen() {
    close();
    if (document.hidden) return;
    source = new EventSource(`/ui/chats/${chat}/events?after=${cursor}`);
    source.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      cursor = event.number;
      on.event(event);
    };
    for (const name of ["live", "status"]) source.addEventListener(name, ({ data }) => on[name](JSON.parse(data)));
    // EventSource would reconnect by itself, but gives up for good after an error status.
    source.onerror = () => {
      close();
      on.lost();
      timer = setTimeout(reopen, REOPEN_MS);
    };
  }

  document.addEventListener("visibilitychange", reopen, { signal });
  signal.addEventListener("abort", close);
  reopen();
}
