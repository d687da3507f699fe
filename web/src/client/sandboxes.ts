// Decides when each sandbox starts: ahead of need, but never so that it slows anything down.
import { inflate } from "../boot/pack.ts";
import type { BootAssets, SandboxStart } from "../protocol.ts";
import type { Assets } from "./assets.ts";
import { openFrame } from "./frame.ts";
import type { SpareTime } from "./spare-time.ts";

/** A conversation that closes sooner than this never starts a sandbox that it did not use. */
const SETTLE_MS = 150;
/** Each is a whole Python, and a page may open many conversations. */
const MOST_AHEAD_OF_NEED = 2;

/** What each kind needs besides Python. */
const ROLES = {
  tools: ["sandbox", "deferred", "app"],
  code: ["sandbox", "deferred", "interpreter", "quickjs"],
  function: ["sandbox", "deferred"],
};

interface Planned {
  start(): void;
  end: AbortController;
  isNeeded: boolean;
}

export class Sandboxes {
  #all = new Map<number, Planned>();
  #aheadOfNeed = new Set<number>();

  constructor(
    private assets: Assets,
    private bootAssets: () => Promise<BootAssets>,
    private spare: SpareTime,
    private closed: AbortSignal,
  ) {}

  /** Rejects, with the reason, if the sandbox cannot start. */
  async open(id: number, kind: SandboxStart["kind"], memory: number, port: MessagePort) {
    const [end, due] = [new AbortController(), Promise.withResolvers<void>()];
    this.#all.set(id, { start: due.resolve, end, isNeeded: false });
    this.#mayStartAhead(kind).then(() => setTimeout(() => this.#startAhead(id), SETTLE_MS));
    await due.promise;
    if (end.signal.aborted) return port.close();
    const blobs = await Promise.all(ROLES[kind].map((role) => this.assets.get(role)));
    const [script, deferred, app, quickjs] = blobs as [Blob, Blob, Blob?, Blob?];
    const start = { ...(await this.bootAssets()), kind, memory, deferred, app, quickjs };
    await openFrame(await inflate(script), start, port, end.signal, this.closed);
  }

  /** A call is waiting for it. */
  need(id: number) {
    this.#aheadOfNeed.delete(id);
    const sandbox = this.#all.get(id);
    if (!sandbox) return;
    sandbox.isNeeded = true;
    sandbox.start();
  }

  isNeeded(id: number): boolean {
    return this.#all.get(id)?.isNeeded ?? false;
  }

  close(id: number) {
    this.#all.get(id)?.end.abort();
    this.need(id);
    this.#all.delete(id);
  }

  async #mayStartAhead(kind: SandboxStart["kind"]) {
    await Promise.race([this.spare.quiet(), this.spare.replying]);
    const cached = await Promise.all(ROLES[kind].map((role) => this.assets.isCached(role)));
    if (!cached.every(Boolean)) await this.spare.mayFetch;
  }

  #startAhead(id: number) {
    const sandbox = this.#all.get(id);
    if (!sandbox || sandbox.isNeeded || this.#aheadOfNeed.size >= MOST_AHEAD_OF_NEED) return;
    this.#aheadOfNeed.add(id);
    sandbox.start();
  }
}
