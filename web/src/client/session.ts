// A runtime's locks, and its worker, which is replaced after a crash or a stay in the page cache.
import type { PageTool, PyAgentError, TransferOptions } from "../api.ts";
import type { RuntimeMethods } from "../methods.ts";
import { failure, isCrash, kindOf, type Manifest, messageOf, type Team } from "../protocol.ts";
import { deleteData, deletionsFinished, onDeletion } from "./deletion.ts";
import { Engine, type EngineOptions } from "./engine.ts";
import { removeStoredModel } from "./local-models.ts";
import { hasLocks, lock, lockName } from "./locks.ts";
import type { PythonObject } from "./python.ts";
import type { Site } from "./site.ts";
import { AppStorage, asUser, MemoryStorage } from "./storage.ts";

/** What a session asks of an open conversation. */
interface Member {
  readonly id: string;
  readonly isBusy: boolean;
  readonly holdsOnlyCopy: boolean;
  open(): Promise<unknown>;
  noteReply(): void;
  leave(): void;
  restart(): void;
  discard(): void;
  takeLock(): (() => void) | undefined;
}

/** Lives from `load()` until the runtime closes. */
export class Session {
  readonly storage: AppStorage;
  /** Whether it runs `source`, which gets nothing of the page's and stores nothing. */
  readonly isIsolated: boolean;
  readonly visit: Visit;
  readonly links = new Set<Member>();
  /** Set once Python has started. */
  team!: Team;

  #closer = new AbortController();
  #options: EngineOptions;
  #engine: Engine;
  /** Unset while the worker is ended for the page's absence. */
  #started?: Promise<Engine>;
  /** How many starts and calls of the runtime are under way. */
  #pending = 0;
  /** Negative, so that it is no conversation's handle. */
  #lastListener = 0;
  /** False from a crash until a run has next ended, so that crashes cannot go round for ever. */
  #mayRestart = true;

  constructor(site: Site, manifest: Manifest, options: EngineOptions) {
    this.#options = options;
    this.isIsolated = options.source !== undefined;
    this.storage = this.isIsolated
      ? new MemoryStorage()
      : new AppStorage(manifest.id, asUser(options.user));
    this.#engine = new Engine(site, manifest, this.storage, options);
    const signal = this.closed;
    onDeletion(({ app, user }) => {
      if (app === manifest.id && user === this.storage.user) this.#discardAll();
    }, signal);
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

  /** Aborts, with the reason, when the runtime closes or Python crashes again. */
  get closed() {
    return this.#closer.signal;
  }

  /** Whether the app has yet to say whose data to open. */
  get awaitsUser() {
    return this.storage.user === "" && !this.isIsolated;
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
      const started = this.#start().catch((error) => {
        if (!this.#takeRestart(error)) throw error;
        return this.#start();
      });
      this.#started = started;
      started.catch(() => {
        if (this.#started === started) this.#started = undefined;
      });
    }
    return this.#started;
  }

