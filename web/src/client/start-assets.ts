// Gets what Python starts from, in the order that lets the worker begin soonest.
import type { LoadOptions } from "../api.ts";
import { INFLATED } from "../boot/pack.ts";
import { free } from "../bytes.ts";
import { LIBRARY_ROLES, type LibraryRole } from "../protocol.ts";
import type { Assets } from "./assets.ts";
import { withHelper } from "./workers.ts";

/** The worker links the wasm while the second group arrives, and starts Python during the third. */
const GROUPS = [["worker", "wasm"], ["base"], ["wheels", "own", "app", "files"]];
/** A group is asked for when this much of those before it is left, so that the line is never idle. */
const LEAD_BYTES = 300_000;
/** For one asset. Past this, the helper is taken to have hung. */
const UNPACK_LIMIT_MS = 5000;

export class StartAssets {
  /** Rejects as soon as any of them fails. */
  readonly all: Promise<unknown>;
  /** The libraries that a helper has been asked to unpack. */
  readonly unpacked = new Map<LibraryRole, Promise<ArrayBuffer | undefined>>();
  #blobs = new Map<string, Promise<Blob>>();

  constructor(assets: Assets, onProgress: LoadOptions["onProgress"]) {
    const groups = GROUPS.map((roles) => roles.filter((role) => assets.has(role)));
    const sizeOf = (roles: string[]) => roles.reduce((sum, role) => sum + assets.size(role), 0);
    const total = sizeOf(groups.flat());
    const turns = groups.map((roles, place) => ({
      roles,
      dueAt: sizeOf(groups.slice(0, place).flat()) - LEAD_BYTES,
      due: Promise.withResolvers<void>(),
    }));
    let loaded = 0;
    const askForDue = () => {
      for (const { dueAt, due } of turns) if (loaded > dueAt) due.resolve();
    };
    const count = (bytes: number) => {
      loaded += bytes;
      askForDue();
      onProgress?.({ phase: loaded < total ? "download" : "start", loaded, total });
    };
    for (const { roles, due } of turns) {
      for (const role of roles) {
        const blob = due.promise.then(() => assets.get(role, count));
        this.#blobs.set(role, blob);
      }
    }
    askForDue();
    this.all = Promise.all(this.#blobs.values());
  }

  /** If the wasm is stored decompressed, it can be compiled while the worker's script loads. */
  precompile() {
    // The worker compiles it if this fails, and says what is wrong.
    return this.get("wasm")
      .then(compile)
      .catch(() => undefined);
  }

  has(role: string) {
    return this.#blobs.has(role);
  }

  get(role: string) {
    return this.#blobs.get(role) as Promise<Blob>;
  }

  /** On another core than the agent worker's, which takes over if this fails. */
  unpackLibraries(script: Blob, closed: AbortSignal) {
    withHelper(script, closed, (helper) => {
      const jobs = LIBRARY_ROLES.map((role) => {
        const content = this.get(role).then((xz) => inTime(helper.call("unpack", xz)));
        this.unpacked.set(
          role,
          content.catch(() => undefined),
        );
        return content;
      });
      return Promise.all(jobs);
    }).catch(() => {});
  }
}

function inTime<T>(work: Promise<T>) {
  const late = new Promise<never>((_, reject) => setTimeout(reject, UNPACK_LIMIT_MS));
  return Promise.race([work, late]);
}

/** Not `compileStreaming`, after which Chromium holds 20 MB until the page's garbage is collected. */
async function compile(wasm: Blob) {
  if (wasm.type !== INFLATED) return undefined;
  const bytes = new Uint8Array(await wasm.arrayBuffer());
  const code = WebAssembly.compile(bytes);
  free(bytes);
  return code;
}
