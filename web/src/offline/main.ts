// The service worker of an offline site: the network first, and then the stored version.
// It installs only once all of its version is stored, so until then the one before goes on serving.
// The page keeps the large assets itself (client/assets.ts), so they pass through here untouched.
import { isFresh } from "../boot/fresh.ts";
import { deleteVersions, pageCacheName } from "./caches.ts";
import { keyOf, Version } from "./version.ts";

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
const version = new Version(scope);
const isOurs = (url: string) =>
  url.startsWith(scope) && !/\/assets\/[^/]*\.bin$/.test(keyOf(url)) && !isFresh(url);
const isOfVersion = (url: string) => version.keys.includes(keyOf(url));

const cacheNameOf = (url: string) => (isOfVersion(url) ? version.cacheName : pageCacheName(scope));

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
  event.waitUntil(version.store().then(() => worker.skipWaiting()));
});

worker.addEventListener("activate", (event) => {
  event.waitUntil(deleteVersions(scope, version.cacheName).then(() => worker.clients.claim()));
});

// What the page had loaded before this worker was there to see it.
worker.addEventListener("message", (event) => {
  const keep = async (url: string) =>
    (await findStored(url)) ?? fetchAndKeep(new Request(url, { cache: "no-cache" }));
  const authors = event.data.filter((url) => isOurs(url) && !isOfVersion(url));
  // The version too, in case something has emptied the caches since it was installed.
  event.waitUntil(Promise.allSettled([version.store(), ...authors.map(keep)]));
});

worker.addEventListener("fetch", (event) => {
  const { request } = event;
  // A range is asked for by a model's download, which the page keeps itself.
  const isSpecial = request.headers.has("authorization") || request.headers.has("range");
  if (request.method !== "GET" || isSpecial || !isOurs(request.url)) return;
  event.respondWith(answer(request));
});
