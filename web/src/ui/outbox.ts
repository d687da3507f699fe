// Takes what the visitor sends and decides, and starts runs when they can be started.
import type { Run } from "../api.ts";
import type { AgentEvent } from "../events.ts";
import type { Session } from "./session.ts";
import { Shelf } from "./shelf.ts";
import { field, textOf } from "./transcript.ts";

export interface Letter {
  text: string;
  files: File[];
}

export class Outbox {
  /** Not yet handed to Python, which is loading. */
  waiting: Letter[] = [];
  /** Handed over, but not yet in the history. */
  sending?: Letter;
  readonly shelf = new Shelf();
  /** Input may reach Python just as a run ends, and then needs another. */
  #owesRun = false;
  #session: Session;
  #giveBack: (letter: Letter) => void;

  constructor(session: Session, giveBack: (letter: Letter) => void) {
    this.#session = session;
    this.#giveBack = giveBack;
  }

  /** What a reload would not find in the conversation. */
  get unstored() {
    return this.sending ? [this.sending, ...this.waiting] : this.waiting;
  }

  /** During a run the letter steers it or, with `later`, waits for its end. */
  post(letter: Letter, later = false) {
    const session = this.#session;
    const { conversation } = session;
    if (conversation?.running) {
      this.#prod(() =>
        conversation[later ? "followUp" : "steer"](letter.text, {
          attachments: letter.files,
        }).catch((error) => {
          this.#giveBack(letter);
          throw error;
        }),
      );
      return;
    }
    this.waiting.push(letter);
    if (session.lasting?.of === "load") session.restart();
    else session.start();
    this.flush();
    this.#shelve();
  }

  decide(callId: string, approve: boolean, reason?: string) {
    this.#prod(() => this.#session.conversation?.decide(callId, { approve, reason }));
  }

  resume() {
    const { conversation, running } = this.#session;
    // This draws at once: the run's first event may be a while coming.
    if (conversation && !running) this.#session.attempt(() => this.#watch(conversation.resume()));
  }

  stop() {
    this.takeBack();
    this.#session.conversation?.abort();
    this.#session.keys.dismiss();
  }

  /** Returns whatever has not been sent to the prompt box. */
  takeBack() {
    this.#owesRun = false;
    for (const letter of this.waiting.splice(0).reverse()) this.#giveBack(letter);
    this.#shelve();
  }

  flush() {
    const { conversation, running, state } = this.#session;
    if (!conversation || running) return;
    const letter = this.waiting.shift();
    if (letter) {
      this.sending = letter;
      this.#shelve();
      this.#watch(conversation.send(letter.text, { attachments: letter.files }), letter);
    } else if (this.#owesRun && state?.unfinished) this.resume();
    this.#owesRun = false;
  }

  hear(event: AgentEvent) {
    const session = this.#session;
    if (event.type === "message_end" && event.role === "user" && !event.parent_call_id) {
      const queued = session.state?.queued ?? [];
      const at = queued.findIndex(({ text }) => text === textOf(event.message.parts));
      const kind = at < 0 ? "prompt" : queued.splice(at, 1)[0]?.kind;
      if (kind === "prompt" && !field(event.message, "source")) this.sending = undefined;
    } else if (event.type === "run_end") {
      this.sending = undefined;
      if (event.outcome !== "success" && event.outcome !== "paused") this.takeBack();
      session.refresh().then(() => this.flush());
    }
  }

  #shelve() {
    this.shelf.hold(this.waiting.flatMap(({ files }) => files));
  }

  #prod(work: () => unknown) {
    const session = this.#session;
    const { conversation } = session;
    session.attempt(async () => {
      await work();
      await session.refresh();
      if (conversation !== session.conversation) return;
      this.#owesRun = true;
      this.flush();
    });
  }

  #watch(run: Run, letter?: Letter) {
    this.#session.problem = undefined;
    run.result.catch((error) => {
      if (letter && letter === this.sending) {
        this.sending = undefined;
        this.#giveBack(letter);
      }
      this.#session.fail("action", error);
    });
  }
}
