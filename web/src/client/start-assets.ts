// Gets what Python starts from, in the order that lets the worker begin soonest.
import type { LoadOptions } from "../api.ts";
import { INFLATED } from "../boot/pack.ts";
import { free } from "../bytes.ts";
import type { Assets } from "./assets.ts";
import { withHelper } from "./workers.ts";

/** The worker unpacks and compiles the wasm while the rest arrives. */
const FIRST = ["worker", "wasm"];
const REST = ["base", "own", "app", "files"];
/** The rest is asked for when this much of the first is left, so that the line is never idle. */
const LEAD_BYTES = 500_000;

export class StartAssets {
  /** Rejects as soon as any of them fails. */
  readonly all: Promise<unknown>;
  /** If the wasm is stored decompressed, it is compiled while the worker's script loads. */
  readonly precompiled: Promise<WebAssembly.Module | undefined>;
  /** `base`, if a helper has been asked to unpack it. */
  unpackedBase?: Promise<ArrayBuffer | undefined>;
  #blobs = new Map<string, Promise<Blob>>();

  constructor(assets: Assets, onProgress: LoadOptions["onProgress"]) {
    const rest = REST.filter((role) => assets.has(role));
    const sizeOf = (roles: string[]) => roles.reduce((sum, role) => sum + assets.size(role), 0);
    const total = sizeOf([...FIRST, ...rest]);
    const restIsDue = Promise.withResolvers<void>();
    let loaded = 0;
    const count = (bytes: number) => {
      loaded += bytes;
      if (loaded > sizeOf(FIRST) - LEAD_BYTES) restIsDue.resolve();
      onProgress?.({ phase: loaded < total ? "download" : "start", loaded, total });
    };
    for (const role of FIRST) this.#blobs.set(role, assets.get(role, count));
    for (const role of rest) {
      this.#blobs.set(
        role,
        restIsDue.promise.then(() => assets.get(role, count)),
      );
    }
    this.all = Promise.all(this.#blobs.values());
    // The worker compiles it if this fails, and says what is wrong.
    this.precompiled = this.get("wasm")
      .then(compile)
      .catch(() => undefined);
  }

  get(role: string) {
    return this.#blobs.get(role) as Promise<Blob>;
  }

  /** On another core, while the agent worker unpacks and links the wasm. It also takes over if this fails. */
  unpackBase(script: Blob, closed: AbortSignal) {
    this.unpackedBase = withHelper(script, closed, async (helper) =>
      helper.call("unpack", await this.get("base")),
    ).catch(() => undefined);
  }
}

/** Not `compileStreaming`, after which Chromium holds 20 MB until the page's garbage is collected. */
async function compile(wasm: Blob) {
  if (wasm.type !== INFLATED) return undefined;
  const bytes = new Uint8Array(await wasm.arrayBuffer());
  const code = WebAssembly.compile(bytes);
  free(bytes);
  return code;
}
