// A conversation in the agent worker, as an object in the page.
import type { Conversation, ConversationState, RunResult } from "../api.ts";
import type { AgentEvent, Message } from "../events.ts";
import { failure } from "../protocol.ts";
import { fromBase64 } from "./base64.ts";
import type { Engine } from "./engine.ts";
import { RemoteRun } from "./run.ts";

/** Told as soon as closing begins. */
export type OnClose = (closing: Promise<void>) => void;
type Attaching = { attachments?: Iterable<File> };

function filesIn({ attachments = [] }: Attaching): File[] {
  const files = [...attachments];
  if (files.every((each) => each instanceof File)) return files;
  throw failure("usage", "attachments must be File objects.");
}

export class RemoteConversation implements Conversation {
  #engine: Engine;
  #handle: number;
  #onClose: OnClose;
  #closing?: Promise<void>;
  #run?: RemoteRun;
  #listeners = new Set<(event: AgentEvent) => void>();

  constructor(
    engine: Engine,
    handle: number,
    readonly id: string,
    onClose: OnClose,
  ) {
    this.#engine = engine;
    this.#handle = handle;
    this.#onClose = onClose;
    engine.listeners.set(handle, (event) => this.#hear(event));
  }

  get running() {
    return Boolean(this.#run);
  }

  send(prompt: string, options: Attaching & { agent?: string } = {}) {
    return this.#start("send", { prompt, agent: options.agent }, filesIn(options));
  }

  resume() {
    return this.#start("resume");
  }

  step() {
    return this.#start("step");
  }

  async steer(text: string, options: Attaching = {}) {
    return this.#ask<void>("steer", { text }, filesIn(options));
  }

  async followUp(text: string, options: Attaching = {}) {
    return this.#ask<void>("follow_up", { text }, filesIn(options));
  }

  decide(callId: string, decision: { approve: boolean; reason?: string }) {
    const { approve, reason } = decision ?? {};
    return this.#ask<void>("decide", { call_id: callId, approve, reason });
  }

  abort() {
    this.#ask("abort").catch(() => {});
  }

  subscribe(listener: (event: AgentEvent) => void) {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  messages(callId?: string) {
    return this.#ask<Message[]>("messages", { call_id: callId });
  }

  state() {
    return this.#ask<ConversationState>("state");
  }

  promptSnapshot() {
    return this.#ask<Record<string, string>>("prompt_snapshot");
  }

  async readFile(path: string) {
    const { data, type } = await this.#ask<{ data: string; type: string }>("read_file", { path });
    return new Blob([fromBase64(data)], { type });
  }

  setModel(model: string | null) {
    return this.#ask<void>("set_model", { model });
  }

  rename(title: string) {
    return this.#ask<void>("rename", { title });
  }

  export(format: "json" | "markdown" = "json") {
    return this.#ask<string>("export", { format });
  }

  close() {
    if (this.#closing) return this.#closing;
    this.#closing = this.#ask<void>("close")
      .catch((error) => {
        if (!this.#engine.closed.aborted) throw error;
      })
      .finally(() => this.#engine.listeners.delete(this.#handle));
    this.#onClose(this.#closing);
    return this.#closing;
  }

  /** For the inspector of `py-agent dev`. Not public. */
  [Symbol.for("py-agent.requests")]() {
    return this.#engine.ask("recent_requests");
  }

  #ask<T>(verb: string, params = {}, attachments?: File[]): Promise<T> {
    return this.#engine.ask(verb, { handle: this.#handle, ...params }, attachments);
  }

  #start(verb: string, params = {}, attachments?: File[]) {
    if (this.#run) throw failure("busy", "A run is active. Use steer, followUp or abort.");
    const result = this.#ask<RunResult>(verb, params, attachments).finally(() => {
      if (this.#run === run) this.#run = undefined;
    });
    const run: RemoteRun = new RemoteRun(result, (agent, text) =>
      this.#engine.ask("partial_output", { agent, text }),
    );
    this.#run = run;
    return run;
  }

  #hear(event: AgentEvent) {
    this.#run?.add(event);
    if (event.type === "run_end") this.#run = undefined;
    for (const listener of [...this.#listeners]) {
      try {
        listener(event);
      } catch (error) {
        console.error("py-agent: a listener threw", error);
      }
    }
  }
}
