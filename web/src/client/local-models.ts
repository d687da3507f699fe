// One runtime's way to the tab's `Local` model. The code that runs one loads on first use.
import type { LoadOptions } from "../api.ts";
import type { Report, Site } from "../local/job.ts";
import { type Manifest, messageOf, outdated } from "../protocol.ts";
import type { Assets } from "./assets.ts";
import { importScript } from "./chunks.ts";
import { cacheNameOf } from "./stored-models.ts";

type Runner = typeof import("../local/main.ts");

/** Shared by the runtimes in a tab, as is the model that it has loaded. */
let runner: Runner | undefined;

export async function removeStoredModel(id: string) {
  await runner?.forget(id);
  await globalThis.caches?.delete(cacheNameOf(id));
}

export class LocalModels {
  #running = new Map<number, AbortController>();
  #site: Site;

  constructor(
    private manifest: Manifest,
    private assets: Assets,
    { confirmDownload }: LoadOptions,
    private closed: AbortSignal,
    /** Sees each failure to get a file of the site, and throws it. */
    private onMissing: (error: unknown) => never,
  ) {
    this.#site = {
      models: manifest.local?.models ?? {},
      url: (path) => assets.site.url(path),
      embedded: (path) => assets.site.embeddedFile(path),
      asset: (role, onBytes, signal) => assets.get(role, onBytes, signal).catch(onMissing),
      throwIfRemoved: async (url) => {
        if (await assets.site.wasRemoved(url)) onMissing(outdated());
      },
      missingBytes: async (role) => ((await assets.cached(role)) ? 0 : assets.size(role)),
      confirm: async (request) => (confirmDownload ? confirmDownload(request) : true),
    };
    closed.addEventListener("abort", () => runner?.release(this.#site));
  }

  /** Never rejects: a failure is the last report. */
  async run(id: number, json: string, send: (json: string) => void) {
    const report = (each: Report) => send(JSON.stringify(each));
    const { local } = this.manifest;
    if (!local) {
      const message = "This site was built without Local. Name the model in the agent file.";
      return report({ failure: { kind: "unsupported", message } });
    }
    const stop = new AbortController();
    const signal = AbortSignal.any([stop.signal, this.closed]);
    this.#running.set(id, stop);
    try {
      runner = await importScript<Runner>(local.script, this.assets.site).catch(this.onMissing);
      await runner.run(this.#site, JSON.parse(json), report, signal);
    } catch (error) {
      report({ failure: { kind: "network", message: messageOf(error) } });
    } finally {
      this.#running.delete(id);
    }
  }

  abort(id: number) {
    this.#running.get(id)?.abort();
  }
}
