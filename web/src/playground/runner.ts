// Runs a playground's source in a chat of its own, and collects what it prints.
import type { PyAgentChat, Runtime } from "../api.ts";
import type { Site } from "../client/site.ts";
import { kindOf, messageOf, type Output } from "../protocol.ts";
import type { Isolation } from "../ui/state/store.ts";
import { builtNeeds, settingsOf, welcomeOf } from "./script-block.ts";

/** Each takes a Python or two, which a phone has little room for. */
const MOST_RUNNING = 3;
const MOST_ROWS = 2000;
const MOST_CHARACTERS = 25_000;
const WORDS = {
  // The origin comes last, as the code chooses its text.
  keyDetail:
    "The code in this playground can read the key, and could send it to whoever wrote that code. " +
    "The key is kept only for this run. The code says that it is for {origin}.",
  keyInTab: "Kept only for this run",
};

export interface Row {
  text: string;
  /** In the source. */
  line?: number;
  isError: boolean;
}

/** `offered` has a chat that starts when it is used. `evicted` was stopped to make room. */
type Phase = "waiting" | "offered" | "running" | "stopped" | "evicted" | "failed";

/** The oldest first. */
const running = new Set<Runner>();

/** Lives as long as its playground. Each run has a new chat, so that nothing outlasts it. */
export class Runner {
  phase: Phase = "waiting";
  chat?: PyAgentChat;
  /** What the chat has, or last had. */
  source = "";
  rows: Row[] = [];

  constructor(
    private site: Site,
    private on: { change(): void; fault(line: number): void },
  ) {}

  run(source: string) {
    this.#open(source, "running");
  }

  /** For the page's own code, which is all that may start without Run. */
  offer(source: string) {
    this.#open(source, "offered");
  }

  /** Takes the chat off the page, which ends its worker and sandboxes. */
  stop(phase: Phase) {
    running.delete(this);
    this.chat?.remove();
    [this.chat, this.phase] = [undefined, phase];
    this.on.change();
  }

  /** For other code, to which the output so far does not belong. */
  clear() {
    this.rows = [];
    this.stop("waiting");
  }

  #open(source: string, phase: Phase) {
    this.clear();
    this.source = source;
    let settings: ReturnType<typeof settingsOf>;
    try {
      settings = settingsOf(source);
    } catch (error) {
      return this.#fail(error);
    }
    const chat = document.createElement("py-agent-chat");
    const isolation: Isolation = {
      source,
      settings: welcomeOf(settings),
      startsAtOnce: phase === "running",
      onOutput: (output) => chat === this.chat && this.#print(output),
      onLoad: (loading) => chat === this.chat && this.#follow(chat, loading, builtNeeds(settings)),
    };
    Reflect.get(chat, Symbol.for("py-agent.isolate")).call(chat, isolation);
    Object.assign(chat, { src: this.site.folder, words: WORDS });
    [this.chat, this.phase] = [chat, phase];
  }

  async #follow(chat: PyAgentChat, loading: Promise<Runtime>, needs: string[]) {
    this.phase = "running";
    running.add(this);
    if (running.size > MOST_RUNNING) [...running][0]?.stop("evicted");
    this.on.change();
    if (needs.length) this.#nameMissing(chat, needs).catch(() => {});
    // The chat itself reports any other failure, and offers to try again.
    await loading.catch((error) => {
      if (chat === this.chat && kindOf(error) === "agent_file") this.#fail(error);
    });
  }

  async #nameMissing(chat: PyAgentChat, needs: string[]) {
    const built = builtNeeds(settingsOf((await this.site.readManifest()).agentSource ?? ""));
    for (const need of needs.filter((each) => chat === this.chat && !built.includes(each))) {
      const text = `This site does not have ${need}. To use it, download agent.py and build it locally.`;
      this.#add({ text, isError: true });
    }
  }

  #fail(error: unknown) {
    this.#print({ text: messageOf(error), place: "" }, true);
    this.stop("failed");
  }

  #print(output: Output, isError = false) {
    const [text, place] = [String(output.text).slice(0, MOST_CHARACTERS), String(output.place)];
    isError ||= !place && text.includes("Traceback (most recent call last):");
    const found = isError
      ? [...text.matchAll(/^ *File "agent\.py", line (\d+)/gm)].at(-1)
      : /^agent\.py:(\d+)$/.exec(place);
    const line = found ? Number(found[1]) : undefined;
    this.#add({ text, line, isError });
    if (isError && line) this.on.fault(line);
  }

  #add(row: Row) {
    if (this.rows.push(row) > MOST_ROWS) this.rows.shift();
    this.on.change();
  }
}
