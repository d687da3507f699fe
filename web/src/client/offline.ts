// With `offline = true`: stores every asset, and then has the service worker store the pages.
import { deleteVersions, neededAssets, pageCacheName } from "../offline/caches.ts";
import { type Manifest, messageOf } from "../protocol.ts";
import { Assets } from "./assets.ts";
import { isSameVersion, type Site } from "./site.ts";
import { type SpareTime, savesData } from "./spare-time.ts";

/** Longer than a chat that loads when the page is idle waits before it starts. */
const UNOPENED_MS = 2000;

/** Each aborts when its site's runtime starts. */
const unopened = new Map<Site, AbortController>();

/** For a chat that may never be opened. */
export function keepOfflineLater(site: Site, manifest: Manifest): Manifest {
  if (unopened.has(site)) return manifest;
  const opened = new AbortController();
  const { signal } = opened;
  unopened.set(site, opened);
  setTimeout(() => {
    if (signal.aborted) return;
    keepOffline(site, manifest, signal).catch((error) => signal.aborted || console.warn(error));
  }, UNOPENED_MS);
  return manifest;
}

/** A runtime sees to it itself, when that cannot delay its first reply. */
export function holdOfflineWork(site: Site) {
  const opened = unopened.get(site) ?? new AbortController();
  unopened.set(site, opened);
  opened.abort();
}

/**
 * The visitor may never send a message while online, so this begins without one. If they do, the
 * downloads give way until that run has ended.
 */
export async function keepOfflineUnlessAsked(
  site: Site,
  manifest: Manifest,
  spare: SpareTime,
  closed: AbortSignal,
) {
  for (;;) {
    const asked = await spare.quiet();
    try {
      return await keepOffline(site, manifest, AbortSignal.any([asked, closed]));
    } catch (error) {
      if (!asked.aborted) throw error;
    }
  }
}

/** For a site that is no longer meant to work offline, this removes what was stored. */
export async function keepOffline(site: Site, manifest: Manifest, until: AbortSignal) {
  const { folder } = site;
  if (location.protocol === "file:" || !navigator.serviceWorker) return;
  const script = site.url("py-agent-offline.js");
  if (!location.href.startsWith(folder)) {
    // A service worker serves only the pages in its own folder.
    if (manifest.offline) console.warn(`py-agent: only pages under ${folder} work offline.`);
  } else if (manifest.offline) {
    if (savesData()) return;
    await store(manifest, new Assets(site, manifest, until), script).catch((error) => {
      throw new Error(`py-agent: this version is not stored for offline use: ${messageOf(error)}`);
    });
  } else {
    const registration = await navigator.serviceWorker.getRegistration();
    if (registration?.active?.scriptURL !== script) return;
    await registration.unregister();
    await caches.delete(pageCacheName(folder));
    await deleteVersions(folder);
  }
}

async function store(manifest: Manifest, assets: Assets, script: string) {
  const { roles, areStored } = await neededAssets(assets.site.folder, manifest);
  const isCurrent = isSameVersion(await assets.site.storedManifest(), manifest);
  if (!areStored || !isCurrent) await Promise.all(roles.map((role) => assets.store(role)));
  const registration = await navigator.serviceWorker.register(script);
  // The browser's own attempt at a new worker may have begun before the assets were here.
  await takesOver(registration);
  await registration.update().catch(() => {});
  if (!(await takesOver(registration))) throw new Error("a file is missing, or storage is full.");
  const loaded = performance.getEntriesByType("resource").map((entry) => entry.name);
  registration.active?.postMessage([location.href, ...loaded]);
  await assets.prune();
}

/** Waits for a worker that is being installed. False if that fails. */
async function takesOver({ installing, waiting }: ServiceWorkerRegistration) {
  const next = installing ?? waiting;
  while (next && next.state !== "activated" && next.state !== "redundant") {
    await new Promise((changed) => next.addEventListener("statechange", changed, { once: true }));
  }
  return next?.state !== "redundant";
}
