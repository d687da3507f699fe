// Keeps a conversation open in the agent worker, under its lock, while the page comes and goes.
import type { AgentEvent, RunResult } from "../events.ts";
import type { ConversationMethods } from "../methods.ts";
import { failure, isCrash, kindOf } from "../protocol.ts";
import type { Engine } from "./engine.ts";
import { NO_LOCKS } from "./locks.ts";
import type { PythonObject } from "./python.ts";
import { contextAsJson } from "./python.ts";
import { NOT_STORED, Recovery } from "./recovery.ts";
import type { Session } from "./session.ts";
import { REPLY_FOLLOWS, StreamingReply } from "./streaming-reply.ts";

const NOT_YET_STORED = "Nothing is stored until the app says who is signed in.";
/** After a crash, only the log can tell whether one of these took effect. */
const NOT_REPEATABLE = ["steer", "follow_up", "withdraw", "delete_file"];

type RunMethod = "send" | "resume" | "step" | "edit" | "regenerate";

interface Opened {
  engine: Engine;
  handle: number;
  python: PythonObject<ConversationMethods>;
}

const closedError = () =>
  failure("usage", "This conversation is closed. Open it again, or start another.");

/** Lives until its conversation is closed. */
export class Link {
  /** Python names a conversation that is only in memory. */
  id = "";
  onEvent?: (event: AgentEvent) => void;
  /** Told if it closes because its data is being deleted. */
  onDiscard?: () => void;
  /** Python does not store it, so it is set again on reopening. */
  model: string | null = null;
  /** Whether the store has all of it. If not, the worker has the only copy. */
  isStored = false;

  #session: Session;
  #storedId?: string;
  /** The latest JSON, and the function if there is one. Python is given both again on reopening. */
  #context: unknown;
  #contextSource?: () => unknown;
  #reply?: StreamingReply;
  #opened?: Opened;
  /** Resolves once it is open and locked. Calls wait for it, which keeps them in order. */
  #ready?: Promise<Opened>;
  #unlock?: () => void;
  #isClosed = false;
  #isOpening = false;
  /** Whether the store had all of it at the last crash. */
  #wasStored = true;
  /** Set from a crash until its listeners have been told. */
  #hasRestarted = false;
  #recovery?: Recovery;
  /** Each fails a call that Python has not answered. */
  #calls = new Set<(error: Error) => void>();

  constructor(session: Session, id: string | undefined, context: unknown) {
    this.#session = session;
    this.#storedId = id;
    this.#keepContext(context);
    if (id) this.#reply = new StreamingReply(session.storage, id);
    session.links.add(this);
  }

  get context() {
    return this.#contextSource ?? this.#context ?? null;
  }

  get isBusy() {
    return this.#calls.size > 0;
  }

