// Imports a script that loads on first use, getting past a wrong answer for it.
import { download, Stalled, unlessStalled } from "./download.ts";
import type { Site } from "./site.ts";

/** By URL. A failure is left out, so that it can be tried again. */
const modules = new Map<string, Promise<object>>();
/** A browser remembers a failed import of one URL until the page is reloaded. */
const tried = new Set<string>();

/**
 * Takes a path in the site, or `() => import("./name.ts")`. scripts/bundle.mjs turns the latter into the
 * chunk's path, except in a single-file build, which has the code in it.
 */
export function importChunk<T extends object>(
  source: string | (() => Promise<T>),
  site: Site,
): Promise<T> {
  if (typeof source !== "string") return source();
  const url = site.url(source);
  let module = modules.get(url);
  if (!module) {
    module = importOrRepair(url).catch(async (error) => {
      modules.delete(url);
      throw await site.downloadFailure(url, error);
    });
    modules.set(url, module);
  }
  return module as Promise<T>;
}

/** For a script that only some sites have, and that a single file holds as a block of data. */
export function importScript<T extends object>(path: string, site: Site) {
  const embedded = !modules.has(path) && site.embeddedFile(path);
  if (embedded) {
    const url = URL.createObjectURL(embedded.slice(0, undefined, "text/javascript"));
    modules.set(path, import(url));
  }
  return (modules.get(path) ?? importChunk(path, site)) as Promise<T>;
}

async function importOrRepair(url: string) {
  try {
    if (!tried.has(url)) return await importModule(url);
  } catch (error) {
    if (error instanceof Stalled) throw error;
  } finally {
    tried.add(url);
  }
  // Repairs the HTTP cache for the next visit, and names the cause if the server is at fault.
  await download(url, { cache: "reload", isRight: () => true });
  return importModule(`${url}?retry=${Date.now()}`);
}

async function importModule(url: string): Promise<object> {
  const module = await unlessStalled(() => import(url));
  // An empty answer is a valid module.
  if (!Object.keys(module).length) throw new Error("the server sent something else");
  return module;
}
