// Takes the visitor to an OAuth server and back, in a pop-up or by a redirect. It loads on first use.
// A value that it shared with py-agent.js would become a third script, which every page waited for.

/** Names the channel from a pop-up, and the record that lasts through a redirect. */
const NAME = "py-agent:oauth";

/** In session storage, from leaving `page` until coming back to it with `query`. */
interface Redirect {
  page: string;
  query?: string;
}

/**
 * Resolves to the query that the server sends the visitor back with, or to undefined once `signal`
 * aborts. A closed pop-up does not end it, because Cross-Origin-Opener-Policy makes an open one look
 * closed. With no pop-up this page goes to the server, and `takeAnswer` carries on.
 */
export async function authorize(
  popup: Window | null,
  url: string,
  state: string,
  signal: AbortSignal,
) {
  if (signal.aborted) return void popup?.close();
  if (!popup) {
    sessionStorage.setItem(NAME, JSON.stringify({ page: location.href }));
    return void location.assign(url);
  }
  const { promise, resolve } = Promise.withResolvers<string | undefined>();
  const channel = new BroadcastChannel(NAME);
  const receive = ({ origin, data }: MessageEvent) => {
    const query = origin === location.origin && answerFor(state, String(data?.[NAME]));
    if (query) resolve(query);
  };
  channel.addEventListener("message", receive);
  addEventListener("message", receive);
  signal.addEventListener("abort", () => {
    popup.close();
    resolve(undefined);
  });
  popup.location.replace(url);
  return promise.finally(() => {
    channel.close();
    removeEventListener("message", receive);
  });
}

/** After a redirect, and only once. Undefined if the visitor came back by themselves. */
export function takeAnswer(state: string) {
  const record = readRedirect();
  sessionStorage.removeItem(NAME);
  if (record?.query === undefined) return undefined;
  const query = answerFor(state, record.query);
  if (!query) throw new Error("The answer is not for this attempt: its state is wrong.");
  return query;
}

/** On the page that the server sent the visitor to: hands its answer to the page that asked. */
export function deliverAnswer(isPopup: boolean) {
  const query = location.search;
  // With a query, so that going on to this same path with a fragment still loads a page.
  history.replaceState(null, "", "?");
  // A pop-up inherits the record of a redirect that the visitor abandoned.
  const record = !isPopup && readRedirect();
  if (record) {
    sessionStorage.setItem(NAME, JSON.stringify({ ...record, query }));
    return location.replace(record.page);
  }
  // Cross-Origin-Opener-Policy cuts off the opener, and a frame on another site has its own channels.
  window.opener?.postMessage({ [NAME]: query }, location.origin);
  new BroadcastChannel(NAME).postMessage({ [NAME]: query });
  close();
}

const readRedirect = (): Redirect | null => JSON.parse(sessionStorage.getItem(NAME) ?? "null");

function answerFor(state: string, query: string) {
  const fields = new URLSearchParams(query);
  return fields.get("state") === state && String(fields);
}
