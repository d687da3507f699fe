// A runtime's worker and locks, which it gives up while its page is in the back/forward cache.
import type { LoadOptions, PageTool, PyAgentError, TransferOptions } from "../api.ts";
import type { RuntimeMethods } from "../methods.ts";
import { failure, type Manifest, messageOf, type Team } from "../protocol.ts";
import { Engine } from "./engine.ts";
import { hasLocks, lock } from "./locks.ts";
import type { PythonObject } from "./python.ts";
import type { Site } from "./site.ts";
import { AppStorage } from "./storage.ts";
import { Visit } from "./visit.ts";

/** What a session asks of an open conversation. */
interface Member {
  readonly isBusy: boolean;
  readonly holdsOnlyCopy: boolean;
  open(): Promise<unknown>;
  noteReply(): void;
  leave(): void;
}

/** Lives from `load()` until the runtime closes. */
export class Session {
  readonly storage: AppStorage;
  readonly visit: Visit;
  readonly links = new Set<Member>();
  /** Set once Python has started. */
  team!: Team;

  #closer = new AbortController();
  #options: LoadOptions;
  #engine: Engine;
  /** Unset while the worker is ended for the page's absence. */
  #started?: Promise<Engine>;
  /** How many starts and calls of the runtime are under way. */
  #pending = 0;
  /** Negative, so that it is no conversation's handle. */
  #lastListener = 0;

  constructor(site: Site, manifest: Manifest, options: LoadOptions) {
    this.#options = options;
    this.#engine = new Engine(site, manifest, options);
    this.storage = new AppStorage(manifest.id);
    const signal = this.closed;
    const noteReplies = () => {
      for (const link of this.links) link.noteReply();
    };
    addEventListener("pagehide", noteReplies, { signal });
    // A phone discards a hidden tab with no `pagehide`.
    document.addEventListener("visibilitychange", () => document.hidden && noteReplies(), {
      signal,
    });
    this.visit = new Visit(signal, {
      leave: () => this.#leave(),
      comeBack: () => {
        for (const link of this.links) link.open().catch(() => {});
      },
    });
  }

  /** Aborts, with the reason, when the runtime closes or Python crashes. */
  get closed() {
    return this.#closer.signal;
  }

  get tools() {
    return this.#engine.pageTools.tools;
  }

  set tools(tools: PageTool[]) {
    this.#engine.pageTools.tools = tools;
  }

  /** Starts a worker if there is none. If that fails, the next call tries again. */
  async engine() {
    this.closed.throwIfAborted();
    if (!this.#started) {
      if (this.#engine.closed.aborted) {
        const { site, manifest } = this.#engine;
        this.#engine = new Engine(site, manifest, { ...this.#options, tools: this.tools });
      }
      const started = this.#start(this.#engine);
      this.#started = started;
      started.catch(() => {
        if (this.#started === started) this.#started = undefined;
      });
    }
    return this.#started;
  }

  call: PythonObject<RuntimeMethods>["call"] = async (...call) => {
    const engine = await this.visit.during(() => this.engine());
    this.#pending++;
    return engine.python.call(...call).finally(() => this.#pending--);
  };

  /** Makes a call that reports its progress to the handle that it is given. */
  async withProgress<T>({ onProgress }: TransferOptions, call: (listener: number) => Promise<T>) {
    const { listeners } = await this.visit.during(() => this.engine());
    const handle = --this.#lastListener;
    listeners.set(handle, (event) => {
      if (event.type === "notice") onProgress?.(event.data as number);
    });
    return call(handle).finally(() => listeners.delete(handle));
  }

  /** The lock goes when `left` aborts. Undefined where there are no locks to be had. */
  async lock(id: string, wait: boolean | AbortSignal, left: AbortSignal) {
    if (!hasLocks()) return undefined;
    const name = JSON.stringify(["py-agent", this.#engine.manifest.id, id]);
    return lock(name, wait, AbortSignal.any([this.closed, left])).catch((error) => {
      if (error.kind === "store") return undefined;
      throw error;
    });
  }

  close() {
    for (const link of this.links) link.noteReply();
    this.#engine.close();
    this.#closer.abort(this.#engine.closed.reason);
  }

  async #start(engine: Engine) {
    this.#pending++;
    try {
      await engine.start();
      this.team = await engine.python.call("load_agents", []);
      engine.closed.addEventListener("abort", () => {
        if (this.#started) this.#closer.abort(engine.closed.reason);
      });
      return engine;
    } catch (thrown) {
      const error = engine.closed.aborted ? engine.closed.reason : thrown;
      engine.close();
      if (!error?.kind || error.kind === "startup") await engine.forgetAssets();
      throw error?.kind ? error : startupFailure(error);
    } finally {
      this.#pending--;
    }
  }

  /**
   * A worker that is frozen in a transaction would hold up every other page's use of the database,
   * and WebKit cancels the downloads of one that is starting. So a busy worker is ended, unless
   * that would lose a conversation.
   */
  #leave() {
    const links = [...this.links];
    const isBusy = this.#pending > 0 || links.some((link) => link.isBusy);
    const mustEnd = isBusy && !links.some((link) => link.holdsOnlyCopy);
    for (const link of links) link.leave();
    if (!mustEnd) return;
    this.#started = undefined;
    this.#engine.close(failure("closed", "The visitor left the page."));
  }
}

function startupFailure(error: unknown): PyAgentError {
  const reason = messageOf(error);
  const advice = /Content.Security|CSP/i.test(reason)
    ? " This page's Content-Security-Policy needs script-src 'wasm-unsafe-eval'."
    : "";
  return failure("startup", `Python could not start: ${reason}${advice}`);
}
