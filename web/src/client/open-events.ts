// Follows what one run has begun, so that its events can be closed if Python crashes.
import type { AgentEvent, Message, RunResult, Usage } from "../events.ts";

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
      const { question_id } = start;
      return { ...common, type: "question_answered", question_id, value: null, declined: true };
    }
  }
}

/** Lives for one run, which may go on in a second worker. */
export class OpenEvents {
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
