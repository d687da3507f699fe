// A streamed fetch for Python, which gets values and never exceptions.
import { diagnose, noteViolations } from "./diagnose.ts";

interface Spec {
  method: string;
  url: string;
  headers: Record<string, string>;
  cookies: boolean;
}

const LINGER_MS = 200;
/** With developer tools attached, a request or timer records the stack, and Python's is deep. */
const outsidePython = Promise.resolve();

noteViolations();

function isValid(url: string, init: RequestInit): boolean {
  try {
    return Boolean(new Request(url, init));
  } catch {
    return false;
  }
}

export function openHttp(
  json: string,
  body: Uint8Array<ArrayBuffer> | undefined,
  page: string,
  isBlockedInPage: (origin: string) => Promise<boolean>,
) {
  const spec: Spec = JSON.parse(json);
  const stop = new AbortController();
  let reader: ReadableStreamDefaultReader<Uint8Array<ArrayBuffer>> | undefined;

  async function send() {
    const init: RequestInit = {
      method: spec.method,
      headers: spec.headers,
      body,
      credentials: spec.cookies ? "same-origin" : "omit",
      redirect: "manual",
      signal: stop.signal,
    };
    try {
      const response = await fetch(spec.url, init);
      if (response.type === "opaqueredirect") return { cause: "redirect" };
      reader = response.body?.getReader();
      return { status: response.status, headers: Object.fromEntries(response.headers) };
    } catch {
      if (stop.signal.aborted) return { cause: "broken" };
      // The browser's own message would quote the header, which may be a key.
      if (!isValid(spec.url, init)) return { cause: "invalid" };
      // A probe follows redirects, which a tool's restricted fetch must never do.
      const url = new URL(spec.url);
      const cause = await diagnose(url, new URL(page), spec.cookies);
      const mayBePolicy = cause === "unreachable" && spec.cookies;
      return { cause: mayBePolicy && (await isBlockedInPage(url.origin)) ? "csp" : cause };
    }
  }

  /** Cutting a body off closes its connection, so one that is all but read may finish first. */
  async function drain() {
    const timer = setTimeout(() => stop.abort(), LINGER_MS);
    while (reader && !(await reader.read()).done);
    clearTimeout(timer);
  }

  return {
    head: outsidePython.then(send).then(JSON.stringify),
    /** The next chunk; then true at the end, or false if the connection broke. */
    read: async () => {
      try {
        return (await reader?.read())?.value ?? true;
      } catch {
        return false;
      }
    },
    close: (isFinished: boolean) => {
      if (isFinished) outsidePython.then(drain).catch(() => {});
      else stop.abort();
    },
  };
}
