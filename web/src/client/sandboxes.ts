// Decides when each sandbox starts: ahead of need, but never so that it slows anything down.
import { inflate } from "../boot/pack.ts";
import type { SandboxStart } from "../protocol.ts";
import { openFrame } from "./frame.ts";
import type { Resources } from "./resources.ts";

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
    private resources: Resources,
    private source: string | undefined,
    private closed: AbortSignal,
  ) {}

  /** Rejects, with the reason, if the sandbox cannot start. */
  async open(id: number, kind: SandboxStart["kind"], memory: number, port: MessagePort) {
    const [end, due] = [new AbortController(), Promise.withResolvers<void>()];
    this.#all.set(id, { start: due.resolve, end, isNeeded: false });
    this.#mayStartAhead(kind).then(() => setTimeout(() => this.#startAhead(id), SETTLE_MS));
    await due.promise;
    if (end.signal.aborted) return port.close();
    const { assets } = this.resources;
    const blobs = await Promise.all(ROLES[kind].map((role) => assets.get(role)));
    const [script, deferred, app, quickjs] = blobs as [Blob, Blob, Blob?, Blob?];
    const boot = await this.resources.bootAssets();
    const start: SandboxStart = { ...boot, kind, memory, deferred, app, quickjs };
    if (kind === "tools" && this.source !== undefined) {
      Object.assign(start, { source: this.source, providers: await assets.get("providers") });
    }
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
    const { assets, spare } = this.resources;
    await Promise.race([spare.quiet(), spare.replying]);
    const cached = await Promise.all(ROLES[kind].map((role) => assets.isCached(role)));
    if (!cached.every(Boolean)) await spare.mayFetch;
  }

  #startAhead(id: number) {
    const sandbox = this.#all.get(id);
    if (!sandbox || sandbox.isNeeded || this.#aheadOfNeed.size >= MOST_AHEAD_OF_NEED) return;
    this.#aheadOfNeed.add(id);
    sandbox.start();
  }
}
