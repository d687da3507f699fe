// Takes a run on in a new worker after Python has crashed, or else ends it properly.
import type { AgentEvent, RunResult } from "../events.ts";
import type { ConversationMethods } from "../methods.ts";
import { isCrash, kindOf, messageOf } from "../protocol.ts";
import { OpenEvents } from "./open-events.ts";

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
