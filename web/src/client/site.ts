// A built site's files: where they are, its manifest, and why one could not be had.
import { fresh } from "../boot/fresh.ts";
import { failure, type Manifest, messageOf, outdated } from "../protocol.ts";
import { download, Stalled } from "./download.ts";

/** The folder that py-agent.js is in. In a single-file build, the page's own. */
let folder: URL;
let entry: string;

export function locateSite(entryUrl: string) {
  entry = entryUrl;
  folder = new URL(".", entryUrl);
}

export const siteUrl = (path: string) => new URL(path, folder).href;

const embedded = (name: string) => document.getElementById(`py-agent:${name}`)?.textContent;

/** An asset or a file that a single-file build holds. */
export function embeddedFile(name: string): Blob | undefined {
  const base64 = embedded(name);
  return base64 ? new Blob([Uint8Array.fromBase64(base64)]) : undefined;
}

export const manifestUrl = () => siteUrl("py-agent.json");

/** Always checked with the server, so that a redeploy shows at once. */
export async function readManifest(): Promise<Manifest> {
  const manifest: Manifest =
    JSON.parse(embedded("manifest") ?? "null") ??
    (await fetchManifest(manifestUrl()).catch((error) => {
      throw couldNotDownload(manifestUrl(), error);
    }));
  if (manifest.release !== RELEASE) {
    await refreshEntry();
    throw outdated();
  }
  return withId(manifest);
}

/** What the host has now, if it can be reached. */
export const hostManifest = () => fetchManifest(fresh(manifestUrl())).catch(() => undefined);

/** That of the version which an offline site has stored in whole. */
export async function storedManifest(): Promise<Manifest | undefined> {
  try {
    return withId(await (await caches.match(manifestUrl()))?.json());
  } catch {
    return undefined;
  }
}

export const isSameVersion = (one: Manifest | undefined, other: Manifest) =>
  JSON.stringify(one) === JSON.stringify(other);

function withId(manifest: Manifest): Manifest {
  return {
    ...manifest,
    id: manifest.id || (embedded("manifest") ? location.pathname : folder.href),
  };
}

async function fetchManifest(url: string): Promise<Manifest> {
  const parse = async (blob: Blob) => JSON.parse(await blob.text());
  const isRight = (blob: Blob) => parse(blob).then(Boolean, () => false);
  return parse(await download(url, { cache: "no-cache", isRight }));
}

/** So that a reload does not get the same py-agent.js from the HTTP cache. */
export async function refreshEntry() {
  await download(entry, { cache: "reload", isRight: () => true }).catch(() => {});
}

/** Whether a redeploy has taken this file away. */
export async function wasRemoved(url: string): Promise<boolean> {
  const isRemoved = (await hostManifest())?.files?.map(siteUrl).includes(url) === false;
  if (isRemoved) await refreshEntry();
  return isRemoved;
}

/** The error for a file of the site that could not be had. */
export async function downloadFailure(url: string, error: unknown) {
  const isOutdated = !(error instanceof Stalled) && (await wasRemoved(url));
  return isOutdated ? outdated() : couldNotDownload(url, error);
}

function couldNotDownload(url: string, error: unknown) {
  const hint =
    url.startsWith(location.origin) || error instanceof Stalled
      ? "Check your connection and try again."
      : "Check your connection. A bundle on another origin must be served with CORS headers.";
  return failure("download", `Could not download ${url} (${messageOf(error)}). ${hint}`);
}
