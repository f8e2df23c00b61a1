// Follows a table: by server-sent events while the tab is in view, and by polling while it is not.
// A browser allows six connections to a server, so tabs in the background must not hold one each.

import { get } from "../shared/api.js";

const POLL_MS = 3000;

export function follow(id, signal, { onState, onConnection }) {
  let source = null;

  function listen() {
    source?.close();
    source = document.hidden ? null : new EventSource(`/api/games/${id}/events`);
    source?.addEventListener("message", ({ data }) => receive(JSON.parse(data)));
    source?.addEventListener("error", () => onConnection(false));
  }

  function receive(state) {
    onConnection(true);
    onState(state);
  }

  function keepUp() {
    if (!source) get(`/api/games/${id}`, signal).then(receive, () => onConnection(false));
    else if (source.readyState === EventSource.CLOSED) listen();
  }

  const timer = setInterval(keepUp, POLL_MS);
  document.addEventListener("visibilitychange", listen, { signal });
  signal.addEventListener("abort", () => {
    clearInterval(timer);
    source?.close();
  });
  listen();
}
