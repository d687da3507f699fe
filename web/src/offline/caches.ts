// What an offline site keeps in Cache Storage. The page and the service worker both use this.
import type { Manifest } from "../protocol.ts";

/** The assets of every version, which the page downloads. Their names have hashes. */
export const assetCacheName = (folder: string) => `py-agent:${folder}`;

/** Whatever else was fetched from the folder, such as the author's own pages. */
export const pageCacheName = (folder: string) => `py-agent-pages:${folder}`;

/** One version's pages, scripts and manifest. */
export const versionCacheName = (folder: string, id: string) => `py-agent-version:${folder}#${id}`;

export async function deleteVersions(folder: string, except?: string) {
  for (const name of await caches.keys()) {
    if (name.startsWith(versionCacheName(folder, "")) && name !== except) await caches.delete(name);
  }
}

/** The roles of the assets that a version needs offline, and whether all of them are stored. */
export async function neededAssets(folder: string, { assets }: Manifest) {
  const stored = (await (await caches.open(assetCacheName(folder))).keys()).map(({ url }) => url);
  const withoutHash = (url: string) => url.replace(/-\w+\.bin$/, "");
  // The engine of a `Local` model is needed only if the visitor has agreed to an earlier one.
  const needed = Object.entries(assets).filter(
    ([role, { path }]) =>
      !role.startsWith("wllama") || stored.map(withoutHash).includes(withoutHash(folder + path)),
  );
  return {
    roles: needed.map(([role]) => role),
    areStored: needed.every(([, { path }]) => stored.includes(new URL(path, folder).href)),
  };
}
