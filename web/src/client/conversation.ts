// A conversation in the agent worker, and its runs, as objects in the page.
import type { Context, Conversation, Run, TransferOptions } from "../api.ts";
import type { AgentEvent, RunResult } from "../events.ts";
import { failure } from "../protocol.ts";
import type { Link } from "./link.ts";
import type { Session } from "./session.ts";

/** Told as soon as closing begins. */
export type OnClose = (closing: Promise<void>) => void;

interface InputOptions {
  attachments?: Iterable<File>;
  /** For the chat, which looks for the message after a reload. Not public. */
  messageId?: string;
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
    link.onDiscard = () => void this.close();
  }

  get running() {
    return Boolean(this.#run);
  }

  get context() {
    return this.#python.context as Context;
  }

  set context(context) {
    this.#python.setContext(context).catch(reportError);
  }

  async setContext(context: Context) {
    return this.#python.setContext(context);
  }

  send(prompt: string, options: InputOptions & { agent?: string } = {}) {
    const files = this.#filesIn(options);
    return this.#start(() =>
      this.#python.run("send", [prompt, options.agent, options.messageId], files),
    );
  }

  resume() {
    return this.#start(() => this.#python.run("resume", []));
  }

  step() {
    return this.#start(() => this.#python.run("step", []));
  }

  edit(messageId: string, prompt: string, options: InputOptions = {}) {
    const files = this.#filesIn({ attachments: options.attachments ?? [] });
    return this.#start(() =>
      this.#python.run("edit", [messageId, prompt, !options.attachments], files),
    );
  }

  regenerate(messageId?: string) {
    return this.#start(() => this.#python.run("regenerate", [messageId]));
  }

  versions(messageId: string) {
    return this.#python.call("versions", [messageId]);
  }

  switch(messageId: string) {
    return this.#python.call("switch", [messageId]);
  }

  async steer(text: string, options: InputOptions = {}) {
    return this.#python.call("steer", [text, options.messageId], this.#filesIn(options));
  }

  async followUp(text: string, options: InputOptions = {}) {
    return this.#python.call("follow_up", [text, options.messageId], this.#filesIn(options));
  }

  withdraw(messageId: string) {
    return this.#python.call("withdraw", [messageId]);
  }

  decide(callId: string, decision: { approve: boolean; reason?: string }) {
    return this.#python.call("decide", [callId, decision?.approve, decision?.reason]);
  }

  answer(questionId: string, value: unknown) {
    return this.#python.call("answer", [questionId, value]);
  }

  decline(questionId: string) {
    return this.#python.call("decline", [questionId]);
  }

  rate(messageId: string, rating: "up" | "down" | null, options: { comment?: string | null } = {}) {
    return this.#python.call("rate", [messageId, rating, options.comment]);
  }

  memories() {
    return this.#python.call("memories", []);
  }

  forgetMemory(id: string) {
    return this.#python.call("forget_memory", [id]);
  }

  abort() {
    this.#python.abort();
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
    return this.#python.call("read_file", [path, null]);
  }

  deleteFile(path: string) {
    return this.#python.call("delete_file", [path]);
  }

  async setModel(model: string | null) {
    await this.#python.call("set_model", [model]);
    this.#python.model = model;
  }

  rename(title: string) {
    return this.#python.call("rename", [title]);
  }

  async export(format: "json" | "markdown" = "json") {
    if (format === "json") return (await this.exportFile()).text();
    return this.#python.call("export_text", [format]);
  }

  exportFile(options: TransferOptions = {}) {
    return this.#session.withProgress(options, (listener) =>
      this.#python.call("export_file", [listener]),
    );
  }

  close() {
    if (this.#closing) return this.#closing;
    this.#closing = this.#python.close();
    this.#onClose(this.#closing);
    return this.#closing;
  }

  /** For the chat, and the scripts of `py-agent dev` and `in_browser`. Not public. */
  get [Symbol.for("py-agent.python")]() {
    return this.#python;
  }

  #filesIn({ attachments = [] }: InputOptions): File[] {
    const files = [...attachments];
    if (!files.every((each) => each instanceof File)) {
      throw failure("usage", "attachments must be File objects.");
    }
    if (files.length && this.#python.isStored) askToKeepData();
    return files;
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

let hasAsked = false;

/** Firefox puts this to the visitor, so it waits until they have stored files of their own. */
export function askToKeepData() {
  if (hasAsked) return;
  hasAsked = true;
  navigator.storage?.persist?.().catch(() => {});
}

/** Null where the agent has no `output`, or the text begins no JSON value. */
type ParsePartial = (agent: string, text: string) => Promise<unknown>;

class RemoteRun implements Run {
  #events: AgentEvent[] = [];
  #isOver = false;
  #more?: PromiseWithResolvers<void>;
  #parse: ParsePartial;

  constructor(
    readonly result: Promise<RunResult>,
    parse: ParsePartial,
  ) {
    this.#parse = parse;
    const end = () => {
      this.#isOver = true;
      this.#more?.resolve();
    };
    result.then(end, end);
  }

  add(event: AgentEvent) {
    if (this.#events.length === 0 && event.type !== "run_start") return;
    this.#events.push(event);
    this.#more?.resolve();
    this.#more = undefined;
  }

  async *partialOutputs() {
    let [text, last] = ["", "null"];
    const isNew = (value: unknown) => {
      const before = last;
      if (value !== null) last = JSON.stringify(value);
      return last !== before;
    };
    let lengthRead = 0;
    for await (const event of this) {
      if (event.parent_call_id) continue;
      if (event.type === "message_start") [text, lengthRead] = ["", 0];
      if (event.type !== "part_delta" || event.kind !== "text") continue;
      text += event.text;
      // Each reading starts from the top, so a long reply is read only when it has grown by 2%.
      if (text.length < lengthRead * 1.02) continue;
      lengthRead = text.length;
      const value = await this.#parse(event.agent, text);
      if (isNew(value)) yield value;
    }
    const { output } = await this.result;
    if (isNew(output)) yield output;
  }

  async *[Symbol.asyncIterator]() {
    for (let next = 0; ; ) {
      while (next < this.#events.length) yield this.#events[next++] as AgentEvent;
      if (this.#isOver) break;
      this.#more ??= Promise.withResolvers();
      await this.#more.promise;
    }
    await this.result;
  }
}
