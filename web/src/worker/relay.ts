// The network of an isolated worker, which has none of its own. Another worker makes its requests.
//
// WebKit sends a site's cookies even from an opaque origin, so the code must not choose whether to.
import { Channel } from "../channel.ts";

type Init = Pick<RequestInit, "method" | "mode" | "redirect" | "cache"> & {
  headers: [string, string][];
};
type Head = Pick<Response, "status" | "statusText" | "type" | "url" | "redirected"> &
  Pick<Init, "headers"> & { hasBody: boolean };

type RelayApi = {
  send(id: number, url: string, init: Init, body: ArrayBuffer): Promise<Head>;
  /** Undefined at the end. */
  read(id: number): Promise<Uint8Array | undefined>;
  abort(id: number): void;
};

/** The end that has the network, and runs none of the isolated code. */
export function serveRequests(port: MessagePort) {
  const open = new Map<number, { stop: AbortController; reader?: ReadableStreamDefaultReader }>();
  const api: RelayApi = {
    async send(id, url, { method, mode, redirect, cache, headers }, bytes) {
      const stop = new AbortController();
      open.set(id, { stop });
      const body = bytes.byteLength ? bytes : undefined;
      const init = { method, mode, redirect, cache, headers, body, signal: stop.signal };
      const response = await fetch(url, { ...init, credentials: "omit" }).finally(() =>
        open.delete(id),
      );
      const reader = response.body?.getReader();
      if (reader) open.set(id, { stop, reader });
      const { status, statusText, type, redirected } = response;
      const head = { status, statusText, type, url: response.url, redirected };
      return { ...head, headers: [...response.headers], hasBody: Boolean(reader) };
    },
    async read(id) {
      const chunk = (await open.get(id)?.reader?.read())?.value;
      if (!chunk) open.delete(id);
      return chunk;
    },
    abort(id) {
      open.get(id)?.stop.abort();
      open.delete(id);
    },
  };
  new Channel(port, api);
}

/** Gives a `fetch` for the isolated end. At its first use, `connect` has the page start the other. */
export function relayedFetch(connect: (port: MessagePort) => Promise<void>): typeof fetch {
  let relay: Channel<RelayApi> | undefined;
  let lastId = 0;

  function open() {
    const { port1, port2 } = new MessageChannel();
    const channel = new Channel<RelayApi>(port1, {});
    connect(port2).catch((error) => channel.close(error));
    return channel;
  }

  return async (...args) => {
    const request = new Request(...args);
    const { url, method, mode, redirect, cache } = request;
    const bytes = await request.arrayBuffer();
    relay ??= open();
    const [channel, id, signal] = [relay, ++lastId, args[1]?.signal];
    const abort = () => channel.tell("abort", id);
    signal?.throwIfAborted();
    signal?.addEventListener("abort", abort);
    const init = { method, mode, redirect, cache, headers: [...request.headers] };
    const { headers, hasBody, ...head } = await channel.call("send", id, url, init, bytes);
    const body = new ReadableStream({
      async pull(stream) {
        const chunk = await channel.call("read", id);
        signal?.throwIfAborted();
        if (chunk) stream.enqueue(chunk);
        else stream.close();
      },
      cancel: abort,
    });
    const { status } = head;
    const isEmpty = !hasBody || [204, 205, 304].includes(status);
    // An opaque answer has no status, which only an error can be made without.
    const response = status
      ? new Response(isEmpty ? null : body, { status, headers })
      : Response.error();
    for (const [name, value] of Object.entries(head))
      Object.defineProperty(response, name, { value });
    return response;
  };
}
