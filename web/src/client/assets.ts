// A built site's assets, from the page, from Cache Storage or from the network.
import { holdsAsset } from "../boot/checksum.ts";
import { INFLATED } from "../boot/pack.ts";
import { assetCacheName } from "../offline/caches.ts";
import {
  type Asset,
  failure,
  type Manifest,
  type NextVisit,
  type RemoteAsset,
  XZ_ROLES,
} from "../protocol.ts";
import { download } from "./download.ts";
import type { Site } from "./site.ts";

const RUNTIME_ROLES = [...XZ_ROLES, "worker"];

/** Cache Storage is only ever a short cut: where it is missing or full, everything still works. */
export class Assets {
  #cache: Promise<Cache | undefined>;
  #blobs = new Map<string, Promise<Blob>>();
  #keeping = new Map<string, Promise<void>>();
  /** Names the exact runtime. */
  readonly runtime: string;

  constructor(
    readonly site: Site,
    private manifest: Manifest,
    private signal: AbortSignal,
  ) {
    this.#cache = (async () => caches.open(assetCacheName(site.folder)))().catch(() => undefined);
    const hashes = RUNTIME_ROLES.map((role) => this.#asset(role).path.slice(-20, -4));
    this.runtime = hashes.join("");
  }

  has(role: string): boolean {
    return Object.hasOwn(this.manifest.assets, role);
  }

  url(role: string): string {
    return this.site.url(this.#asset(role).path);
  }

  size(role: string): number {
    return this.#asset(role).size;
  }

  get(role: string, onBytes?: (count: number) => void, stop = this.signal): Promise<Blob> {
    const countWhole = (blob: Blob) => {
      onBytes?.(this.size(role));
      return blob;
    };
    const asked = this.#blobs.get(role);
    if (asked) return asked.then(countWhole);
    const blob = this.cached(role).then((found) =>
      found ? countWhole(found) : this.#download(role, stop, onBytes),
    );
    this.#blobs.set(role, blob);
    blob.catch(() => this.#blobs.delete(role));
    return blob;
  }

  /** The asset, if getting it takes no network. */
  async cached(role: string): Promise<Blob | undefined> {
    const inPage = this.site.embeddedFile(role);
    if (inPage) return inPage;
    const blob = await this.#recall(this.url(role));
    if (!blob || blob.type === INFLATED) return blob;
    return (await holdsAsset(blob, this.#asset(role)).catch(() => false)) ? blob : undefined;
  }

  /** Without reading or checking it. */
  async isStored(role: string): Promise<boolean> {
    return this.has(role) && Boolean(await this.#recall(this.url(role)));
  }

  /** Whether getting it would take no network. */
  async isCached(role: string): Promise<boolean> {
    return this.#blobs.has(role) || this.site.isSingleFile || this.isStored(role);
  }

  /** The asset if getting it takes no network, and otherwise what the worker needs to download it. */
  async cachedOrRemote(role: string): Promise<Blob | RemoteAsset> {
    return (
      (await this.cached(role)) ?? { ...this.#asset(role), manifestUrl: this.site.manifestUrl }
    );
  }

  /** Resolves once the asset is in Cache Storage, or has been refused there. */
  async store(role: string) {
    if (await this.cached(role)) return;
    const blob = await this.get(role);
    await this.#keeping.get(role);
    if (!(await this.#recall(this.url(role)))) await this.#keep(this.url(role), blob);
  }

  snapshot(): Promise<Blob | undefined> {
    return this.#recall(this.#snapshotUrl());
  }

  /** Whether a snapshot would still be there on the next visit. */
  async canKeep(): Promise<boolean> {
    return !this.site.folder.startsWith("file:") && Boolean(await this.#cache);
  }

  async nextVisit(): Promise<NextVisit> {
    const urls = Object.fromEntries(RUNTIME_ROLES.map((role) => [role, this.url(role)]));
    // A compressed copy must not land on top of a decompressed one.
    await Promise.all(RUNTIME_ROLES.map((role) => this.#keeping.get(role)));
    return {
      cacheName: assetCacheName(this.site.folder),
      urls: { ...urls, snapshot: this.#snapshotUrl() } as NextVisit["urls"],
      worker: await this.get("worker"),
    };
  }

  /** Swaps the runtime's downloads, which are in memory, for the stored copies. */
  async useStored() {
    for (const role of RUNTIME_ROLES) {
      const stored = await this.cached(role);
      if (stored) this.#blobs.set(role, Promise.resolve(stored));
    }
  }

  /** Drops what earlier deploys left, apart from the version that is stored for offline use. */
  async prune() {
    const stored = Object.values((await this.site.storedManifest())?.assets ?? {});
    const kept = [...this.#urls(), ...stored.map(({ path }) => this.site.url(path))];
    await this.#drop((url) => !kept.includes(url));
  }

  /** Drops this version's copies, which may be damaged. */
  forget(): Promise<void> {
    this.#blobs.clear();
    return this.#drop((url) => this.#urls().includes(url));
  }

  #urls() {
    const roles = Object.keys(this.manifest.assets);
    return [this.#snapshotUrl(), ...roles.map((role) => this.url(role))];
  }

  async #drop(isUnwanted: (url: string) => boolean) {
    const cache = await this.#cache;
    for (const { url } of (await cache?.keys().catch(() => [])) ?? []) {
      if (isUnwanted(url)) await cache?.delete(url).catch(() => {});
    }
  }

  #asset(role: string): Asset {
    if (!this.has(role)) throw failure("internal", `This site has no asset called ${role}.`);
    return this.manifest.assets[role] as Asset;
  }

  #snapshotUrl() {
    return this.site.url(`assets/snapshot-${this.runtime}`);
  }

  async #recall(url: string): Promise<Blob | undefined> {
    try {
      return await (await (await this.#cache)?.match(url))?.blob();
    } catch {
      return undefined;
    }
  }

  async #keep(url: string, blob: Blob) {
    await (await this.#cache)?.put(url, new Response(blob)).catch(() => {});
  }

  async #download(role: string, stop: AbortSignal, onBytes?: (count: number) => void) {
    const url = this.url(role);
    const signal = AbortSignal.any([this.signal, stop]);
    const isRight = (blob: Blob) => holdsAsset(blob, this.#asset(role));
    const blob = await download(url, { signal, onBytes, isRight }).catch(async (error) => {
      signal.throwIfAborted();
      throw await this.site.downloadFailure(url, error);
    });
    this.#keeping.set(role, this.#keep(url, blob));
    return blob;
  }
}
