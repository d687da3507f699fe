// Takes a run on in a new worker after Python has crashed, or else ends it properly.
import type { AgentEvent, Message, RunResult, Usage } from "../events.ts";
import type { ConversationMethods } from "../methods.ts";
import { isCrash, kindOf, messageOf } from "../protocol.ts";

/** The topic of the notice in which restart.py says where the log stood when a run began. */
const RUN_BEGINS = "py-agent:run-begins";
const NOT_BEGUN = "The assistant had to start again before this was saved. Please try again.";
export const NOT_STORED = "The assistant had to start again, and has lost what it had not saved.";

type Interrupted = Parameters<ConversationMethods["carry_on"]>[0];

interface Conversation {
  /** Whether the store had all of it when Python crashed. */
  wasStored(): boolean;
  /** Resolves once it is open in the new worker. */
  reopened(): Promise<unknown>;
  start(): Promise<RunResult>;
  /** Gives nothing if the run's beginning was never stored. */
  carryOn(run: Interrupted): Promise<RunResult | null | undefined>;
  emit(event: AgentEvent): void;
}

/** Lives for one run. */
export class Recovery {
  #events = new OpenEvents();
  /** Unset until Python has taken the run up. */
  #mark?: Interrupted["mark"];
  #aborted = Promise.withResolvers<true>();

  /** `method` is the one that starts the run. */
  constructor(
    private method: string,
    private conversation: Conversation,
  ) {}

  /** False for an event that listeners must not hear. */
  follow(event: AgentEvent) {
    // The host's own notices do not know of the run that they come in.
    event.run_id ||= this.#events.runId;
    if (event.type !== "notice" || event.topic !== RUN_BEGINS) return this.#events.follow(event);
    this.#mark = event.data as Interrupted["mark"];
    return false;
  }

  abort() {
    this.#aborted.resolve(true);
  }

  /** Closes its events, as its worker is about to be ended. */
  cancel() {
    if (this.#events.runId) this.#end();
  }

  /** The run's result. It rejects if only the result was lost, as the events have all been heard. */
  async resultOf(run: Promise<RunResult | null | undefined>): Promise<RunResult> {
    const { conversation } = this;
    const events = this.#events;
    try {
      return (await run) ?? this.#end(NOT_BEGUN);
    } catch (error) {
      if (!isCrash(error) || events.hasEnded) throw error;
    }
    if (!conversation.wasStored()) return this.#end(NOT_STORED);
    for (const event of events.interrupt()) conversation.emit(event);
    try {
      const isOpen = conversation.reopened().then(() => false);
      if (await Promise.race([this.#aborted.promise, isOpen])) return this.#end();
    } catch (error) {
      if (kindOf(error) === "closed") throw error;
      return this.#end(messageOf(error));
    }
    if (!this.#mark) return this.resultOf(conversation.start());
    const { runId, turns, calls } = events;
    const interrupted = { method: this.method, mark: this.#mark, run_id: runId, turns, calls };
    return this.resultOf(conversation.carryOn(interrupted));
  }

  #end(message?: string) {
    const [events, result] = this.#events.end(message);
    for (const event of events) this.conversation.emit(event);
    return result;
  }
}

type Start = Extract<AgentEvent, { type: `${string}_start` | "question_asked" }>;

const INTERRUPTED = "The call was interrupted and has no result. It may have had some effect.";

function sum(usages: Usage[]): Usage {
  const total = (name: keyof Usage) => usages.reduce((sum, each) => sum + (each[name] ?? 0), 0);
  const isPriced = usages.length > 0 && usages.every(({ cost }) => cost !== null);
  return {
    input: total("input"),
    output: total("output"),
    cache_read: total("cache_read"),
    cache_write: total("cache_write"),
    cost: isPriced ? total("cost") : null,
  };
}

/** The same for the event that begins something and the one that ends it. */
function keyOf(event: AgentEvent) {
  const { type, parent_call_id, turn, question_id, message_id, index, call_id } = event as never;
  const subject = String(type).split("_")[0];
  return [subject, parent_call_id, turn ?? question_id ?? message_id ?? call_id, index].join();
}

function endOf(start: Start): AgentEvent | undefined {
  const { run_id, agent, parent_call_id } = start;
  const common = { run_id, agent, ...(parent_call_id && { parent_call_id }) };
  switch (start.type) {
    case "turn_start":
      return { ...start, type: "turn_end" };
    case "part_start":
      return { ...start, type: "part_end" };
    case "message_start": {
      const reply = { stop: "error", usage: sum([]), model: "", agent };
      const message = { id: start.message_id, role: start.role, parts: [], ...reply } as Message;
      return { ...start, type: "message_end", message, discarded: true };
    }
    case "tool_start": {
      const { call_id, name } = start;
      const result = { status: "interrupted", content: INTERRUPTED, details: null } as const;
      return { ...common, type: "tool_end", call_id, name, ...result };
    }
    case "question_asked": {
      const { question_id, call_id } = start;
      const answer = { value: null, declined: true, asked: [] };
      return { ...common, type: "question_answered", question_id, call_id, ...answer };
    }
  }
}

/** Lives for one run, which may go on in a second worker. */
class OpenEvents {
  /** Empty until the run has started. */
  runId = "";
  /** How many turns have ended. */
  turns = 0;
  hasEnded = false;
  #agent = "";
  #open = new Map<string, Start>();
  #messages: Message[] = [];

  /** The calls that have started, and have no result. */
  get calls() {
    return [...this.#open.values()].flatMap((e) => (e.type === "tool_start" ? e.call_id : []));
  }

  /** False for the start of what has started already, which a second worker repeats. */
  follow(event: AgentEvent) {
    const { type } = event;
    if (type === "part_delta") return true;
    const key = keyOf(event);
    if (type.endsWith("_start") || type === "question_asked") {
      if (this.#open.has(key)) return false;
      this.#open.set(key, event as Start);
    } else if (type.endsWith("_end") || type === "question_answered") {
      this.#open.delete(key);
    }
    if (type === "run_start") [this.runId, this.#agent] = [event.run_id, event.agent];
    if (type === "run_end") this.hasEnded = true;
    if (type === "turn_end") this.turns = Math.max(this.turns, event.turn);
    if (type === "message_end" && !event.discarded && !event.parent_call_id) {
      this.#messages.push(event.message);
    }
    return true;
  }

  /** The ends of all that a second worker will begin afresh, which is everything but calls. */
  interrupt() {
    const started = [...this.#open.values()].filter(({ type }) => type !== "tool_start");
    return started.toReversed().flatMap((start) => endOf(start) ?? []);
  }

  /** The rest of the run's events, and its result. With no message, it was cancelled. */
  end(message?: string): [AgentEvent[], RunResult] {
    const common = { run_id: this.runId, agent: this.#agent };
    const outcome = message ? "execution_error" : "cancelled";
    const error = message ? { kind: "internal", message } : null;
    const usage = sum(this.#messages.flatMap((each) => ("usage" in each ? each.usage : [])));
    const events = [...this.#open.values()].toReversed().flatMap((start) => endOf(start) ?? []);
    if (!this.runId) events.push({ ...common, type: "run_start" });
    events.push({ ...common, type: "run_end", outcome, usage, error });
    return [events, { text: "", output: null, outcome, usage, error, messages: this.#messages }];
  }
}
