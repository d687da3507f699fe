// The page's half of signing in to a server: a script of its own, which only such sites have.
// Python does all that needs no window, in py_agent/hosts/oauth/.
import type { LoadOptions, McpSignIn, SignInRequest } from "../api.ts";
import type { AppStorage, StorageArea } from "../client/storage.ts";
import type { JsGrant, SignInCalls } from "../methods.ts";
import { authorize, takeAnswer } from "./oauth-chunk.ts";

const AREAS: StorageArea[] = ["sessionStorage", "localStorage"];
const ITEM = "mcp-sign-ins-v1";

/** A request that revokes a token. */
interface Revocation {
  url: string;
  headers: Record<string, string>;
  body: string;
}

/** What the page reads of `Credential` in py_agent/hosts/oauth/tokens.py, and adds to it. */
interface Credential {
  access_token: string;
  revocation: Revocation | null;
  /** For tokens of a narrower scope. Revoking those at once could end the whole grant. */
  superseded?: Revocation[];
}

const revocationsOf = ({ revocation, superseded = [] }: Credential) =>
  revocation ? [revocation, ...superseded] : superseded;

class Credentials {
  constructor(private storage: AppStorage) {}

  /** By the server's URL. This tab's own hides one that another tab has remembered since. */
  all() {
    const found = AREAS.toReversed().flatMap((area) =>
      Object.entries(this.#read(area)).map(
        ([server, credential]) => [server, { credential, area }] as const,
      ),
    );
    return new Map(found);
  }

  /** Null removes it. */
  set(area: StorageArea, server: string, credential: Credential | null) {
    const json = JSON.stringify({ ...this.#read(area), [server]: credential ?? undefined });
    this.storage.set(area, ITEM, json === "{}" ? null : json);
  }

  /** From both areas. Returns what was there. */
  delete(server: string) {
    return AREAS.flatMap((area) => {
      const credential = this.#read(area)[server];
      this.set(area, server, null);
      return credential ?? [];
    });
  }

  #read(area: StorageArea): Record<string, Credential> {
    try {
      return { ...JSON.parse(this.storage.get(area, ITEM) ?? "{}") };
    } catch {
      return {};
    }
  }
}

const REDIRECT = "server-redirect";
/** Longer than a refresh may take, so a tab that still has the lock is frozen. */
const LOCK_WAIT_MS = 15_000;

/** What py-agent.js lends to this script. */
interface Page {
  storage: AppStorage;
  closed: AbortSignal;
  onSignIn: LoadOptions["onSignIn"];
  /** False if this page cannot sign in. Asked late, as a page may change its path. */
  redirectUri(): string | false;
  openPopup(): Window | null;
}

/** What lasts through a redirect. */
type Purpose = Omit<JsGrant, "query"> & { state: string };

/** One runtime's. */
export class SignIns implements SignInCalls {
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

  async load(server: string) {
    return JSON.stringify(this.#credentials.all().get(server)?.credential);
  }

  async save(server: string, json: string, remember: boolean) {
    const superseded = this.#credentials.delete(server).flatMap(revocationsOf);
    const area = remember ? "localStorage" : "sessionStorage";
    this.#credentials.set(area, server, { ...JSON.parse(json), superseded });
  }

  async replace(server: string, token: string, json?: string) {
    const kept = this.#credentials.all().get(server);
    if (kept?.credential.access_token !== token) return;
    this.#credentials.set(
      kept.area,
      server,
      json ? { ...kept.credential, ...JSON.parse(json) } : null,
    );
  }

  async cancel(server: string) {
    this.#open.get(server)?.abort();
  }

  async redirect_uri() {
    const redirectUri = this.page.redirectUri();
    if (!this.page.onSignIn) throw new Error("The page has given load() no onSignIn.");
    if (!redirectUri) throw new Error("The page must be on HTTPS or localhost.");
    return redirectUri;
  }

  /** The request stays open through any number of tries. Undefined if it ends with no answer. */
  async authorize(
    server: string,
    url: string,
    attempt: string,
    isSignedIn: boolean,
    problem?: string,
  ) {
    const { page } = this;
    const { origin, pathname, searchParams } = new URL(url);
    const state = searchParams.get("state") ?? "";
    const ended = new AbortController();
    const signal = AbortSignal.any([ended.signal, page.closed]);
    const { promise, resolve, reject } = Promise.withResolvers<JsGrant | undefined>();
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
      const purpose: Purpose = { server, attempt, remember, state };
      if (!popup) page.storage.set("sessionStorage", REDIRECT, JSON.stringify(purpose));
      authorize(popup, url, state, signal).then(
        (query) => query && resolve({ ...purpose, query }),
        reject,
      );
      return Boolean(popup);
    };
    try {
      const request = {
        server,
        url: origin + pathname,
        scopes: searchParams.get("scope")?.split(" ") ?? [],
        isSignedIn,
        problem: problem ?? null,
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

  /** Locking resolves once no other tab is refreshing this server's token, or that cannot be known. */
  async set_locked(server: string, isLocked: boolean) {
    if (!isLocked) return this.#unlock.get(server)?.();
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

  async take_grant() {
    const { storage } = this.page;
    const purpose: Purpose | null = JSON.parse(storage.get("sessionStorage", REDIRECT) ?? "null");
    if (!purpose) return undefined;
    storage.set("sessionStorage", REDIRECT, null);
    const query = takeAnswer(purpose.state);
    return query ? { ...purpose, query } : undefined;
  }
}