  get holdsOnlyCopy() {
    return Boolean(this.#opened) && !this.isStored;
  }

  /** If this fails, the next call tries again. */
  open() {
    const session = this.#session;
    if (session.closed.aborted) return Promise.reject<Opened>(session.closed.reason);
    if (this.#isClosed) return Promise.reject<Opened>(closedError());
    if (!this.#storedId && !this.#wasStored) {
      return Promise.reject<Opened>(failure("internal", NOT_STORED));
    }
    this.#ready ??= session
      .despiteCrash(() => session.visit.during((left) => this.#lockAndOpen(left)))
      .catch((error) => {
        this.#ready = undefined;
        throw error;
      });
    return this.#ready;
  }

  call: PythonObject<ConversationMethods>["call"] = (...call) => {
    const attempt = () => this.#callOnce(...call);
    return NOT_REPEATABLE.includes(call[0]) ? attempt() : this.#session.despiteCrash(attempt);
  };

  run<Name extends RunMethod>(
    name: Name,
    args: Parameters<ConversationMethods[Name]>,
    files?: File[],
  ) {
    const start = () => this.#callOnce(name, args, files) as Promise<RunResult>;
    this.#recovery = new Recovery(name, {
      start,
      wasStored: () => this.#wasStored,
      reopened: () => this.open(),
      carryOn: (run) => this.#callOnce("carry_on", [run]),
      emit: (event) => this.#emit(event),
    });
    return this.#recovery.resultOf(start());
  }

  /** Closes the events of any run, whose worker is being ended. */
  cancelRun() {
    this.#recovery?.cancel();
  }

  abort() {
    this.#recovery?.abort();
    this.call("abort", []).catch(() => {});
  }

  /** Throws at once for what is not JSON. A function is first called before the next turn. */
  setContext(context: unknown) {
    this.#keepContext(context);
    if (this.#contextSource) return this.call("ask_for_context", []);
    return this.call("set_context", [this.#context]);
  }

  async close() {
    this.#isClosed = true;
    try {
      await this.#ready?.catch(() => {});
      if (this.#opened) await this.#awaitAnswer(this.#opened.python.call("close", []));
    } catch (error) {
      const hasGone = kindOf(error) === "closed" || isCrash(error) || this.#session.closed.aborted;
      if (!hasGone) throw error;
    } finally {
      this.#release();
    }
  }

  /** The caller must then release the lock, which closing no longer does. */
  takeLock() {
    const unlock = this.#unlock;
    if (unlock) this.#unlock = () => {};
    return unlock;
  }

  /** Closes it with no word to Python, whose worker has been ended. */
  discard() {
    this.cancelRun();
    this.#isClosed = true;
    this.#release();
    this.onDiscard?.();
  }

  /** Python has crashed. The lock is kept, and what was stored is opened in the next worker. */
  restart() {
    const wasOpen = this.#opened && !this.#isOpening;
    this.#forget();
    if (!wasOpen) return;
    this.#reply?.discard();
    this.#wasStored = this.isStored;
    this.#hasRestarted = true;
    this.#ready = undefined;
    this.open().catch(() => {});
  }

  /** The page is hidden, and may never run again. */
  noteReply() {
    if (this.isStored) this.#reply?.note();
  }

  /** The page is going into the cache, which lets go of the lock. Another page may now write. */
  leave() {
    if (!this.#unlock) return;
    this.#unlock = this.#ready = undefined;
    if (!this.isStored) return;
    this.#reply?.handOver();
    this.#abandon();
  }

  #callOnce: PythonObject<ConversationMethods>["call"] = async (...call) => {
    const { python } = await this.open();
    return this.#awaitAnswer(python.call(...call));
  };

  #keepContext(context: unknown) {
    if (this.#session.isIsolated) return;
    const isFunction = typeof context === "function";
    if (!isFunction) this.#context = JSON.parse(contextAsJson(context));
    this.#contextSource = isFunction ? (context as () => unknown) : undefined;
  }

  async #readContext() {
    const source = this.#contextSource;
    return contextAsJson(source ? await source() : this.#context);
  }

  async #lockAndOpen(left: AbortSignal) {
    const id = this.#storedId;
    const unlock = this.#unlock ?? (id ? await this.#session.lock(id, false, left) : undefined);
    this.#isOpening = true;
    try {
      const opened = this.#opened ?? (await this.#openInPython(Boolean(unlock), left));
      if (unlock) left.throwIfAborted();
      // Its data may have been deleted meanwhile.
      if (!this.#session.links.has(this)) throw closedError();
      this.#unlock = unlock;
      return opened;
    } catch (error) {
      if (!this.holdsOnlyCopy) this.#abandon();
      unlock?.();
      this.#unlock = undefined;
      throw error;
    } finally {
      this.#isOpening = false;
    }
  }

  async #openInPython(isLocked: boolean, left: AbortSignal) {
    const engine = await this.#session.engine();
    const { awaitsUser, isIsolated } = this.#session;
    const reason = awaitsUser ? NOT_YET_STORED : NO_LOCKS;
    const problem = this.#storedId && !isLocked && !isIsolated ? reason : null;
    const { handle, id, is_stored } = await this.#awaitAnswer(
      engine.python.call("open", [this.#storedId, this.#context, problem]),
    );
    const python = engine.pythonConversation(handle);
    const opened = { engine, handle, python };
    [this.id, this.isStored, this.#opened] = [id, is_stored && !isIsolated, opened];
    engine.listeners.set(handle, (event) => this.#hear(event));
    engine.contexts.set(handle, () => this.#readContext());
    const reply = this.isStored && this.#reply?.read();
    if (reply) {
      left.throwIfAborted();
      await this.#awaitAnswer(python.call("keep_reply", [reply]));
      left.throwIfAborted();
      this.#reply?.erase();
    }
    if (this.#contextSource) await python.call("ask_for_context", []);
    if (this.model) await python.call("set_model", [this.model]);
    if (this.#hasRestarted) await python.call("announce_restart", [this.#wasStored]);
    this.#hasRestarted = false;
    return opened;
  }

  #awaitAnswer<T>(answer: Promise<T>) {
    return new Promise<T>((resolve, reject) => {
      this.#calls.add(reject);
      answer.then(resolve, reject).finally(() => this.#calls.delete(reject));
    });
  }

  #hear(event: AgentEvent) {
    this.#reply?.follow(event);
    if (event.type === "notice") {
      if (event.topic === REPLY_FOLLOWS) return;
      if (event.topic === "storage") this.isStored = !event.data && !this.#session.isIsolated;
    }
    if (event.type === "run_end") this.#session.noteHealthy();
    this.#emit(event);
  }

  #emit(event: AgentEvent) {
    const recovery = this.#recovery;
    if (event.type === "run_end") this.#recovery = undefined;
    if (recovery?.follow(event) !== false) this.onEvent?.(event);
  }

  #release() {
    this.#session.links.delete(this);
    this.#forget();
    this.#unlock?.();
  }

  #abandon() {
    // It fails only if the worker has ended, which does as well.
    this.#opened?.python.call("abandon", []).catch(() => {});
    this.#forget();
    for (const fail of this.#calls) fail(failure("closed", "The visitor left the page."));
    this.#calls.clear();
  }

  #forget() {
    this.#opened?.engine.listeners.delete(this.#opened.handle);
    this.#opened?.engine.contexts.delete(this.#opened.handle);
    this.#opened = undefined;
  }
}