  call: PythonObject<RuntimeMethods>["call"] = (...call) => {
    const attempt = async () => {
      const engine = await this.visit.during(() => this.engine());
      this.#pending++;
      return engine.python.call(...call).finally(() => this.#pending--);
    };
    return call[0] === "import_stored" ? attempt() : this.despiteCrash(attempt);
  };

  /** Does some work, and does it again in the new worker if Python crashes meanwhile. */
  async despiteCrash<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (!isCrash(error) || this.closed.aborted) throw error;
      return work();
    }
  }

  /** A run has ended in the usual way, so another crash would be a new one. */
  noteHealthy() {
    this.#mayRestart = true;
  }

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
    const { app, user } = this.storage;
    if (!hasLocks() || user === "") return undefined;
    await deletionsFinished();
    const name = lockName(app, user, id);
    return lock(name, wait, AbortSignal.any([this.closed, left])).catch((error) => {
      if (error.kind === "store") return undefined;
      throw error;
    });
  }

  removeModel = removeStoredModel;

  async deleteData() {
    this.closed.throwIfAborted();
    if (this.isIsolated) return this.#discardAll();
    const { app, user } = this.storage;
    // The tokens are deleted whether or not their servers can be told.
    const signIns = await this.#engine.signIns().catch(() => undefined);
    for (const { server } of signIns?.list() ?? []) signIns?.signOut(server);
    await deleteData({ app, user, folder: this.#engine.site.folder });
  }

  close(reason: Error = failure("closed", "The runtime has been closed.")) {
    for (const link of this.links) link.noteReply();
    this.#closer.abort(reason);
    this.#engine.close(reason);
  }

  async #start() {
    if (this.#engine.closed.aborted) {
      const { site, manifest } = this.#engine;
      const options = { ...this.#options, tools: this.tools };
      this.#engine = new Engine(site, manifest, this.storage, options);
    }
    const engine = this.#engine;
    this.#pending++;
    try {
      await deletionsFinished();
      await engine.start();
      this.team = await engine.python.call("load_agents", []);
      engine.closed.addEventListener("abort", () => {
        if (this.#started && !this.closed.aborted) this.#restartOrClose(engine.closed.reason);
      });
      return engine;
    } catch (thrown) {
      const error = engine.closed.aborted ? engine.closed.reason : thrown;
      engine.close(error);
      const mayBeDamage =
        !error?.kind || error.kind === "startup" || (isCrash(error) && !this.#mayRestart);
      if (mayBeDamage && !this.#hasRunSource) await engine.resources.forget();
      throw error?.kind ? error : startupFailure(error);
    } finally {
      this.#pending--;
    }
  }

  /** From then on, a failure may be that code's doing, and its conversations end with its worker. */
  get #hasRunSource() {
    return this.isIsolated && this.#engine.hasStarted;
  }

  #takeRestart(reason: unknown) {
    if (this.#hasRunSource) return false;
    if (!isCrash(reason) || !this.#mayRestart || this.closed.aborted) return false;
    this.#mayRestart = false;
    console.warn(`py-agent: starting again. ${messageOf(reason)}`);
    return true;
  }

  #restartOrClose(reason: Error) {
    if (!this.#takeRestart(reason)) return this.close(reason);
    this.#started = undefined;
    this.engine().catch((error) => kindOf(error) === "closed" || this.close(error));
    for (const link of this.links) link.restart();
  }

  /** Ending the worker is the one sure way to stop its writes. The next call starts another. */
  #discardAll() {
    this.#started = undefined;
    this.#engine.close(failure("closed", "The visitor's data has been deleted."));
    for (const link of this.links) link.discard();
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

/** The stretches of time in which the page is the tab's current one, until `closed` aborts. */
class Visit {
  #left = new AbortController();
  #back?: PromiseWithResolvers<void>;

  constructor(closed: AbortSignal, on: { leave(): void; comeBack(): void }) {
    const leave = ({ persisted }: PageTransitionEvent) => {
      if (!persisted) return;
      this.#back ??= Promise.withResolvers();
      on.leave();
      this.#left.abort();
    };
    const comeBack = () => {
      if (!this.#back) return;
      this.#left = new AbortController();
      this.#back.resolve();
      this.#back = undefined;
      on.comeBack();
    };
    addEventListener("pagehide", leave, { signal: closed });
    addEventListener("pageshow", comeBack, { signal: closed });
    closed.addEventListener("abort", () => this.#back?.resolve());
  }

  /**
   * Does some work while the page is current. `left` aborts when it no longer is, and if the work
   * then fails, it is done again once the page is back.
   */
  async during<T>(work: (left: AbortSignal) => Promise<T>): Promise<T> {
    for (;;) {
      const left = this.#left.signal;
      if (this.#back) {
        await this.#back.promise;
        // The runtime has closed, which the work will report.
        if (this.#left.signal === left) return work(left);
        continue;
      }
      try {
        return await work(left);
      } catch (error) {
        if (!left.aborted) throw error;
      }
    }
  }
}
