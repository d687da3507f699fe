// One element's runtime and the conversation that it has open.
import type {
  Conversation,
  ConversationState,
  GetApiKey,
  PageTool,
  Progress,
  Runtime,
} from "../api.ts";
import { load } from "../client/load.ts";
import { readManifest } from "../client/site.ts";
import type { AgentEvent } from "../events.ts";
import { type Manifest, messageOf } from "../protocol.ts";
import { Keys } from "./keys.ts";
import { Memory } from "./memory.ts";
import { type Call, field, Transcript } from "./transcript.ts";

export interface Problem {
  kind: string;
  message: string;
  /** What failed, which decides what is offered. */
  of: "load" | "open" | "run" | "action";
  /** What a failed action hides until it is dismissed. */
  behind?: Problem;
}

export interface Owner {
  tools: PageTool[];
  getApiKey: GetApiKey | null;
  changed(): void;
  starting(): void;
  heard(event: AgentEvent): void;
  /** The conversation, or the lack of one, is new. */
  switched(): void;
}

const newId = () =>
  `conv_${Array.from(crypto.getRandomValues(new Uint32Array(3)), (n) => n.toString(36)).join("")}`;

export class Session {
  manifest?: Manifest;
  memory?: Memory;
  runtime?: Runtime;
  conversation: Conversation | null = null;
  state?: ConversationState;
  transcript = new Transcript();
  progress?: Progress;
  problem?: Problem;
  model: string | null = null;
  id?: string;
  /** Which of the page's remembered conversations is this one's. None with `conversation-id`. */
  slot?: number;
  readonly keys: Keys;

  #life?: AbortController;
  #opener?: AbortController;
  #opening = Promise.resolve();
  #describing?: Promise<void>;
  #owner: Owner;

  constructor(owner: Owner) {
    this.#owner = owner;
    this.keys = new Keys(owner.changed);
  }

  get running() {
    return Boolean(this.conversation?.running);
  }

