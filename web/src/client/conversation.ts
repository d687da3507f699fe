// A conversation in the agent worker, as an object in the page.
import type { Conversation } from "../api.ts";
import type { AgentEvent, RunResult } from "../events.ts";
import { failure } from "../protocol.ts";
import type { Link } from "./link.ts";
import { RemoteRun } from "./run.ts";
import type { Session } from "./session.ts";

/** Told as soon as closing begins. */
export type OnClose = (closing: Promise<void>) => void;

interface InputOptions {
  attachments?: Iterable<File>;
  /** For the chat, which looks for the message after a reload. Not public. */
  messageId?: string;
}

function filesIn({ attachments = [] }: InputOptions): File[] {
  const files = [...attachments];
  if (files.every((each) => each instanceof File)) return files;
  throw failure("usage", "attachments must be File objects.");
}

export class RemoteConversation implements Conversation {
  readonly id: string;
  #session: Session;
  #python: Link;
  #onClose: OnClose;
  #closing?: Promise<void>;
  #run?: RemoteRun;
  #listeners = new Set<(event: AgentEvent) => void>();

  constructor(session: Session, link: Link, onClose: OnClose) {
    this.id = link.id;
    this.#session = session;
    this.#python = link;
    this.#onClose = onClose;
    link.onEvent = (event) => this.#hear(event);
  }

  get running() {
    return Boolean(this.#run);
  }

  send(prompt: string, options: InputOptions & { agent?: string } = {}) {
    const files = filesIn(options);
    return this.#start(() =>
      this.#python.call("send", [prompt, options.agent, options.messageId], files),
    );
  }

  resume() {
    return this.#start(() => this.#python.call("resume", []));
  }

  step() {
    return this.#start(() => this.#python.call("step", []));
  }

  async steer(text: string, options: InputOptions = {}) {
    return this.#python.call("steer", [text, options.messageId], filesIn(options));
  }

  async followUp(text: string, options: InputOptions = {}) {
    return this.#python.call("follow_up", [text, options.messageId], filesIn(options));
  }

  decide(callId: string, decision: { approve: boolean; reason?: string }) {
    return this.#python.call("decide", [callId, decision?.approve, decision?.reason]);
  }

  abort() {
    this.#python.call("abort", []).catch(() => {});
  }

  subscribe(listener: (event: AgentEvent) => void) {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  messages(callId?: string) {
    return this.#python.call("messages", [callId]);
  }

  state() {
    return this.#python.call("state", []);
  }

  promptSnapshot() {
    return this.#python.call("prompt_snapshot", []);
  }

  readFile(path: string) {
    return this.#python.call("read_file", [path]);
  }

  async setModel(model: string | null) {
    await this.#python.call("set_model", [model]);
    this.#python.model = model;
  }

  rename(title: string) {
    return this.#python.call("rename", [title]);
  }

  export(format: "json" | "markdown" = "json") {
    return this.#python.call("export", [format]);
  }

  close() {
    if (this.#closing) return this.#closing;
    this.#closing = this.#python.close();
    this.#onClose(this.#closing);
    return this.#closing;
  }

  /** For the inspector of `py-agent dev`. Not public. */
  [Symbol.for("py-agent.requests")]() {
    return this.#session.call("recent_requests", []);
  }

  #start(call: () => Promise<RunResult>) {
    if (this.#run) throw failure("busy", "A run is active. Use steer, followUp or abort.");
    const result = call().finally(() => {
      if (this.#run === run) this.#run = undefined;
    });
    const run: RemoteRun = new RemoteRun(result, (agent, text) =>
      this.#session.call("partial_output", [agent, text]),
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
