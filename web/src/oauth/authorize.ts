// Gets an authorisation code from any OAuth server: with PKCE, in a pop-up or by a redirect.

/** Names the channel from a pop-up, and the record that lasts through a redirect. */
const NAME = "py-agent:oauth";
/** How a state begins. `isCallback` knows the first word. */
const BY_POPUP = "py-agent.popup.";
const BY_REDIRECT = "py-agent.redirect.";

interface Attempt {
  redirectUri: string;
  state: string;
  verifier: string;
}

/** `response` is the query that the server sent the visitor back with. Its `state` is right. */
export interface Grant extends Attempt {
  response: URLSearchParams;
}

/** In session storage, from leaving `page` until coming back to it. */
interface Redirect extends Attempt {
  page: string;
  query?: string;
}

export interface AuthorizeOptions {
  /** From `openPopup`. Without one, this page goes to the server, and `takeGrant` carries on. */
  popup: Window | null;
  redirectUri: string;
  /** The server's page. It must send `state` back in its query. */
  url(values: { redirectUri: string; state: string; challenge: string }): string;
  /** Gives up, and closes the pop-up. */
  signal: AbortSignal;
}

/**
 * Resolves to undefined if it is given up. A closed pop-up does not end it, because
 * Cross-Origin-Opener-Policy makes an open one look closed.
 */
export async function authorize({ popup, redirectUri, url, signal }: AuthorizeOptions) {
  const state = (popup ? BY_POPUP : BY_REDIRECT) + randomText();
  const attempt = { redirectUri, state, verifier: randomText() };
  const destination = url({ redirectUri, state, challenge: await challengeOf(attempt.verifier) });
  if (signal.aborted) return void popup?.close();
  if (!popup) return void redirect(attempt, destination);
  signal.addEventListener("abort", () => popup.close());
  popup.location.replace(destination);
  return awaitGrant(attempt, signal);
}

/** After a redirect, and only once. Undefined if the visitor came back by themselves. */
export function takeGrant(): Grant | undefined {
  const record = readRedirect();
  sessionStorage.removeItem(NAME);
  if (record?.query === undefined) return undefined;
  const grant = grantOf(record, record.query);
  if (!grant) throw new Error("The answer is not for this attempt: its state is wrong.");
  return grant;
}

/** On the page that the server sent the visitor to: hands its answer to the page that asked. */
export function deliverResponse() {
  const query = location.search;
  // With a query, so that going on to this same path with a fragment still loads a page.
  history.replaceState(null, "", "?");
  // A pop-up inherits the record of a redirect that the visitor abandoned.
  const record = !query.includes(BY_POPUP) && readRedirect();
  if (record) {
    sessionStorage.setItem(NAME, JSON.stringify({ ...record, query }));
    return location.replace(record.page);
  }
  // Cross-Origin-Opener-Policy cuts off the opener, and a frame on another site has its own channels.
  window.opener?.postMessage({ [NAME]: query }, location.origin);
  new BroadcastChannel(NAME).postMessage({ [NAME]: query });
  close();
}

function redirect(attempt: Attempt, destination: string) {
  sessionStorage.setItem(NAME, JSON.stringify({ ...attempt, page: location.href }));
  location.assign(destination);
}

const readRedirect = (): Redirect | null => JSON.parse(sessionStorage.getItem(NAME) ?? "null");

function awaitGrant(attempt: Attempt, signal: AbortSignal) {
  const { promise, resolve } = Promise.withResolvers<Grant | undefined>();
  const channel = new BroadcastChannel(NAME);
  const receive = ({ origin, data }: MessageEvent) => {
    const grant = origin === location.origin && grantOf(attempt, String(data?.[NAME]));
    if (grant) resolve(grant);
  };
  channel.addEventListener("message", receive);
  addEventListener("message", receive);
  signal.addEventListener("abort", () => resolve(undefined));
  return promise.finally(() => {
    channel.close();
    removeEventListener("message", receive);
  });
}

function grantOf(attempt: Attempt, query: string): Grant | undefined {
  const response = new URLSearchParams(query);
  return response.get("state") === attempt.state ? { ...attempt, response } : undefined;
}

const base64url = (bytes: Uint8Array) =>
  btoa(String.fromCharCode(...bytes))
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");

const randomText = () => base64url(crypto.getRandomValues(new Uint8Array(32)));

async function challengeOf(verifier: string) {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(verifier));
  return base64url(new Uint8Array(digest));
}
