// Stores the one version of the site that this service worker was built with.
import { fresh } from "../boot/fresh.ts";
import { unlessStalled } from "../client/download.ts";
import type { Manifest } from "../protocol.ts";
import { neededAssets, versionCacheName } from "./caches.ts";

/** py_agent/build/site.py puts it in front of the script. `pages` includes the scripts. */
declare const VERSION: { id: string; pages: string[]; manifest: Manifest };

export const keyOf = (url: string) => url.replace(/[?#].*/, "").replace(/\/index\.html$/, "/");

export class Version {
  readonly cacheName: string;
  /** The keys of its files, apart from the assets. */
  readonly keys: string[];
  #manifestKey: string;

  constructor(private folder: string) {
    this.cacheName = versionCacheName(folder, VERSION.id);
    this.#manifestKey = `${folder}py-agent.json`;
    this.keys = [...VERSION.pages.map((path) => keyOf(folder + path)), this.#manifestKey];
  }

  /** Rejects unless all of it is then stored. */
  async store() {
    if (!(await neededAssets(this.folder, VERSION.manifest)).areStored) {
      throw new Error("This version's assets have not all been stored yet.");
    }
    if (await caches.match(this.#manifestKey, { cacheName: this.cacheName })) return;
    const pages = await Promise.all(VERSION.pages.map((path) => this.#download(path)));
    const cache = await caches.open(this.cacheName);
    for (const [key, response] of pages) await cache.put(key, response);
    // Last, as it marks the version as whole.
    await cache.put(this.#manifestKey, Response.json(VERSION.manifest));
  }

  #download(path: string): Promise<[string, Response]> {
    return unlessStalled(async (signal) => {
      const response = await fetch(fresh(this.folder + path), { signal });
      const { ok, headers } = response;
      const content = await response.blob();
      const isScript = /script/.test(headers.get("content-type") ?? "");
      // While a deploy is under way, a host may still have the script of the one before.
      const isStale = path === "py-agent.js" && !(await content.text()).includes(RELEASE);
      if (!ok || !content.size || isScript !== path.endsWith(".js") || isStale) {
        throw new Error(`The server did not send this version's ${path}.`);
      }
      // A response that was redirected cannot answer a navigation, so only its content is kept.
      return [keyOf(this.folder + path), new Response(content, { headers })];
    });
  }
}