  get loading() {
    return Boolean(this.#life) && !this.conversation && !this.problem;
  }

  /** The problem, apart from a failed action. */
  get lasting() {
    return this.problem?.of === "action" ? this.problem.behind : this.problem;
  }

  /** Reads the site's title and the like, which takes no Python. */
  describe() {
    this.#describing ??= readManifest().then((manifest) => {
      this.manifest = manifest;
      this.memory = this.keys.memory = new Memory(manifest.id);
      const model = this.memory.get("localStorage", "model") ?? "";
      const any = model.replace(/:.*/, ":*");
      if (manifest.models.some((each) => each === model || each === any)) this.model = model;
      this.#owner.changed();
    });
    this.#describing.catch(() => {
      this.#describing = undefined;
    });
    return this.#describing;
  }

  async start() {
    if (this.#life) return;
    this.#life = new AbortController();
    const { signal } = this.#life;
    this.problem = this.progress = undefined;
    this.#owner.starting();
    this.#owner.changed();
    try {
      await this.describe();
      const runtime = await load({
        signal,
        getApiKey: (request) => this.keys.find(request, this.#owner.getApiKey),
        onProgress: (progress) => {
          this.progress = progress;
          this.#owner.changed();
        },
      });
      signal.throwIfAborted();
      runtime.tools = this.#owner.tools;
      this.runtime = runtime;
      this.open(this.id ?? this.remembered());
    } catch (error) {
      if (!signal.aborted) this.fail("load", error);
    }
  }

  /** Ends the worker. `start` carries on with the same conversation. */
  end() {
    this.#opener?.abort();
    this.#life?.abort();
    this.#life = this.runtime = undefined;
    this.#letGo();
  }

  restart() {
    this.end();
    this.start();
  }

  /** The id that this tab, or else this browser, last used. */
  remembered() {
    const name = `conversation-${this.slot}`;
    const { memory } = this;
    return memory?.get("sessionStorage", name) ?? memory?.get("localStorage", name) ?? undefined;
  }

  /** Without an id, a new conversation. Resolves once the one before it is closed. */
  open(id = newId()) {
    const { runtime, conversation: before } = this;
    if (id !== this.id) this.transcript = new Transcript();
    this.id = id;
    if (!runtime) return this.#owner.changed();
    this.#opener?.abort();
    this.#opener = new AbortController();
    const { signal } = this.#opener;
    this.problem = undefined;
    this.#letGo();
    const closed = this.#opening.then(() => before?.close()).catch(console.warn);
    this.#opening = closed
      .then(() => this.#connect(runtime, id, signal))
      .catch((error) => {
        if (!signal.aborted) this.fail("open", error);
      });
    return closed;
  }

  async refresh() {
    const { conversation } = this;
    const state = await conversation?.state().catch(() => undefined);
    if (!state || conversation !== this.conversation) return;
    this.state = state;
    this.#owner.changed();
  }

  /** Fetches a sub-agent's history, which the main one does not hold. */
  async expand(call: Call, conversation = this.conversation, transcript = this.transcript) {
    if (call.thread || !conversation) return;
    const messages = await conversation.messages(call.id);
    if (!call.thread) transcript.restore(messages, call);
    this.#owner.changed();
  }

  async setModel(model: string | null) {
    await this.conversation?.setModel(model);
    this.model = model;
    this.memory?.set("localStorage", "model", model);
  }

  /** Does something for the visitor, and tells them if it fails. */
  async attempt(work: () => unknown) {
    this.problem = this.lasting;
    try {
      await work();
    } catch (error) {
      this.fail("action", error);
    }
    this.#owner.changed();
  }

  fail(of: Problem["of"], error: unknown) {
    const kind = String(field(error, "kind"));
    if (kind === "closed") return;
    const hasCrashed = of !== "run" && kind === "internal";
    const behind = this.lasting;
    this.problem = { of: hasCrashed ? "load" : of, kind, message: messageOf(error), behind };
    this.#owner.changed();
  }

  #letGo() {
    this.keys.dismiss();
    this.state = undefined;
    if (!this.conversation) return;
    this.conversation = null;
    this.#owner.switched();
  }

  async #connect(runtime: Runtime, id: string, signal: AbortSignal) {
    signal.throwIfAborted();
    if (this.slot !== undefined) {
      this.memory?.set("sessionStorage", `conversation-${this.slot}`, id);
      this.memory?.set("localStorage", `conversation-${this.slot}`, id);
    }
    const conversation = await runtime.conversation({ id }).catch((error) => {
      if (error.kind !== "locked" || signal.aborted) throw error;
      this.fail("open", error);
      return runtime.conversation({ id, wait: signal });
    });
    const transcript = new Transcript();
    const [messages, state] = await Promise.all([conversation.messages(), conversation.state()]);
    transcript.restore(messages);
    // A sub-agent that may yet carry on needs its history before its next events come.
    for (const call of transcript.calls.values()) {
      if (call.status === "waiting") await this.expand(call, conversation, transcript);
    }
    let problem: unknown;
    if (this.model) await conversation.setModel(this.model).catch((error) => (problem = error));
    if (signal.aborted) return conversation.close();
    conversation.subscribe((event) => conversation === this.conversation && this.#hear(event));
    Object.assign(this, { conversation, transcript, state, problem: undefined });
    if (problem) {
      this.model = null;
      this.fail("action", problem);
    }
    this.#owner.switched();
  }

  #hear(event: AgentEvent) {
    this.transcript.hear(event);
    if (event.type === "run_start") this.problem = this.keys.lastOrigin = undefined;
    if (event.type === "run_end") {
      this.keys.dismiss();
      if (event.error && event.outcome !== "cancelled") {
        const kind = event.outcome === "limit_reached" ? event.outcome : event.error.kind;
        this.problem = { of: "run", kind, message: event.error.message };
      }
    }
    // What was true before a run says nothing of the time after it.
    if (this.state && event.type === "run_end") this.state.unfinished = false;
    if (/^(turn_end|approval_|handoff|notice)/.test(event.type)) this.refresh();
    this.#owner.heard(event);
  }
}
