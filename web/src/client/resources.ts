// What workers and sandboxes start from, and the work in spare time that speeds up the next start.
import { type BootAssets, type Manifest, messageOf, XZ_ROLES } from "../protocol.ts";
import { Assets } from "./assets.ts";
import { needsJsCalls } from "./devices.ts";
import { keepOfflineUnlessAsked } from "./offline.ts";
import { isSameVersion, type Site } from "./site.ts";
import { SpareTime } from "./spare-time.ts";
import { withHelper } from "./workers.ts";

const shared = new Map<Site, Resources>();

/** Isolated runtimes are many and brief, so they share one, which lasts as long as the page. */
export function sharedResources(site: Site, manifest: Manifest) {
  if (!isSameVersion(shared.get(site)?.manifest, manifest)) {
    shared.set(site, new Resources(site, manifest, new AbortController().signal));
  }
  return shared.get(site) as Resources;
}

/** Lives until `closed` aborts. All that it holds or stores is the site's own. */
export class Resources {
  readonly assets: Assets;
  readonly spare: SpareTime;
  /** One that a worker has started from, or that this page has made. */
  snapshot?: Blob;
  #keptOffline?: Promise<void>;
  #prepared?: Promise<void>;

  constructor(
    readonly site: Site,
    readonly manifest: Manifest,
    private closed: AbortSignal,
  ) {
    this.assets = new Assets(site, manifest, closed);
    this.spare = new SpareTime(closed);
  }

  async bootAssets(): Promise<BootAssets> {
    const { assets, snapshot } = this;
    const parts = await Promise.all(XZ_ROLES.map(async (role) => [role, await assets.get(role)]));
    const hasJsCalls = needsJsCalls();
    return { runtime: assets.runtime, snapshot, hasJsCalls, ...Object.fromEntries(parts) };
  }

  keepOffline() {
    this.#keptOffline ??= keepOfflineUnlessAsked(this.site, this.manifest, this.spare, this.closed);
    return this.#keptOffline;
  }

  /** `script` is the agent worker's. */
  prepareNextStart(script: Blob) {
    this.#prepared ??= this.spare
      .quiet()
      .then(() => this.assets.prune())
      .then(() => this.#makeSnapshot(script));
    return this.#prepared;
  }

  /** After a failed start, so that damaged copies cannot fail the next one too. */
  async forget() {
    this.snapshot = this.#prepared = undefined;
    // With no network, an offline site could not replace them.
    if (!this.manifest.offline || (await this.site.hostManifest())) await this.assets.forget();
  }

  async #makeSnapshot(script: Blob) {
    const { assets } = this;
    if (this.snapshot || !(await assets.canKeep())) return;
    try {
      const boot = { ...(await this.bootAssets()), app: await assets.get("app") };
      const next = await assets.nextVisit();
      this.snapshot = await withHelper(script, this.closed, (helper) =>
        helper.call("prepareNextVisit", boot, next),
      );
    } catch (error) {
      throw new Error(`py-agent: no snapshot for a faster start: ${messageOf(error)}`);
    }
    await assets.useStored();
    this.snapshot ??= await assets.snapshot();
  }
}
