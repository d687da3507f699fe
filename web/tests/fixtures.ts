// Builds messages, events and a store whose Python is a fake.

import assert from "node:assert/strict";
import type { Conversation, LoadOptions, Runtime } from "../src/api.ts";
import type { ConversationCalls } from "../src/client/python.ts";
import type { Site } from "../src/client/site.ts";
import type {
  AgentEvent,
  AssistantMessage,
  ConversationState,
  Part,
  PendingCall,
  ToolMessage,
  UserMessage,
} from "../src/events.ts";
import type { Manifest } from "../src/protocol.ts";
import { startRuntime } from "../src/ui/actions/connection.ts";
import type { UnsentFiles } from "../src/ui/browser/unsent-files.ts";
import { ChatStore, type FocusTarget } from "../src/ui/state/store.ts";

// Every browser that the chat runs in has it, but Node 20 does not.
Promise.withResolvers ??= <T>() => {
  const parts = {} as PromiseWithResolvers<T>;
  parts.promise = new Promise<T>((resolve, reject) => Object.assign(parts, { resolve, reject }));
  return parts;
};

const usage = { input: 0, output: 0, cache_read: 0, cache_write: 0, cost: null };

export const text = (text: string): Part => ({ type: "text", text });

export const call = (id: string, name: string): Part => ({
  type: "tool_call",
  id,
  name,
  arguments: {},
});

export function user(parts: Part[], more: Partial<UserMessage> = {}): UserMessage {
  return { id: "user", role: "user", parts, ...more };
}

export function reply(parts: Part[], more: Partial<AssistantMessage> = {}): AssistantMessage {
  return {
    id: "reply",
    role: "assistant",
    parts,
    stop: "stop",
    usage,
    model: "m",
    agent: "a",
    ...more,
  };
}

export function result(call_id: string, name: string, details: unknown = null): ToolMessage {
  return {
    id: "result",
    role: "tool",
    parts: [text("Result")],
    call_id,
    name,
    status: "ok",
    details,
  };
}

export function pendingCall(call_id: string) {
  return {
    call_id,
    name: "pay",
    arguments: { amount: 1 },
    agent: "a",
    proposed: false,
  } as PendingCall;
}

/** Only the fields that the test is about need to be given. */
export function event<Type extends AgentEvent["type"]>(
  type: Type,
  fields: Partial<Extract<AgentEvent, { type: Type }>> = {},
) {
  return { type, run_id: "run", agent: "a", ...fields } as AgentEvent;
}

/** Resolves once every promise that waits on no timer has settled. */
export const settled = () => new Promise((done) => setImmediate(done));

/** Records what it is asked, and emits only the events that a test gives it. */
export class FakeConversation {
  running = false;
  asked: unknown[][] = [];
  history = new Map<string | undefined, Awaited<ReturnType<Conversation["messages"]>>>();
  current: ConversationState = {
    title: "",
    agent: "a",
    usage,
    pending: [],
    questions: [],
    ratings: [],
    queued: [],
    unfinished: false,
    files: [],
    shippedFiles: [],
    storageProblem: null,
  };
  run = Promise.withResolvers<never>();
  #listener?: (event: AgentEvent) => void;

  emit(event: AgentEvent) {
    if (event.type === "run_end") this.running = false;
    this.#listener?.(event);
  }

  subscribe = (listener: (event: AgentEvent) => void) => {
    this.#listener = listener;
  };
  state = async () => structuredClone(this.current);
  call = async (name: string, [callId]: [string | null]) =>
    name === "marks"
      ? { forks: [], after_no_reply: [], asked: [] }
      : (name === "light_messages" && this.history.get(callId ?? undefined)) || [];
  send = (prompt: string) => this.#start("send", prompt);
  resume = () => this.#start("resume");
  steer = async (text: string) => void this.asked.push(["steer", text]);
  followUp = async (text: string) => void this.asked.push(["followUp", text]);
  setModel = async (model: string | null) => void this.asked.push(["setModel", model]);
  abort = () => void this.asked.push(["abort"]);
  close = async () => void this.asked.push(["close"]);
  decide = async (callId: string, decision: unknown) => {
    this.asked.push(["decide", callId, decision]);
    this.current.pending = this.current.pending.filter(({ call_id }) => call_id !== callId);
    this.current.unfinished = true;
  };

  #start(...request: unknown[]) {
    this.asked.push(request);
    this.running = true;
    return { result: this.run.promise };
  }
}

let sites = 0;

/** A store that has not started. Each has a site, and so storage, of its own. */
export function newChat(load?: (options: LoadOptions) => Promise<void>) {
  const python = new FakeConversation();
  const focused: FocusTarget[] = [];
  const manifest = { id: `site-${++sites}`, models: ["one:large", "two:*"] } as Manifest;
  const runtime = {
    conversation: async () => python,
    conversations: async () => [{ id: "old", title: "Old", updated: 0 }],
  } as unknown as Runtime;
  const ignore = () => {};
  const unused = () => assert.fail("No test draws a result.");
  const store = new ChatStore(
    {
      requestDraw: ignore,
      drawNow: ignore,
      focus: (target) => focused.push(target),
      scrollToEnd: ignore,
      keepScroll: ignore,
      holdScroll: ignore,
      toggleBubble: () => true,
      storageName: () => "0",
      slot: () => ({ number: 0, position: 0 }),
      onStart: ignore,
      onEvent: ignore,
      onConversation: ignore,
      onFeedback: ignore,
    },
    {
      site: () => ({}) as Site,
      readManifest: async () => manifest,
      load: async (options) => {
        await load?.(options);
        return runtime;
      },
      sessionOf: () => ({
        call: () => assert.fail("No test signs in."),
        closed: new AbortController().signal,
        team: {
          agents: [],
          tools: [{ name: "ask_helper", kind: "delegate", agent: "helper" }],
          with_fallbacks: [],
          with_output: [],
          takes_files: true,
          has_memory: false,
        },
      }),
      pythonOf: () => python as unknown as ConversationCalls,
      unsentFiles: { save: ignore } as unknown as UnsentFiles,
      chunks: { views: async () => {}, html: unused, charts: unused, tables: unused },
    },
    null,
  );
  return { store, python, focused };
}

/** A store with an open conversation, which `prepare` may first give a past. */
export async function openChat(prepare?: (python: FakeConversation) => void) {
  const chat = newChat();
  prepare?.(chat.python);
  await startRuntime(chat.store);
  await settled();
  return chat;
}
