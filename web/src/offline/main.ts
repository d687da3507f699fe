// The service worker of an offline site: the network first, and then the stored version.
// It installs only once all of its version is stored, so until then the one before goes on serving.
// The page keeps the large assets itself (client/assets.ts), so they pass through here untouched.
import { fresh, isFresh } from "../boot/fresh.ts";
import { unlessStalled } from "../client/download.ts";
import type { Manifest } from "../protocol.ts";
import { deleteVersions, neededAssets, pageCacheName, versionCacheName } from "./caches.ts";

/** py_agent/build/site.py puts it in front of the script. `pages` includes the scripts. */
declare const VERSION: { id: string; pages: string[]; manifest: Manifest };

/** How long the host has to begin its answer, when there is a stored one. */
const PATIENCE_MS = 10_000;

interface Extendable extends Event {
  waitUntil(work: Promise<unknown>): void;
  respondWith(response: Promise<Response>): void;
  request: Request;
  data: string[];
}

const worker = self as unknown as {
  registration: { scope: string };
  clients: { claim(): Promise<void> };
  skipWaiting(): Promise<void>;
  addEventListener(type: string, listener: (event: Extendable) => void): void;
};
const { scope } = worker.registration;
const keyOf = (url: string) => url.replace(/[?#].*/, "").replace(/\/index\.html$/, "/");
const versionCache = versionCacheName(scope, VERSION.id);
const manifestKey = `${scope}py-agent.json`;
/** The keys of the version's files, apart from the assets. */
const versionKeys = [...VERSION.pages.map((path) => keyOf(scope + path)), manifestKey];
const isOurs = (url: string) =>
  url.startsWith(scope) && !/\/assets\/[^/]*\.bin$/.test(keyOf(url)) && !isFresh(url);
const isOfVersion = (url: string) => versionKeys.includes(keyOf(url));

const cacheNameOf = (url: string) => (isOfVersion(url) ? versionCache : pageCacheName(scope));

/** Rejects unless all of it is then stored. */
async function storeVersion() {
  if (!(await neededAssets(scope, VERSION.manifest)).areStored) {
    throw new Error("This version's assets have not all been stored yet.");
  }
  if (await caches.match(manifestKey, { cacheName: versionCache })) return;
  const pages = await Promise.all(VERSION.pages.map(downloadPage));
  const cache = await caches.open(versionCache);
  for (const [key, response] of pages) await cache.put(key, response);
  // Last, as it marks the version as whole.
  await cache.put(manifestKey, Response.json(VERSION.manifest));
}

function downloadPage(path: string): Promise<[string, Response]> {
  return unlessStalled(async (signal) => {
    const response = await fetch(fresh(scope + path), { signal });
    const { ok, headers } = response;
    const content = await response.blob();
    const isScript = /script/.test(headers.get("content-type") ?? "");
    // While a deploy is under way, a host may still have the script of the one before.
    const isStale = path === "py-agent.js" && !(await content.text()).includes(RELEASE);
    if (!ok || !content.size || isScript !== path.endsWith(".js") || isStale) {
      throw new Error(`The server did not send this version's ${path}.`);
    }
    // A response that was redirected cannot answer a navigation, so only its content is kept.
    return [keyOf(scope + path), new Response(content, { headers })];
  });
}

function findStored(url: string) {
  return caches.match(keyOf(url), { cacheName: cacheNameOf(url) }).catch(() => undefined);
}

/** For the author's own files. */
async function fetchAndKeep(request: Request): Promise<Response> {
  const response = await fetch(request);
  const isStream = response.headers.get("content-type")?.includes("event-stream");
  if (response.status === 200 && !isStream) {
    // A response that was redirected cannot answer a navigation, so only its content is kept.
    const copy = new Response(await response.clone().blob(), { headers: response.headers });
    const cache = await caches.open(cacheNameOf(request.url));
    await cache.put(keyOf(request.url), copy).catch(() => {});
  }
  return response;
}

/** With no network, the HTTP cache must not answer with a newer script than the stored manifest. */
function fetchOwn(request: Request): Promise<Response> {
  const mayBeCached = request.cache === "default" && !request.url.startsWith(`${scope}assets/`);
  return mayBeCached ? fetch(request, { cache: "no-cache" }) : fetch(request);
}

async function answer(request: Request): Promise<Response> {
  const isOwn = isOfVersion(request.url);
  // The author may have replaced the home page, which then changes while the version does not.
  const isFixed = isOwn && keyOf(request.url) !== scope;
  const fromHost = (isFixed ? fetchOwn : fetchAndKeep)(request).catch(() => undefined);
  const stored = await findStored(request.url);
  // What the author's script fetches may be an API's answer, whose errors and delays are its own.
  if (!stored || !(isOwn || request.destination)) {
    return (await fromHost) ?? stored ?? Response.error();
  }
  const late = new Promise<undefined>((resolve) => setTimeout(resolve, PATIENCE_MS));
  const response = await Promise.race([fromHost, late]);
  const chosen = response && response.status < 500 ? response : stored;
  return isOwn && request.destination === "script" ? uncached(chosen) : chosen;
}

/** Chromium would reuse a script from memory, unseen here, with another version's manifest. */
function uncached({ body, status, headers: given }: Response): Response {
  const headers = new Headers(given);
  headers.set("cache-control", "no-store");
  return new Response(body, { status, headers });
}

worker.addEventListener("install", (event) => {
  event.waitUntil(storeVersion().then(() => worker.skipWaiting()));
});

worker.addEventListener("activate", (event) => {
  event.waitUntil(deleteVersions(scope, versionCache).then(() => worker.clients.claim()));
});

// What the page had loaded before this worker was there to see it.
worker.addEventListener("message", (event) => {
  const keep = async (url: string) =>
    (await findStored(url)) ?? fetchAndKeep(new Request(url, { cache: "no-cache" }));
  const authors = event.data.filter((url) => isOurs(url) && !isOfVersion(url));
  // The version too, in case something has emptied the caches since it was installed.
  event.waitUntil(Promise.allSettled([storeVersion(), ...authors.map(keep)]));
});

worker.addEventListener("fetch", (event) => {
  const { request } = event;
  // A range is asked for by a model's download, which the page keeps itself.
  const isSpecial = request.headers.has("authorization") || request.headers.has("range");
  if (request.method !== "GET" || isSpecial || !isOurs(request.url)) return;
  event.respondWith(answer(request));
});
