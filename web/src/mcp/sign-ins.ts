// The page's half of signing in to MCP servers: a script of its own, which only their sites have.
// Python does all that needs no window, in py_agent/oauth/.
import type { LoadOptions, McpSignIn, SignInRequest } from "../api.ts";
import type { AppStorage } from "../client/storage.ts";
import { authorize, type Grant, takeGrant } from "../oauth/authorize.ts";
import { type Credential, Credentials, revocationsOf } from "./credentials.ts";

const REDIRECT = "mcp-redirect";
/** Longer than a refresh may take, so a tab that still has the lock is frozen. */
const LOCK_WAIT_MS = 15_000;

/** What py-agent.js lends to this script. */
export interface Page {
  storage: AppStorage;
  closed: AbortSignal;
  onSignIn: LoadOptions["onSignIn"];
  /** False if this page cannot sign in. Asked late, as a page may change its path. */
  redirectUri(): string | false;
  openPopup(): Window | null;
}

interface Target {
  server: string;
}

interface Authorization extends Target {
  shown: Pick<SignInRequest, "url" | "scopes" | "isSignedIn" | "problem">;
  url: string;
  /** Python's, which goes back to it with the answer. */
  attempt: { redirect_uri: string };
}

/** What lasts through a redirect. */
interface Purpose extends Target, Pick<Authorization, "attempt"> {
  state: string;
  remember: boolean;
}

/** `Grant` in py_agent/oauth/tokens.py. */
const forPython = ({ server, attempt, remember }: Purpose, { response, verifier }: Grant) => ({
  server,
  attempt,
  remember,
  verifier,
  query: String(response),
});

/** One runtime's. */
export class SignIns {
  #credentials: Credentials;
  /** Ends the request that is open for each server. */
  #open = new Map<string, AbortController>();
  #unlock = new Map<string, () => void>();
  /** What the visitor last chose for each server. */
  #remember = new Map<string, boolean>();

  constructor(private page: Page) {
    this.#credentials = new Credentials(page.storage);
  }

  list(): McpSignIn[] {
    return [...this.#credentials.all()].map(([server, { area }]) => ({
      server,
      isRemembered: area === "localStorage",
    }));
  }

  /** The visitor is signed out here whether or not the server hears of it. */
  signOut(server: string) {
    for (const { url, ...request } of this.#credentials.delete(server).flatMap(revocationsOf)) {
      const options = { credentials: "omit", redirect: "error", keepalive: true } as const;
      fetch(url, { ...request, ...options, method: "POST" }).catch(() => {});
    }
  }

  /** For py_agent/hosts/browser/sign_in.py. */
  async call(method: string, json: string) {
    const run = this.#methods[method];
    if (!run) throw new Error(`SignIns has no method ${method}.`);
    return JSON.stringify((await run(JSON.parse(json) as never)) ?? null);
  }

  #methods: Record<string, (given: never) => unknown> = {
    redirectUri: () => this.#redirectUri(),
    authorize: (given: Authorization) => this.#authorize(given),
    cancel: ({ server }: Target) => this.#open.get(server)?.abort(),
    takeGrant: () => this.#takeGrant(),
    lock: ({ server }: Target) => this.#lock(server),
    unlock: ({ server }: Target) => this.#unlock.get(server)?.(),
    load: ({ server }: Target) => this.#credentials.all().get(server)?.credential,
    save: (given: Target & { credential: Credential; remember: boolean }) => {
      const area = given.remember ? "localStorage" : "sessionStorage";
      const superseded = this.#credentials.delete(given.server).flatMap(revocationsOf);
      this.#credentials.set(area, given.server, { ...given.credential, superseded });
    },
    replace: (given: Target & { token: string; credential: Credential | null }) => {
      const kept = this.#credentials.all().get(given.server);
      if (kept?.credential.access_token !== given.token) return;
      const credential = given.credential && { ...kept.credential, ...given.credential };
      this.#credentials.set(kept.area, given.server, credential);
    },
  };

  #redirectUri() {
    const redirectUri = this.page.redirectUri();
    if (!this.page.onSignIn) throw new Error("The page has given load() no onSignIn.");
    if (!redirectUri) throw new Error("The page must be on HTTPS or localhost.");
    return redirectUri;
  }

  /** The request stays open through any number of tries. Undefined if it ends with no answer. */
  async #authorize({ server, shown, url, attempt }: Authorization) {
    const { page } = this;
    const ended = new AbortController();
    const signal = AbortSignal.any([ended.signal, page.closed]);
    const { promise, resolve, reject } = Promise.withResolvers<object | undefined>();
    signal.addEventListener("abort", () => resolve(undefined));
    this.#open.set(server, ended);
    const kept = () => this.#credentials.all().get(server);
    const before = kept();
    const isRemembered = this.#remember.get(server) ?? before?.area === "localStorage";
    const endIfSignedIn = () => {
      const token = kept()?.credential.access_token;
      if (token && token !== before?.credential.access_token) ended.abort();
    };
    addEventListener("storage", endIfSignedIn, { signal });

    const open: SignInRequest["open"] = ({ remember = isRemembered } = {}) => {
      this.#remember.set(server, remember);
      const popup = page.openPopup();
      const purpose = { server, attempt, remember, state: "" };
      const fullUrl = ({ state, challenge }: { state: string; challenge: string }) => {
        purpose.state = state;
        if (!popup) page.storage.set("sessionStorage", REDIRECT, JSON.stringify(purpose));
        const fields = { state, code_challenge: challenge, code_challenge_method: "S256" };
        return `${url}&${new URLSearchParams(fields)}`;
      };
      authorize({ popup, redirectUri: attempt.redirect_uri, url: fullUrl, signal }).then(
        (grant) => grant && resolve(forPython(purpose, grant)),
        reject,
      );
      return Boolean(popup);
    };
    try {
      const request = {
        ...shown,
        server,
        isRemembered,
        signal,
        open,
        decline: () => ended.abort(),
      };
      Promise.resolve(page.onSignIn?.(request)).catch(reject);
      return await promise;
    } finally {
      ended.abort();
    }
  }

  /** Resolves once no other tab is refreshing this server's token, or that cannot be known. */
  #lock(server: string) {
    const { closed } = this.page;
    const released = Promise.withResolvers<void>();
    const held = new AbortController();
    closed.addEventListener("abort", () => released.resolve(), { signal: held.signal });
    this.#unlock.set(server, released.resolve);
    return new Promise<void>((resolve) => {
      const signal = AbortSignal.timeout(LOCK_WAIT_MS);
      const hold = () => {
        resolve();
        return released.promise;
      };
      navigator.locks
        .request(`py-agent:mcp:${server}`, { signal }, hold)
        .catch(() => resolve())
        .finally(() => held.abort());
    });
  }

  #takeGrant() {
    const { storage } = this.page;
    const purpose: Purpose | null = JSON.parse(storage.get("sessionStorage", REDIRECT) ?? "null");
    if (!purpose) return undefined;
    storage.set("sessionStorage", REDIRECT, null);
    const grant = takeGrant();
    return grant?.state === purpose.state ? forPython(purpose, grant) : undefined;
  }
}
