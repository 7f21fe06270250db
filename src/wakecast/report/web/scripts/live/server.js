/** Talks to the server. Every path is relative, so that the page also works under a path prefix. */

const RECONNECT_MS = 2000;
const UNAUTHORIZED = 401;

/** The server's own reason, if it gave one. A proxy's answer may be anything. */
async function describeRefusal(path, response) {
  const { detail } = await response.json().catch(() => ({}));
  return typeof detail === "string" ? detail : `${path}: ${response.status}`;
}

async function readJson(path, options) {
  const response = await fetch(path, options);
  if (!response.ok) {
    throw new Error(await describeRefusal(path, response));
  }
  return response.json();
}

export function getJson(path) {
  return readJson(path, { method: "GET" });
}

export function sendJson(method, path, body = {}) {
  return readJson(path, {
    method,
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
}

/** A stream does not tell why it failed. If the token has changed, a reload gives a form that says so. */
async function signInAgainIfRefused() {
  const response = await fetch("api/status").catch(() => null);
  if (response?.status === UNAUTHORIZED) {
    location.reload();
  }
}

/** Calls `onStatus` with the server's status about once a second, and reconnects after `onLost`. */
export function followStatus({ onStatus, onLost }) {
  const stream = new EventSource("api/stream?vessels=false");
  stream.addEventListener("status", (event) => onStatus(JSON.parse(event.data)));
  stream.addEventListener("error", () => {
    // The browser's own reconnection gives up for good after an HTTP error, such as a proxy's 502.
    stream.close();
    onLost();
    signInAgainIfRefused();
    setTimeout(() => followStatus({ onStatus, onLost }), RECONNECT_MS);
  });
}
